// SyncGroup: 3 adds static members and 5 the check of the protocol. The answer waits for the leader's
// request.

#include "common/protocol/messages/sync_group.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace sync_group_api {

using protocol::SyncGroupRequest;
using protocol::SyncGroupResponse;

Task<SyncGroupResponse> handle(const SyncGroupRequest& request, const Call& call) {
  if (!call.may_on_group(AclOperation::read, request.group_id)) {
    co_return SyncGroupResponse{.error_code = ErrorCode::group_authorization_failed};
  }
  if (call.version >= 5 && (!request.protocol_type || !request.protocol_name)) {
    co_return SyncGroupResponse{.error_code = ErrorCode::inconsistent_group_protocol};
  }
  const GroupCoordinator::HeldChange decide = [&](GroupShard& groups, Ticket ticket, Step& step) {
    groups.sync(request, ticket, step);
  };
  HeldAnswer answer;
  const ErrorCode error = co_await call.broker.groups->hold(request.group_id, decide, answer);
  if (error != ErrorCode::none) co_return SyncGroupResponse{.error_code = error};
  co_return std::get<SyncGroupResponse>(std::move(answer));
}

}  // namespace sync_group_api
}  // namespace

Handler sync_group_handler() { return make_handler(&sync_group_api::handle); }

}  // namespace twinlog::engine
