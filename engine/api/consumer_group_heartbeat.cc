// ConsumerGroupHeartbeat: 1 adds patterns, and has members choose their own ids.

#include "common/protocol/messages/consumer_group_heartbeat.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace consumer_group_heartbeat_api {

using Request = protocol::ConsumerGroupHeartbeatRequest;
using Response = protocol::ConsumerGroupHeartbeatResponse;

ErrorCode authorize(const Request& request, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::read, request.group_id))
    return ErrorCode::group_authorization_failed;
  const auto& topics = request.subscribed_topic_names;
  return !topics || std::ranges::all_of(*topics, group_client(context).may_describe)
             ? ErrorCode::none
             : ErrorCode::topic_authorization_failed;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (const ErrorCode error = authorize(request, context); error != ErrorCode::none) {
    co_return Response{.error_code = error};
  }
  if (auto refusal = check_heartbeat(request, context.version, context.metadata.config().groups))
    co_return *refusal;

  Response response;
  const GroupCoordinator::Change decide = [&](GroupShard& groups, Step& step) {
    response = groups.heartbeat(request, group_client(context), step);
  };
  const ErrorCode error = co_await context.broker.groups->change(request.group_id, decide);
  if (error != ErrorCode::none) response = {.error_code = error};
  co_return response;
}

}  // namespace consumer_group_heartbeat_api
}  // namespace

Handler consumer_group_heartbeat_handler() { return make_handler(&consumer_group_heartbeat_api::handle); }

}  // namespace twinlog::engine
