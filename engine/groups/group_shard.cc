#include "engine/groups/group_shard.h"

#include <fmt/core.h>

namespace twinlog::engine {

using protocol::ErrorCode;

// A record of any kind of group makes the group that kind, and a tombstone of another kind is stale.
template <class Value>
void GroupShard::replay(const Keyed<Value>& record, ProducerId /*transaction*/) {
  constexpr bool is_streams = requires(StreamsGroup group) { group.apply(record); };
  using Kind = std::conditional_t<is_streams, StreamsGroup, ConsumerGroup>;
  const std::string& id = record.key.group;
  if (find<Kind>(id) == nullptr) {
    if (!record.value) return;
    find_or_create(id).members = Kind{id};
  }
  if ((std::is_same_v<Value, GroupEpoch> || std::is_same_v<Value, StreamsEpoch>) && !record.value) {
    forget_members(id);
  } else {
    std::get<Kind>(groups_.at(id).members).apply(record);
  }
}

void GroupShard::replay(const Keyed<ClassicGeneration>& record, ProducerId /*transaction*/) {
  const std::string& id = record.key.group;
  if (record.value) {
    find_or_create(id).members = ClassicGroup{id, *record.value};
  } else if (find<ClassicGroup>(id) != nullptr) {
    forget_members(id);
  }
}

void GroupShard::replay(const Keyed<CommittedOffset>& record, ProducerId transaction) {
  const std::string& id = record.key.group;
  if (!record.value && !groups_.contains(id)) return;
  find_or_create(id).offsets.apply(record, transaction);
  if (transaction.known()) groups_in_transaction_[transaction].insert(id);
}

void GroupShard::apply(const GroupRecord& record, ProducerId transaction) {
  std::visit([&](const auto& keyed) { this->replay(keyed, transaction); }, record);
}

// Offsets outlive the members when a group changes its kind.
void GroupShard::forget_members(const std::string& id) {
  Group& group = groups_.at(id);
  timers_.erase({std::exchange(group.wake, no_deadline), id});
  group.members = ClassicGroup{id};
  if (group.offsets.empty()) groups_.erase(id);
}

void GroupShard::end_transaction(ProducerId transaction, bool committed) {
  const auto ended = groups_in_transaction_.extract(transaction);
  if (!ended) return;
  for (const std::string& id : ended.mapped()) {
    const auto group = groups_.find(id);
    if (group != groups_.end()) group->second.offsets.end_transaction(transaction, committed);
  }
}

void GroupShard::resume(Step& step) {
  for (auto& [id, group] : groups_) {
    std::visit([&](auto& kind) { kind.resume(step); }, group.members);
    after_member_change(id, group, step);
  }
}

void GroupShard::tick(Step& step) {
  std::vector<std::string> due;
  while (next_tick() <= step.now) due.push_back(timers_.extract(timers_.begin()).value().second);
  for (const std::string& id : due) {
    Group& group = groups_.at(id);
    group.wake = no_deadline;
    std::visit([&](auto& kind) { kind.tick(step); }, group.members);
    after_member_change(id, group, step);
  }
}

void GroupShard::after_member_change(const std::string& id, Group& group, Step& step) {
  if (const auto* consumers = std::get_if<ConsumerGroup>(&group.members)) {
    if (std::optional<ClassicGeneration> stored = consumers->as_classic(step)) {
      consumers->add_tombstones(step.changes);
      auto& classic = group.members.emplace<ClassicGroup>(id, *stored);
      step.changes.emplace_back(Keyed<ClassicGeneration>{{id}, std::move(stored)});
      classic.resume(step);
      classic.rebalance(step);
    }
  }
  // Deadlines that move later, as at every heartbeat, cost nothing until the earlier one comes.
  const Instant wake = std::exchange(step.wake, no_deadline);
  if (wake >= group.wake) return;
  timers_.erase({std::exchange(group.wake, wake), id});
  timers_.emplace(wake, id);
}

void GroupShard::join(const protocol::JoinGroupRequest& request, const GroupClient& client,
                      RequestId request_id, Step& step) {
  if (request.group_id.empty()) {
    step.refuse_join(request_id, ErrorCode::invalid_group_id, request.member_id);
    return;
  }
  const Duration session_timeout{request.session_timeout_ms};
  if (session_timeout < step.settings->min_session_timeout ||
      session_timeout > step.settings->max_session_timeout) {
    step.refuse_join(request_id, ErrorCode::invalid_session_timeout, request.member_id);
    return;
  }
  const std::string& id = request.group_id;
  const bool deserted = groups_.contains(id) && find<ClassicGroup>(id) == nullptr && groups_.at(id).empty();
  if (!request.member_id.empty() && (deserted || !groups_.contains(id))) {
    step.refuse_join(request_id, ErrorCode::unknown_member_id, request.member_id);
    return;
  }
  Group& group = find_or_create(id);
  if (deserted) {
    add_tombstones(id, group, step.changes);
    group.members = ClassicGroup{id};
  }
  std::visit([&](auto& kind) { kind.join(request, client, request_id, step); }, group.members);
  after_member_change(id, group, step);
}

void GroupShard::sync(const protocol::SyncGroupRequest& request, RequestId request_id, Step& step) {
  const auto group = groups_.find(request.group_id);
  if (group == groups_.end() || request.group_id.empty()) {
    step.refuse_sync(request_id,
                     request.group_id.empty() ? ErrorCode::invalid_group_id : ErrorCode::unknown_member_id);
    return;
  }
  std::visit([&](auto& kind) { kind.sync(request, request_id, step); }, group->second.members);
  after_member_change(group->first, group->second, step);
}

ErrorCode GroupShard::heartbeat(const protocol::HeartbeatRequest& request, Step& step) {
  if (request.group_id.empty()) return ErrorCode::invalid_group_id;
  const auto group = groups_.find(request.group_id);
  if (group == groups_.end()) return ErrorCode::unknown_member_id;
  const ErrorCode error =
      std::visit([&](auto& kind) { return kind.heartbeat(request, step); }, group->second.members);
  after_member_change(group->first, group->second, step);
  return error;
}

protocol::LeaveGroupResponse GroupShard::leave(const protocol::LeaveGroupRequest& request, Step& step) {
  if (request.group_id.empty()) return {.error_code = ErrorCode::invalid_group_id};
  std::vector<ErrorCode> errors(request.members.size(), ErrorCode::unknown_member_id);
  if (const auto group = groups_.find(request.group_id); group != groups_.end()) {
    errors = std::visit([&](auto& kind) { return kind.leave(request.members, step); }, group->second.members);
    after_member_change(group->first, group->second, step);
  }
  protocol::LeaveGroupResponse response;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    response.members.push_back(
        {request.members[i].member_id, request.members[i].group_instance_id, errors[i]});
  }
  return response;
}

