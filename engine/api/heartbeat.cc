// Heartbeat: 3 adds static members.

#include "common/protocol/messages/heartbeat.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace heartbeat_api {

using protocol::HeartbeatRequest;
using protocol::HeartbeatResponse;

Task<HeartbeatResponse> handle(const HeartbeatRequest& request, const RequestContext& context) {
  HeartbeatResponse response{.error_code = ErrorCode::group_authorization_failed};
  if (!context.may_on_group(AclOperation::read, request.group_id)) co_return response;
  const GroupCoordinator::Change decide = [&](GroupShard& groups, Step& step) {
    response.error_code = groups.heartbeat(request, step);
  };
  const ErrorCode error = co_await context.broker.groups->change(request.group_id, decide);
  if (error != ErrorCode::none) response.error_code = error;
  co_return response;
}

}  // namespace heartbeat_api
}  // namespace

Handler heartbeat_handler() { return make_handler(&heartbeat_api::handle); }

}  // namespace twinlog::engine
