// ConsumerGroupHeartbeat: joining, leaving, assigning and reconciling.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tuple>

#include "engine/groups/consumer_group.h"
#include "engine/groups/topic_pattern.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using Request = protocol::ConsumerGroupHeartbeatRequest;
using Response = protocol::ConsumerGroupHeartbeatResponse;

std::optional<std::string_view> malformation(const Request& request, protocol::Version version) {
  const std::int32_t epoch = request.member_epoch;
  // From version 1 on, members choose their own ids.
  if (is_blank(request.member_id) && (version >= 1 || epoch != joining_epoch))
    return "The member id is empty.";
  if (is_blank(request.group_id)) return "The group id is empty.";
  if (is_blank(request.instance_id)) return "The instance id is empty.";
  if (is_blank(request.rack_id)) return "The rack id is empty.";
  if (epoch < away_epoch) return "The member epoch is below -2.";
  if (epoch == away_epoch && !request.instance_id) return "Only a static member may leave with epoch -2.";
  if (epoch != joining_epoch) return std::nullopt;
  if (request.rebalance_timeout_ms == -1) return "A joining member must give its rebalance timeout.";
  if (!request.topic_partitions || !request.topic_partitions->empty()) {
    return "A joining member must give an empty list of partitions.";
  }
  if (!request.subscribed_topic_names && !request.subscribed_topic_regex) {
    return "A joining member must subscribe to topics or to a pattern.";
  }
  return std::nullopt;
}

Response refusal(ErrorCode error, const Request& request) {
  const auto reason = [&]() -> std::string_view {
    switch (error) {
      case ErrorCode::group_max_size_reached: return "would take the group past group.consumer.max.size";
      case ErrorCode::unreleased_instance_id: return "has the instance id of a member that has not left";
      case ErrorCode::fenced_instance_id: return "has lost its instance id to another member";
      case ErrorCode::fenced_member_epoch:
        return "has the wrong epoch, and must join again with no partitions";
      default: return "is not in the group";
    }
  };
  return {.error_code = error, .error_message = fmt::format("Member {} {}.", request.member_id, reason())};
}

// A heartbeat leaves out what has not changed.
MemberMetadata updated(MemberMetadata profile, const Request& request, const GroupClient& client) {
  if (request.instance_id) profile.instance_id = request.instance_id;
  if (request.rack_id) profile.rack_id = request.rack_id;
  if (request.rebalance_timeout_ms != -1) profile.rebalance_timeout_ms = request.rebalance_timeout_ms;
  if (request.server_assignor) profile.assignor = request.server_assignor;
  if (request.subscribed_topic_regex) profile.pattern = request.subscribed_topic_regex;
  if (profile.pattern == "") profile.pattern.reset();
  if (const auto& names = request.subscribed_topic_names) {
    const std::set<std::string> sorted{names->begin(), names->end()};
    profile.topics.assign(sorted.begin(), sorted.end());
  }
  profile.client_id = client.id;
  profile.client_host = client.host;
  profile.classic.reset();
  return profile;
}

// A member sends everything when it joins and after any error, and is then told everything.
bool is_full(const Request& request) {
  return request.rebalance_timeout_ms != -1 && request.topic_partitions &&
         (request.subscribed_topic_names || request.subscribed_topic_regex);
}

}  // namespace

std::optional<Response> check_heartbeat(const Request& request, protocol::Version version,
                                        const GroupConfig& settings) {
  if (const auto fault = malformation(request, version)) {
    return Response{.error_code = ErrorCode::invalid_request, .error_message = std::string{*fault}};
  }
  const std::vector<std::string> assignors = enabled_assignors(settings.consumer_assignors);
  if (request.server_assignor && std::ranges::count(assignors, *request.server_assignor) == 0) {
    return Response{.error_code = ErrorCode::unsupported_assignor,
                    .error_message = fmt::format("There is no assignor {}: choose among {}.",
                                                 *request.server_assignor, fmt::join(assignors, ", "))};
  }
  if (!request.subscribed_topic_regex || request.member_epoch < 0) return std::nullopt;
  const auto fault = pattern_error(*request.subscribed_topic_regex);
  if (!fault) return std::nullopt;
  return Response{.error_code = ErrorCode::invalid_regular_expression,
                  .error_message = fmt::format("The pattern is not in RE2's syntax: {}", *fault)};
}