protocol::ConsumerGroupHeartbeatResponse GroupShard::heartbeat(
    const protocol::ConsumerGroupHeartbeatRequest& request, const GroupClient& client, Step& step) {
  const std::string& id = request.group_id;
  if (find<ConsumerGroup>(id) == nullptr) {
    if (request.member_epoch != joining_epoch || find<StreamsGroup>(id) != nullptr) {
      return {.error_code = ErrorCode::group_id_not_found,
              .error_message = fmt::format("There is no group {} of the consumer protocol.", id)};
    }
    if (!make_consumer_group(id, find_or_create(id), step)) {
      return {.error_code = ErrorCode::group_id_not_found,
              .error_message = fmt::format("Group {} has classic members that cannot share it with the "
                                           "consumer protocol. Stop them first, or use another group.",
                                           id)};
    }
  }
  Group& group = groups_.at(id);
  auto response = std::get<ConsumerGroup>(group.members).heartbeat(request, client, step);
  after_member_change(id, group, step);
  return response;
}

StreamsHeartbeatResult GroupShard::heartbeat(const protocol::StreamsGroupHeartbeatRequest& request,
                                             const GroupClient& client, Step& step) {
  const std::string& id = request.group_id;
  if (find<StreamsGroup>(id) == nullptr) {
    const auto* classic = find<ClassicGroup>(id);
    const bool is_free = !groups_.contains(id) || (classic != nullptr && classic->empty());
    if (request.member_epoch != joining_epoch || !is_free) {
      return {{.error_code = ErrorCode::group_id_not_found,
               .error_message = fmt::format("There is no streams group {}.{}", id,
                                            is_free ? "" : " A group of another protocol has that id.")}};
    }
    Group& group = find_or_create(id);
    if (classic != nullptr && !classic->protocol_type().empty()) add_tombstones(id, group, step.changes);
    group.members = StreamsGroup{id};
  }
  Group& group = groups_.at(id);
  StreamsHeartbeatResult result = std::get<StreamsGroup>(group.members).heartbeat(request, client, step);
  after_member_change(id, group, step);
  return result;
}

bool GroupShard::make_consumer_group(const std::string& id, Group& group, Step& step) {
  auto& classic = std::get<ClassicGroup>(group.members);
  if (classic.empty()) {
    if (!classic.protocol_type().empty()) add_tombstones(id, group, step.changes);
    group.members = ConsumerGroup{id};
    return true;
  }
  std::optional<ConsumerGroup> upgraded = ConsumerGroup::upgrade(id, classic, step);
  if (!upgraded) return false;
  classic.fail_waiters(step);
  group.members = std::move(*upgraded);
  return true;
}

void GroupShard::add_tombstones(const std::string& id, const Group& group,
                                std::vector<GroupRecord>& records) {
  if (const auto* consumers = std::get_if<ConsumerGroup>(&group.members)) {
    consumers->add_tombstones(records);
  } else if (const auto* streams = std::get_if<StreamsGroup>(&group.members)) {
    streams->add_tombstones(records);
  } else {
    records.emplace_back(Keyed<ClassicGeneration>{{id}});
  }
}

void GroupShard::list(std::vector<protocol::ListGroupsResponse::Group>& listed) const {
  for (const auto& [id, group] : groups_) {
    const auto* classic = std::get_if<ClassicGroup>(&group.members);
    const auto state = std::visit([](const auto& kind) { return kind.state_name(); }, group.members);
    const std::string type = std::array{"classic", "consumer", "streams"}.at(group.members.index());
    listed.push_back({.group_id = id,
                      .protocol_type = classic != nullptr ? classic->protocol_type() : type,
                      .group_state = std::string{state},
                      .group_type = type});
  }
}

}  // namespace twinlog::engine
