// DescribeGroups, for classic groups: 3 adds authorized operations, and 6 gives an unknown group an error
// where earlier versions call it Dead.

#include "common/protocol/messages/describe_groups.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace describe_groups_api {

using Request = protocol::DescribeGroupsRequest;
using Response = protocol::DescribeGroupsResponse;

Response::Group unknown_group(const std::string& id, const RequestContext& context) {
  Response::Group group{.group_id = id, .group_state = "Dead"};
  if (context.version >= 6) {
    group.error_code = ErrorCode::group_id_not_found;
    group.error_message = fmt::format("There is no classic group {}.", id);
  }
  return group;
}

Task<Response::Group> describe(const std::string& id, bool with_operations, const RequestContext& context) {
  Response::Group described{.error_code = ErrorCode::group_authorization_failed, .group_id = id};
  if (!context.may_on_group(AclOperation::describe, id)) co_return described;
  const GroupCoordinator::Query look = [&](const GroupShard& groups, const Step&) {
    const ClassicGroup* group = groups.find_classic(id);
    described = group != nullptr ? group->describe() : unknown_group(id, context);
  };
  const ErrorCode error = co_await context.broker.groups->query(id, look);
  if (error != ErrorCode::none) described = {.error_code = error, .group_id = id};
  if (with_operations && described.error_code == ErrorCode::none) {
    described.authorized_operations = context.authorized_operations(ResourceType::group, id);
  }
  co_return described;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const std::vector<std::string> ids = distinct(request.groups);
  for (const std::string& id : ids) {
    response.groups.push_back(co_await describe(id, request.include_authorized_operations, context));
  }
  co_return response;
}

}  // namespace describe_groups_api
}  // namespace

Handler describe_groups_handler() { return make_handler(&describe_groups_api::handle); }

}  // namespace twinlog::engine
