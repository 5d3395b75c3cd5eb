// Classic consumers inside a group of the consumer protocol, and the moves between the two kinds of group.
// Such a member sees its epoch as the generation, never leads, and is told to join again whenever it has
// a step to take.

#include "engine/groups/consumer_group.h"
#include "engine/groups/embedded_protocol.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

void subscribe(MemberMetadata& profile, const EmbeddedSubscription& subscription) {
  const std::set<std::string> sorted{subscription.topics.begin(), subscription.topics.end()};
  profile.topics.assign(sorted.begin(), sorted.end());
  if (subscription.rack_id != "") profile.rack_id = subscription.rack_id;
}

struct Convert {
  MemberMetadata profile;
  PartitionSet partitions;
};

// Nothing for a member whose assignor passes data of its own, which ours could not produce.
std::optional<Convert> convert(const ClassicGroup::Member& member, const TopicCatalog& topics) {
  const auto subscription = read_subscription(member.protocols.front().metadata);
  const auto assignment =
      member.assignment.empty() ? std::optional{EmbeddedAssignment{}} : read_assignment(member.assignment);
  if (!subscription || !assignment || !assignment->user_data.value_or(Bytes{}).empty()) return std::nullopt;
  MemberMetadata profile{
      .instance_id = member.instance_id,
      .client_id = member.client_id,
      .client_host = member.client_host,
      .rebalance_timeout_ms = static_cast<std::int32_t>(member.rebalance_timeout.count()),
      .classic = {{static_cast<std::int32_t>(member.session_timeout.count()), member.protocols}}};
  subscribe(profile, *subscription);
  return Convert{std::move(profile), identify(assignment->assigned, topics)};
}

}  // namespace

std::optional<ConsumerGroup> ConsumerGroup::upgrade(const std::string& id, const ClassicGroup& classic,
                                                    Step& step) {
  if (classic.protocol_type() != consumer_protocol_type) return std::nullopt;
  if (std::ssize(classic.members()) > step.settings->consumer_max_size) return std::nullopt;
  std::map<std::string, Convert> converts;
  for (const auto& [member_id, member] : classic.members()) {
    std::optional<Convert> converted = convert(member, *step.topics);
    if (!converted) return std::nullopt;
    converts.emplace(member_id, std::move(*converted));
  }

  step.changes.emplace_back(Keyed<ClassicGeneration>{{id}});
  ConsumerGroup group{id};
  const std::int32_t epoch = classic.generation();
  group.write<GroupEpoch>({{id}, GroupEpoch{epoch}}, step);
  group.write<TargetEpoch>({{id}, TargetEpoch{epoch}}, step);
  for (const auto& [member_id, member] : converts) {
    const auto partitions = list_by_topic<StoredPartitions>(member.partitions);
    group.write<MemberMetadata>({{id, member_id}, member.profile}, step);
    group.write<TargetMemberAssignment>({{id, member_id}, TargetMemberAssignment{partitions}}, step);
    group.write<CurrentMemberAssignment>(
        {{id, member_id}, CurrentMemberAssignment{epoch, epoch, {}, partitions}}, step);
  }
  group.resume(step);
  return group;
}

std::optional<ClassicGeneration> ConsumerGroup::as_classic(const Step& step) const {
  if (empty() || classic_members_.members() < members_.size()) return std::nullopt;
  ClassicGeneration stored{.protocol_type = std::string{consumer_protocol_type},
                           .leader = members_.begin()->first,
                           .state_time = step.wall};
  for (const auto& [id, member] : members_) {
    const auto& classic = member.profile.classic;
    const OfferedProtocol* shared = classic ? classic_members_.first_shared(classic->protocols) : nullptr;
    if (!classic || shared == nullptr) return std::nullopt;
    if (!stored.protocol_name) stored.protocol_name = shared->name;
    const Bytes subscription = metadata_for(classic->protocols, stored.protocol_name);
    stored.generation = std::max(stored.generation, member.assignment.epoch);
    stored.members.push_back(
        {id, member.profile.instance_id, member.profile.client_id, member.profile.client_host,
         member.profile.rebalance_timeout_ms, classic->session_timeout_ms, subscription,
         write_assignment(member.assignment.assigned_set(), subscription, *step.topics)});
  }
  return stored;
}

