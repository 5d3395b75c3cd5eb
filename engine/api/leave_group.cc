// LeaveGroup: from 3 on it names several members, each with an error of its own.

#include "common/protocol/messages/leave_group.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace leave_group_api {

using protocol::LeaveGroupRequest;
using protocol::LeaveGroupResponse;

Task<LeaveGroupResponse> handle(const LeaveGroupRequest& request, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::read, request.group_id)) {
    co_return LeaveGroupResponse{.error_code = ErrorCode::group_authorization_failed};
  }
  const bool single = context.version < 3;
  LeaveGroupRequest batched = request;
  if (single) batched.members.push_back({.member_id = request.member_id});

  LeaveGroupResponse response;
  const GroupCoordinator::Change decide = [&](GroupShard& groups, Step& step) {
    response = groups.leave(batched, step);
  };
  const ErrorCode error = co_await context.broker.groups->change(request.group_id, decide);
  if (error != ErrorCode::none) co_return LeaveGroupResponse{.error_code = error};
  if (single && !response.members.empty()) response.error_code = response.members.front().error_code;
  co_return response;
}

}  // namespace leave_group_api
}  // namespace

Handler leave_group_handler() { return make_handler(&leave_group_api::handle); }

}  // namespace twinlog::engine
