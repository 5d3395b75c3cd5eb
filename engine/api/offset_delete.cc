// OffsetDelete. The offsets of topics that the group's members read are refused.

#include "common/protocol/messages/offset_delete.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace offset_delete_api {

using Request = protocol::OffsetDeleteRequest;
using Response = protocol::OffsetDeleteResponse;

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::remove, request.group_id)) {
    co_return Response{.error_code = ErrorCode::group_authorization_failed};
  }
  Response response;
  for (const Request::Topic& topic : request.topics) {
    response.topics.push_back({.name = topic.name});
    for (const auto& [index] : topic.partitions) {
      response.topics.back().partitions.push_back({index, check_readable(context, topic.name, index)});
    }
  }
  const GroupCoordinator::Change decide = [&](const GroupShard& groups, Step& step) {
    response.error_code = groups.delete_offsets(request.group_id, response.topics, step);
  };
  const ErrorCode error = co_await context.broker.groups->change(request.group_id, decide);
  if (error != ErrorCode::none) response.error_code = error;
  if (response.error_code != ErrorCode::none) response.topics.clear();
  co_return response;
}

}  // namespace offset_delete_api
}  // namespace

Handler offset_delete_handler() { return make_handler(&offset_delete_api::handle); }

}  // namespace twinlog::engine