void ConsumerGroup::join(const protocol::JoinGroupRequest& request, const GroupClient& client,
                         RequestId request_id, Step& step) {
  const bool is_new = request.member_id.empty();
  const std::string id = is_new ? step.unique_id() : request.member_id;
  const std::optional<std::string>& instance_id = request.group_instance_id;
  const std::vector<OfferedProtocol> offers = offered_protocols(request);
  const bool compatible =
      request.protocol_type == consumer_protocol_type && classic_members_.first_shared(offers) != nullptr;
  const auto subscription = compatible ? read_subscription(offers.front().metadata) : std::nullopt;

  ErrorCode error = check_arrival(id, instance_id, true, step);
  if (error == ErrorCode::none && !subscription) error = ErrorCode::inconsistent_group_protocol;
  if (error == ErrorCode::none && !is_new) error = static_members_.check(instance_id, id);
  if (error != ErrorCode::none || !subscription) {
    step.refuse_join(request_id, error, "");
    return;
  }
  if (is_new && !instance_id && client.version >= first_join_version_given_an_id) {
    step.refuse_join(request_id, ErrorCode::member_id_required, id);
    return;
  }

  take_over_instance(id, instance_id, step);
  MemberMetadata profile{.instance_id = instance_id,
                         .client_id = client.id,
                         .client_host = client.host,
                         .rebalance_timeout_ms = request.rebalance_timeout_ms,
                         .classic = {{request.session_timeout_ms, offers}}};
  subscribe(profile, *subscription);
  Member& member = advance(id, profile, identify(subscription->owned, *step.topics), client, step);
  member.rebalance_end = step.wake_after(Duration{request.rebalance_timeout_ms});
  step.responses.emplace_back(request_id,
                              protocol::JoinGroupResponse{.generation_id = member.assignment.epoch,
                                                          .protocol_type = request.protocol_type,
                                                          .protocol_name = offers.front().name,
                                                          .member_id = id});
}

void ConsumerGroup::sync(const protocol::SyncGroupRequest& request, RequestId request_id, Step& step) {
  const ErrorCode error = check_classic(request.member_id, request.group_instance_id, request.generation_id);
  if (error != ErrorCode::none) {
    step.refuse_sync(request_id, error);
    return;
  }
  Member& member = members_.at(request.member_id);
  const OfferedProtocol offer = member.profile.classic.value_or(MemberMetadata::Classic{}).protocols.at(0);
  if (request.protocol_name.value_or(offer.name) != offer.name ||
      (request.protocol_type && *request.protocol_type != consumer_protocol_type)) {
    step.refuse_sync(request_id, ErrorCode::inconsistent_group_protocol);
    return;
  }
  // One that must revoke learns which partitions from this response, so it gets it even when it is behind.
  if (epoch_.epoch > member.assignment.epoch && member.assignment.state != MemberState::revoking) {
    step.refuse_sync(request_id, ErrorCode::rebalance_in_progress);
    return;
  }
  member.rebalance_end = no_deadline;
  renew_session(member, step);
  step.responses.emplace_back(
      request_id, protocol::SyncGroupResponse{.protocol_type = request.protocol_type,
                                              .protocol_name = request.protocol_name,
                                              .assignment = write_assignment(member.assignment.assigned_set(),
                                                                             offer.metadata, *step.topics)});
}

ErrorCode ConsumerGroup::heartbeat(const protocol::HeartbeatRequest& request, Step& step) {
  const ErrorCode error = check_classic(request.member_id, request.group_instance_id, request.generation_id);
  if (error != ErrorCode::none) return error;
  Member& member = members_.at(request.member_id);
  renew_session(member, step);
  if (!can_advance(member)) return ErrorCode::none;
  if (member.rebalance_end == no_deadline) {
    member.rebalance_end = step.wake_after(Duration{member.profile.rebalance_timeout_ms});
  }
  return ErrorCode::rebalance_in_progress;
}

bool ConsumerGroup::can_advance(const Member& member) const {
  if (member.assignment.epoch < epoch_.epoch || member.assignment.state == MemberState::revoking) return true;
  const auto withheld = [&](const PartitionId& partition) {
    return !member.assignment.assigned.contains(partition) && held_.contains(partition);
  };
  return member.assignment.state == MemberState::awaiting && std::ranges::none_of(member.target, withheld);
}

// Operators remove members of either protocol with LeaveGroup.
std::vector<ErrorCode> ConsumerGroup::leave(const std::vector<protocol::LeaveGroupRequest::Member>& leaving,
                                            Step& step) {
  std::vector<ErrorCode> errors;
  std::set<std::string> ids;
  for (const auto& leaver : leaving) {
    const std::string id = static_members_.resolve(leaver.group_instance_id, leaver.member_id);
    errors.push_back(check_member(id, leaver.group_instance_id));
    if (errors.back() == ErrorCode::none) ids.insert(id);
  }
  expel({ids.begin(), ids.end()}, step);
  return errors;
}

ErrorCode ConsumerGroup::check_classic(const std::string& id, const std::optional<std::string>& instance_id,
                                       std::int32_t generation) const {
  if (const ErrorCode error = check_member(id, instance_id); error != ErrorCode::none) return error;
  const Member& member = members_.at(id);
  if (!member.profile.classic) return ErrorCode::unknown_member_id;
  return generation == member.assignment.epoch ? ErrorCode::none : ErrorCode::illegal_generation;
}

}  // namespace twinlog::engine
