// DeleteGroups. Each group succeeds or fails by itself, and takes its offsets with it.

#include "common/protocol/messages/delete_groups.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace delete_groups_api {

using protocol::DeleteGroupsRequest;
using protocol::DeleteGroupsResponse;

Task<ErrorCode> remove(const std::string& id, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::remove, id)) co_return ErrorCode::group_authorization_failed;
  ErrorCode outcome = ErrorCode::none;
  const GroupCoordinator::Change decide = [&](const GroupShard& groups, Step& step) {
    outcome = groups.delete_group(id, step);
  };
  const ErrorCode error = co_await context.broker.groups->change(id, decide);
  co_return error == ErrorCode::none ? outcome : error;
}

Task<DeleteGroupsResponse> handle(const DeleteGroupsRequest& request, const RequestContext& context) {
  DeleteGroupsResponse response;
  const std::vector<std::string> ids = distinct(request.groups_names);
  for (const std::string& id : ids) {
    const ErrorCode error = co_await remove(id, context);
    response.results.push_back({id, error});
  }
  co_return response;
}

}  // namespace delete_groups_api
}  // namespace

Handler delete_groups_handler() { return make_handler(&delete_groups_api::handle); }

}  // namespace twinlog::engine
