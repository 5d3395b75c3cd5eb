// The APIs of groups' members. Before a planned switch the gateway has each member give up its partitions,
// which makes it commit, and then keeps it from getting others.

#include "common/protocol/embedded.h"
#include "common/protocol/messages/consumer_group_describe.h"
#include "common/protocol/messages/consumer_group_heartbeat.h"
#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/join_group.h"
#include "common/protocol/messages/leave_group.h"
#include "common/protocol/messages/streams_group_heartbeat.h"
#include "common/protocol/messages/sync_group.h"
#include "gateway/routes.h"

namespace twinlog::gateway {
namespace {

using protocol::ConsumerGroupDescribeRequest;
using protocol::ConsumerGroupHeartbeatRequest;
using protocol::HeartbeatRequest;
using protocol::JoinGroupRequest;
using protocol::LeaveGroupRequest;
using protocol::StreamsGroupHeartbeatRequest;
using protocol::SyncGroupRequest;

// So that a member hears of a switch soon.
constexpr std::int32_t longest_heartbeat_interval_ms = 1000;
constexpr std::int32_t leaving_epoch = -1;

// Returns null, and forgets the member, if the coordinator does not know it.
Member* note_member(Relay& relay, const std::string& group, const std::string& id, ErrorCode error) {
  if (error != ErrorCode::none && error != ErrorCode::rebalance_in_progress) {
    relay.members.erase({group, id});
    return nullptr;
  }
  Member& member = relay.members[{group, id}];
  member.heard = steady_now();
  return &member;
}

Task<> wait_without_partitions(Relay& relay, const std::string& group, const std::string& id) {
  if (const auto found = relay.members.find({group, id}); found != relay.members.end())
    found->second.is_reading = false;
  co_await relay.wait_while(HoldStage::readers);
}

// Such a member keeps its partitions while it joins, and so does not commit. Other assignors, such as that of
// Kafka Streams, need data of their own in an assignment.
bool joins_with_partitions(const JoinGroupRequest& request) {
  const auto owns_any = [](const JoinGroupRequest::Protocol& each) {
    const std::optional<protocol::EmbeddedSubscription> subscription =
        protocol::read_subscription(each.metadata);
    return each.name == "cooperative-sticky" && subscription &&
           std::ranges::any_of(subscription->owned,
                               [](const auto& topic) { return !topic.partitions.empty(); });
  };
  return !request.protocols.empty() && std::ranges::all_of(request.protocols, owns_any);
}

// The gateway plays a rebalance that leaves the member no partition. It keeps its generation, so that the
// coordinator takes its commit.
std::optional<JoinGroupRequest::Response> revoke_by_rebalance(Relay& relay, const JoinGroupRequest& request) {
  const auto found = relay.members.find({request.group_id, request.member_id});
  if (!relay.is_held(HoldStage::readers) || found == relay.members.end() || found->second.generation < 0 ||
      !joins_with_partitions(request))
    return std::nullopt;
  found->second.is_revoked = true;
  return JoinGroupRequest::Response{.generation_id = found->second.generation,
                                    .protocol_type = request.protocol_type,
                                    .protocol_name = request.protocols.front().name,
                                    .leader = "gateway",
                                    .member_id = request.member_id};
}

Task<JoinGroupRequest::Response> join_group(Relay& relay, JoinGroupRequest& request) {
  if (auto played = revoke_by_rebalance(relay, request)) co_return std::move(*played);
  co_await wait_without_partitions(relay, request.group_id, request.member_id);
  const JoinGroupRequest::Response response = co_await relay.call(request);
  relay.members.erase({request.group_id, request.member_id});
  if (Member* member = note_member(relay, request.group_id, response.member_id, response.error_code))
    member->instance_id = request.group_instance_id;
  co_return response;
}

Task<SyncGroupRequest::Response> sync_group(Relay& relay, SyncGroupRequest& request) {
  if (const auto found = relay.members.find({request.group_id, request.member_id});
      found != relay.members.end() && std::exchange(found->second.is_revoked, false)) {
    co_return SyncGroupRequest::Response{
        .protocol_type = request.protocol_type,
        .protocol_name = request.protocol_name,
        .assignment = Bytes{protocol::encode(protocol::EmbeddedAssignment{}, {.version = 0})}};
  }
  co_await wait_without_partitions(relay, request.group_id, request.member_id);
  const SyncGroupRequest::Response response = co_await relay.call(request);
  if (Member* member = note_member(relay, request.group_id, request.member_id, response.error_code)) {
    member->is_reading = true;
    member->generation = request.generation_id;
  }
  co_return response;
}

Task<HeartbeatRequest::Response> classic_heartbeat(Relay& relay, HeartbeatRequest& request) {
  HeartbeatRequest::Response response = co_await relay.call(request);
  Member* member = note_member(relay, request.group_id, request.member_id, response.error_code);
  if (member == nullptr) co_return response;
  member->instance_id = request.group_instance_id;
  member->generation = request.generation_id;
  if (relay.is_held(HoldStage::readers)) response.error_code = ErrorCode::rebalance_in_progress;
  co_return response;
}

Task<LeaveGroupRequest::Response> leave_group(Relay& relay, LeaveGroupRequest& request) {
  relay.members.erase({request.group_id, request.member_id});
  for (const auto& member : request.members) relay.members.erase({request.group_id, member.member_id});
  co_return co_await relay.call(request);
}

// For the two protocols in which the coordinator assigns. `owns_any` is what the request says, if it says.
template <class Request>
Task<typename Request::Response> relay_heartbeat(Relay& relay, const Request& request,
                                                 Member::Protocol protocol, std::optional<bool> owns_any) {
  using Response = typename Request::Response;
  const std::pair name{request.group_id, request.member_id};
  if (request.member_epoch < 0) {
    relay.members.erase(name);
    co_return co_await relay.call(request);
  }
  const Member* before = mirror::find_in(relay.members, name);
  const bool is_reading = owns_any.value_or(before == nullptr || before->is_reading);
  // One that has no partitions may have given them up on another connection.
  const bool was_revoked = before != nullptr ? before->is_revoked : !is_reading;
  // A member is not kept waiting, since librdkafka would drop the connection after one heartbeat interval.
  if (request.member_epoch == 0) co_await wait_without_partitions(relay, name.first, name.second);
  // After a switch that was undone, only a member that joins again is told its partitions again.
  if (was_revoked && !relay.is_held(HoldStage::readers) && request.member_epoch > 0) {
    relay.members.erase(name);
    co_return Response{.error_code = ErrorCode::fenced_member_epoch,
                       .error_message = "The gateway asks the member to join again."};
  }
  Response response = co_await relay.call(request);
  // Clients take the former for fatal, but the group is only new on this site.
  if (response.error_code == ErrorCode::group_id_not_found && request.member_epoch > 0)
    response.error_code = ErrorCode::unknown_member_id;
  response.heartbeat_interval_ms = std::min(response.heartbeat_interval_ms, longest_heartbeat_interval_ms);
  const std::string id = std::optional<std::string>{response.member_id}.value_or("");
  Member* member = note_member(relay, name.first, id.empty() ? name.second : id, response.error_code);
  if (member == nullptr) co_return response;
  member->protocol = protocol;
  member->version = relay.header().version;
  if (request.instance_id) member->instance_id = request.instance_id;
  member->is_reading = is_reading;
  member->is_revoked = relay.is_held(HoldStage::readers);
  co_return response;
}

Task<ConsumerGroupHeartbeatRequest::Response> consumer_heartbeat(Relay& relay,
                                                                 ConsumerGroupHeartbeatRequest& request) {
  std::optional<bool> owns_any;
  if (request.topic_partitions) {
    owns_any = false;
    for (auto& topic : *request.topic_partitions) {
      topic.topic_id = relay.era().to_site(topic.topic_id);
      if (!topic.partitions.empty()) owns_any = true;
    }
  }
  auto response = co_await relay_heartbeat(relay, request, Member::Protocol::consumer, owns_any);
  if (response.error_code == ErrorCode::none && request.member_epoch >= 0 &&
      relay.is_held(HoldStage::readers))
    response.assignment = ConsumerGroupHeartbeatRequest::Response::Assignment{};
  if (!response.assignment) co_return response;
  for (auto& topic : response.assignment->topic_partitions)
    topic.topic_id = relay.era().to_client(topic.topic_id);
  co_return response;
}

Task<StreamsGroupHeartbeatRequest::Response> streams_heartbeat(Relay& relay,
                                                               StreamsGroupHeartbeatRequest& request) {
  std::optional<bool> owns_any;
  if (request.active_tasks) owns_any = !request.active_tasks->empty();
  auto response = co_await relay_heartbeat(relay, request, Member::Protocol::streams, owns_any);
  if (response.error_code == ErrorCode::none && request.member_epoch >= 0 &&
      relay.is_held(HoldStage::readers))
    response.active_tasks = response.standby_tasks = response.warmup_tasks.emplace();
  co_return response;
}

Task<ConsumerGroupDescribeRequest::Response> describe_groups(Relay& relay,
                                                             ConsumerGroupDescribeRequest& request) {
  ConsumerGroupDescribeRequest::Response response = co_await relay.call(request);
  for (auto& group : response.groups) {
    for (auto& member : group.members) {
      for (auto* assignment : {&member.assignment, &member.target_assignment}) {
        for (auto& topic : assignment->topic_partitions)
          topic.topic_id = relay.era().to_client(topic.topic_id);
      }
    }
  }
  co_return response;
}

template <class Request>
Task<> leave_by_heartbeat(Relay& relay, std::string group, std::string id, Member member) {
  const Request request{.group_id = std::move(group),
                        .member_id = std::move(id),
                        .member_epoch = leaving_epoch,
                        .instance_id = member.instance_id};
  co_await relay.call_for_client(request, member.version);
}

}  // namespace

// They would otherwise stay until their sessions end, and hold up a failback.
Task<> leave_groups(Relay& relay) {
  constexpr protocol::Version first_with_instance_ids = 3;
  const auto members = relay.members;
  for (const auto& [name, member] : members) {
    const std::string& group = name.first;
    const std::string& id = name.second;
    if (member.protocol == Member::Protocol::consumer) {
      co_await leave_by_heartbeat<ConsumerGroupHeartbeatRequest>(relay, group, id, member);
    } else if (member.protocol == Member::Protocol::streams) {
      co_await leave_by_heartbeat<StreamsGroupHeartbeatRequest>(relay, group, id, member);
    } else {
      const LeaveGroupRequest request{group, id, {{id, member.instance_id}}};
      const protocol::Version version = member.instance_id ? first_with_instance_ids : protocol::Version{1};
      co_await relay.call_for_client(request, version);
    }
  }
}

std::vector<Route> member_routes() {
  return {route_of(join_group, Route::Kind::long_poll),
          route_of(sync_group, Route::Kind::long_poll),
          route_of(classic_heartbeat),
          route_of(leave_group),
          route_of(consumer_heartbeat),
          route_of(streams_heartbeat),
          route_of(describe_groups)};
}

}  // namespace twinlog::gateway
