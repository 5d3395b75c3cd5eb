// JoinGroup: 1 adds the rebalance timeout, 4 the round trip for a member id, 5 static members, and 9 lets
// a returning static leader skip the assignment. The answer waits for the rest of the group.

#include "common/protocol/messages/join_group.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace join_group_api {

using protocol::JoinGroupRequest;
using protocol::JoinGroupResponse;

Task<JoinGroupResponse> join(JoinGroupRequest request, const Call& call) {
  if (!call.may_on_group(AclOperation::read, request.group_id)) {
    co_return JoinGroupResponse{.error_code = ErrorCode::group_authorization_failed};
  }
  if (call.version == 0) request.rebalance_timeout_ms = request.session_timeout_ms;
  const GroupCoordinator::HeldChange decide = [&](GroupShard& groups, Ticket ticket, Step& step) {
    groups.join(request, group_client(call), ticket, step);
  };
  HeldAnswer answer;
  const ErrorCode error = co_await call.broker.groups->hold(request.group_id, decide, answer);
  if (error != ErrorCode::none)
    co_return JoinGroupResponse{.error_code = error, .member_id = request.member_id};
  co_return std::get<JoinGroupResponse>(std::move(answer));
}

Task<JoinGroupResponse> handle(const JoinGroupRequest& request, const Call& call) {
  JoinGroupResponse response = co_await join(request, call);
  if (call.version < 7 && !response.protocol_name) response.protocol_name = "";
  co_return response;
}

}  // namespace join_group_api
}  // namespace

Handler join_group_handler() { return make_handler(&join_group_api::handle); }

}  // namespace twinlog::engine
