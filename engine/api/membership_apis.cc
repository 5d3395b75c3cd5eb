// The APIs of group members, in the classic protocol and in that of KIP-848.

#include "common/protocol/messages/consumer_group_heartbeat.h"
#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/join_group.h"
#include "common/protocol/messages/leave_group.h"
#include "common/protocol/messages/sync_group.h"
#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {

// JoinGroup: 1 adds the rebalance timeout, 4 the round trip for a member id, 5 static members, and 9 lets
// a returning static leader skip the assignment. The response waits for the rest of the group.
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

// SyncGroup: 3 adds static members and 5 the check of the protocol. The response waits for the leader's
// request.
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

// Heartbeat: 3 adds static members.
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

// LeaveGroup: from 3 on it names several members, each with an error of its own.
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

// ConsumerGroupHeartbeat: 1 adds patterns, and has members choose their own ids.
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

std::vector<Handler> membership_apis() {
  return {make_handler(&join_group_api::handle), make_handler(&sync_group_api::handle),
          make_handler(&heartbeat_api::handle), make_handler(&leave_group_api::handle),
          make_handler(&consumer_group_heartbeat_api::handle)};
}

}  // namespace twinlog::engine