Response ConsumerGroup::heartbeat(const Request& request, const GroupClient& client, Step& step) {
  if (request.member_epoch < 0) {
    const ErrorCode error = depart(request, step);
    if (error != ErrorCode::none) return refusal(error, request);
    return {.member_id = request.member_id, .member_epoch = request.member_epoch};
  }

  const std::string id = request.member_id.empty() ? step.unique_id() : request.member_id;
  std::optional<PartitionSet> owned;
  if (request.topic_partitions) owned = to_partition_set(*request.topic_partitions);
  const bool joining = request.member_epoch == joining_epoch;
  ErrorCode error =
      joining ? check_arrival(id, request.instance_id, false, step) : check_member(id, request.instance_id);
  if (error == ErrorCode::none && !joining) error = check_epoch(id, request.member_epoch, owned);
  if (error != ErrorCode::none) return refusal(error, request);
  if (joining) take_over_instance(id, request.instance_id, step);

  const auto known = members_.find(id);
  const Member before = known == members_.end() ? Member{} : known->second;
  Member& member = advance(id, updated(before.profile, request, client), owned, client, step);
  if (member.assignment != before.assignment)
    step.set_rebalance_end(member, member.assignment.state == MemberState::revoking);

  Response response{.member_id = id,
                    .member_epoch = member.assignment.epoch,
                    .heartbeat_interval_ms =
                        static_cast<std::int32_t>(step.settings_of(id_).consumer_heartbeat_interval.count())};
  if (is_full(request) || member.assignment.assigned != before.assignment.assigned) {
    response.assignment =
        Response::Assignment{list_by_topic<Response::Topic>(member.assignment.assigned_set())};
  }
  return response;
}

ErrorCode ConsumerGroup::check_member(const std::string& id,
                                      const std::optional<std::string>& instance_id) const {
  const ErrorCode error = static_members_.check(instance_id, id);
  return error != ErrorCode::none || members_.contains(id) ? error : ErrorCode::unknown_member_id;
}

ErrorCode ConsumerGroup::check_arrival(const std::string& id, const std::optional<std::string>& instance_id,
                                       bool classic, const Step& step) const {
  if (const auto owner_id = static_members_.find(instance_id)) {
    const Member& owner = members_.at(*owner_id);
    // Classic members never say that they are away.
    const bool released = owner.assignment.epoch == away_epoch || classic || owner.profile.classic;
    return released || *owner_id == id ? ErrorCode::none : ErrorCode::unreleased_instance_id;
  }
  const bool full = !members_.contains(id) && std::ssize(members_) >= step.settings->consumer_max_size;
  return full ? ErrorCode::group_max_size_reached : ErrorCode::none;
}

ErrorCode ConsumerGroup::check_epoch(const std::string& id, std::int32_t epoch,
                                     const std::optional<PartitionSet>& owned) const {
  return members_.at(id).assignment.accepts(epoch, owned) ? ErrorCode::none : ErrorCode::fenced_member_epoch;
}

ErrorCode ConsumerGroup::depart(const Request& request, Step& step) {
  const ErrorCode error = check_member(request.member_id, request.instance_id);
  if (error != ErrorCode::none) return error;
  if (request.member_epoch == leaving_epoch) {
    expel({request.member_id}, step);
    return ErrorCode::none;
  }
  // Its partitions are kept for it until its session ends. Its successor starts again from epoch 0.
  Member& member = members_.at(request.member_id);
  MemberAssignment kept{.epoch = away_epoch, .previous_epoch = member.assignment.epoch};
  for (const auto& entry : member.assignment.assigned) kept.assigned[entry.first] = joining_epoch;
  write<CurrentMemberAssignment>({{id_, request.member_id}, to_stored(kept)}, step);
  member.rebalance_end = no_deadline;
  return ErrorCode::none;
}

