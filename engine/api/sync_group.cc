// SyncGroup: 3 adds static members and 5 the check of the protocol. The response waits for the leader's
// request.

#include "common/protocol/messages/sync_group.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace sync_group_api {

using protocol::SyncGroupRequest;
using protocol::SyncGroupResponse;

Task<SyncGroupResponse> handle(const SyncGroupRequest& request, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::read, request.group_id)) {
    co_return SyncGroupResponse{.error_code = ErrorCode::group_authorization_failed};
  }
  if (context.version >= 5 && (!request.protocol_type || !request.protocol_name)) {
    co_return SyncGroupResponse{.error_code = ErrorCode::inconsistent_group_protocol};
  }
  const GroupCoordinator::DeferredChange decide = [&](GroupShard& groups, RequestId request_id, Step& step) {
    groups.sync(request, request_id, step);
  };
  DeferredResponse result;
  const ErrorCode error = co_await context.broker.groups->hold(request.group_id, decide, result);
  if (error != ErrorCode::none) co_return SyncGroupResponse{.error_code = error};
  co_return std::get<SyncGroupResponse>(std::move(result));
}

}  // namespace sync_group_api
}  // namespace

Handler sync_group_handler() { return make_handler(&sync_group_api::handle); }

}  // namespace twinlog::engine
