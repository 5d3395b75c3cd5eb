// JoinGroup: 1 adds the rebalance timeout, 4 the round trip for a member id, 5 static members, and 9 lets
// a returning static leader skip the assignment. The response waits for the rest of the group.

#include "common/protocol/messages/join_group.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace join_group_api {

using protocol::JoinGroupRequest;
using protocol::JoinGroupResponse;

Task<JoinGroupResponse> join(JoinGroupRequest request, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::read, request.group_id)) {
    co_return JoinGroupResponse{.error_code = ErrorCode::group_authorization_failed};
  }
  if (context.version == 0) request.rebalance_timeout_ms = request.session_timeout_ms;
  const GroupCoordinator::DeferredChange decide = [&](GroupShard& groups, RequestId request_id, Step& step) {
    groups.join(request, group_client(context), request_id, step);
  };
  DeferredResponse result;
  const ErrorCode error = co_await context.broker.groups->hold(request.group_id, decide, result);
  if (error != ErrorCode::none)
    co_return JoinGroupResponse{.error_code = error, .member_id = request.member_id};
  co_return std::get<JoinGroupResponse>(std::move(result));
}

Task<JoinGroupResponse> handle(const JoinGroupRequest& request, const RequestContext& context) {
  JoinGroupResponse response = co_await join(request, context);
  if (context.version < 7 && !response.protocol_name) response.protocol_name = "";
  co_return response;
}

}  // namespace join_group_api
}  // namespace

Handler join_group_handler() { return make_handler(&join_group_api::handle); }

}  // namespace twinlog::engine