void ConsumerGroup::take_over_instance(const std::string& id, const std::optional<std::string>& instance_id,
                                       Step& step) {
  const std::optional<std::string> old_id = static_members_.find(instance_id);
  if (!old_id || *old_id == id) return;
  if (members_.contains(id)) expel({id}, step);
  Member old = members_.at(*old_id);
  old.assignment.epoch = joining_epoch;
  erase_member(*old_id, step);
  write<MemberMetadata>({{id_, id}, old.profile}, step);
  write<TargetMemberAssignment>(
      {{id_, id}, TargetMemberAssignment{list_by_topic<StoredPartitions>(old.target)}}, step);
  write<CurrentMemberAssignment>({{id_, id}, to_stored(old.assignment)}, step);
}

ConsumerGroup::Member& ConsumerGroup::advance(const std::string& id, const MemberMetadata& profile,
                                              const std::optional<PartitionSet>& owned,
                                              const GroupClient& client, Step& step) {
  const bool first_ever = members_.empty() && epoch_.epoch == 1;
  Member& member = members_[id];
  const auto demands = [](const MemberMetadata& of) { return std::tie(of.topics, of.pattern, of.assignor); };
  bool outdated = first_ever || demands(profile) != demands(member.profile);
  if (profile != member.profile) write<MemberMetadata>({{id_, id}, profile}, step);
  if (outdated) drop_unused_patterns(step);
  if (profile.pattern && match_pattern(*profile.pattern, client, step)) outdated = true;

  if (outdated || hashed_version_ != step.topics->version()) {
    hashed_version_ = step.topics->version();
    const std::int64_t hash = hash_topics(*step.topics);
    if (outdated || hash != epoch_.topics_hash) {
      write<GroupEpoch>({{id_}, GroupEpoch{epoch_.epoch + 1, hash}}, step);
    }
  }
  if (epoch_.epoch > target_epoch_) assign(step);

  if (member.assignment.epoch != target_epoch_ || member.assignment.state != MemberState::stable) {
    const auto is_held = [this](const PartitionId& partition) { return held_.contains(partition); };
    const MemberAssignment next = reconcile(member.assignment, target_epoch_, member.target, owned, is_held);
    if (next != member.assignment) write<CurrentMemberAssignment>({{id_, id}, to_stored(next)}, step);
  }
  renew_session(member, step);
  return member;
}

// Whether the pattern's topics have changed. They are those that the member at hand may see.
bool ConsumerGroup::match_pattern(const std::string& pattern, const GroupClient& client, Step& step) {
  const auto [entry, is_new] = patterns_.try_emplace(pattern);
  const std::int64_t version = step.topics->version();
  if (std::exchange(entry->second.checked_version, version) == version) return false;
  std::vector<std::string> topics = keep_matching(step.topics->names(), pattern);
  std::erase_if(topics, [&](const std::string& topic) { return !client.may_describe(topic); });
  if (!is_new && topics == entry->second.topics) return false;
  write<PatternMatches>({{id_, pattern}, PatternMatches{std::move(topics), version, step.wall}}, step);
  return true;
}

void ConsumerGroup::assign(Step& step) {
  // Static members come first, by instance id, so that ranges stay with them across restarts.
  std::map<std::pair<bool, std::string>, std::string> order;
  for (const auto& [id, member] : members_) {
    order[{!member.profile.instance_id, member.profile.instance_id.value_or(id)}] = id;
  }
  AssignmentProblem problem;
  for (const auto& [rank, id] : order) {
    const Member& member = members_.at(id);
    AssignmentProblem::Member& entry = problem.members.emplace_back();
    entry.previous = member.target;
    for (const std::string& name : topics_of(member)) {
      const auto topic = step.topics->find(name);
      if (!topic) continue;
      entry.topics.push_back(topic->id);
      problem.partition_counts[topic->id] = topic->partition_count;
    }
    std::ranges::sort(entry.topics);
  }

  const std::vector<PartitionSet> shares = assignor_named(preferred_assignor(*step.settings))(problem);
  auto share = shares.begin();
  for (const auto& [rank, id] : order) {
    if (*share != members_.at(id).target) {
      write<TargetMemberAssignment>(
          {{id_, id}, TargetMemberAssignment{list_by_topic<StoredPartitions>(*share)}}, step);
    }
    ++share;
  }
  write<TargetEpoch>({{id_}, TargetEpoch{epoch_.epoch}}, step);
}

}  // namespace twinlog::engine
