#include "engine/groups/consumer_group.h"

#include "common/protocol/encoder.h"
#include "common/records/crc32c.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using DescribedGroup = protocol::ConsumerGroupDescribeResponse;

DescribedGroup::Assignment describe_partitions(const PartitionSet& partitions, const TopicCatalog& topics) {
  DescribedGroup::Assignment assignment{list_by_topic<DescribedGroup::Topic>(partitions)};
  for (auto& topic : assignment.topic_partitions)
    topic.topic_name = topics.name_of(topic.topic_id).value_or("");
  std::erase_if(assignment.topic_partitions, [](const auto& topic) { return topic.topic_name.empty(); });
  return assignment;
}

ErrorCode wrong_epoch(const MemberMetadata& profile) {
  return profile.classic ? ErrorCode::illegal_generation : ErrorCode::stale_member_epoch;
}

}  // namespace

void ConsumerGroup::apply(const Keyed<GroupEpoch>& record) { epoch_ = record.value.value_or(epoch_); }

void ConsumerGroup::apply(const Keyed<TargetEpoch>& record) {
  if (record.value) target_epoch_ = record.value->epoch;
}

// Compaction can leave a member's three records in any order, so each of them may be the first.
void ConsumerGroup::apply(const Keyed<MemberMetadata>& record) {
  const std::string& id = record.key.name;
  MemberMetadata& profile = members_[id].profile;
  static_members_.remove(profile.instance_id, id);
  if (profile.classic) classic_members_.remove(profile.classic->protocols);
  if (!record.value) {
    apply(Keyed<CurrentMemberAssignment>{record.key, std::nullopt});
    members_.erase(id);
    return;
  }
  profile = *record.value;
  static_members_.add(profile.instance_id, id);
  if (profile.classic) classic_members_.add(profile.classic->protocols);
}

void ConsumerGroup::apply(const Keyed<TargetMemberAssignment>& record) {
  if (!record.value && !members_.contains(record.key.name)) return;
  members_[record.key.name].target = record.value ? to_partition_set(record.value->topics) : PartitionSet{};
}

void ConsumerGroup::apply(const Keyed<CurrentMemberAssignment>& record) {
  if (!record.value && !members_.contains(record.key.name)) return;
  MemberAssignment& assignment = members_[record.key.name].assignment;
  for (const auto* partitions : {&assignment.assigned, &assignment.revoking}) {
    for (const auto& entry : *partitions) held_.erase(held_.find(entry.first));
  }
  assignment = record.value ? from_stored(*record.value) : MemberAssignment{};
  for (const auto* partitions : {&assignment.assigned, &assignment.revoking}) {
    for (const auto& entry : *partitions) held_.insert(entry.first);
  }
}

void ConsumerGroup::apply(const Keyed<PatternMatches>& record) {
  if (record.value) {
    patterns_[record.key.name].topics = record.value->topics;
  } else {
    patterns_.erase(record.key.name);
  }
}

void ConsumerGroup::add_tombstones(std::vector<GroupRecord>& records) const {
  for (const auto& [id, member] : members_) {
    records.emplace_back(Keyed<CurrentMemberAssignment>{{id_, id}});
    records.emplace_back(Keyed<TargetMemberAssignment>{{id_, id}});
    records.emplace_back(Keyed<MemberMetadata>{{id_, id}});
  }
  for (const auto& [pattern, matches] : patterns_)
    records.emplace_back(Keyed<PatternMatches>{{id_, pattern}});
  records.emplace_back(Keyed<TargetEpoch>{{id_}});
  records.emplace_back(Keyed<GroupEpoch>{{id_}});
}

void ConsumerGroup::erase_member(const std::string& id, Step& step) {
  const NameInGroupKey key{id_, id};
  write<CurrentMemberAssignment>({key}, step);
  write<TargetMemberAssignment>({key}, step);
  write<MemberMetadata>({key}, step);
}

void ConsumerGroup::expel(const std::vector<std::string>& ids, Step& step) {
  if (ids.empty()) return;
  for (const std::string& id : ids) erase_member(id, step);
  drop_unused_patterns(step);
  write<GroupEpoch>({{id_}, GroupEpoch{epoch_.epoch + 1, hash_topics(*step.topics)}}, step);
}

void ConsumerGroup::drop_unused_patterns(Step& step) {
  std::set<std::string> unused;
  for (const auto& [pattern, matches] : patterns_) unused.insert(pattern);
  for (const auto& [id, member] : members_) unused.erase(member.profile.pattern.value_or(""));
  for (const std::string& pattern : unused) write<PatternMatches>({{id_, pattern}}, step);
}

void ConsumerGroup::renew_session(Member& member, Step& step) const {
  const auto& classic = member.profile.classic;
  member.session_end = step.wake_after(classic ? Duration{classic->session_timeout_ms}
                                               : step.settings_of(id_).consumer_session_timeout);
}

void ConsumerGroup::resume(Step& step) {
  for (auto& [id, member] : members_) {
    renew_session(member, step);
    if (member.assignment.state == MemberState::revoking) {
      member.rebalance_end = step.wake_after(Duration{member.profile.rebalance_timeout_ms});
    }
  }
}

void ConsumerGroup::tick(Step& step) { expel(step.find_overdue(id_, members_), step); }

ErrorCode ConsumerGroup::check_commit(const Committer& committer, const PartitionSet& partitions) const {
  if (committer.needs_no_member(empty())) return ErrorCode::none;
  const auto found = members_.find(committer.member_id);
  if (found == members_.end()) return ErrorCode::unknown_member_id;
  const Member& member = found->second;
  if (!member.profile.classic && !committer.knows_epochs()) return ErrorCode::unsupported_version;
  const auto still_held = [&](const PartitionId& partition) {
    return member.assignment.has_held(partition, committer.generation);
  };
  if (committer.generation == member.assignment.epoch ||
      (committer.generation < member.assignment.epoch && std::ranges::all_of(partitions, still_held))) {
    return ErrorCode::none;
  }
  return committer.transactional ? ErrorCode::illegal_generation : wrong_epoch(member.profile);
}

ErrorCode ConsumerGroup::check_fetch(const std::optional<std::string>& member_id, std::int32_t epoch) const {
  if (!member_id && epoch < 0) return ErrorCode::none;
  const auto found = members_.find(member_id.value_or(""));
  if (found == members_.end()) return ErrorCode::unknown_member_id;
  return epoch == found->second.assignment.epoch ? ErrorCode::none : wrong_epoch(found->second.profile);
}

std::set<std::string> ConsumerGroup::topics_of(const Member& member) const {
  std::set<std::string> topics{member.profile.topics.begin(), member.profile.topics.end()};
  const auto pattern = patterns_.find(member.profile.pattern.value_or(""));
  if (pattern != patterns_.end()) topics.insert(pattern->second.topics.begin(), pattern->second.topics.end());
  return topics;
}

std::set<std::string> ConsumerGroup::subscribed_topics() const {
  std::set<std::string> topics;
  for (const auto& [id, member] : members_) {
    topics.insert(member.profile.topics.begin(), member.profile.topics.end());
  }
  for (const auto& [pattern, matches] : patterns_)
    topics.insert(matches.topics.begin(), matches.topics.end());
  return topics;
}

std::int64_t ConsumerGroup::hash_topics(const TopicCatalog& topics) const {
  protocol::Encoder facts{protocol::Format{}};
  for (const std::string& name : subscribed_topics()) {
    if (const auto topic = topics.find(name)) {
      facts.put(topic->id);
      facts.put(topic->partition_count);
    }
  }
  return records::crc32c(std::move(facts).into_string());
}

// The one that most members ask for; among equals, the first in the broker's list.
std::string ConsumerGroup::preferred_assignor(const GroupConfig& settings) const {
  return std::ranges::max(enabled_assignors(settings.consumer_assignors), {}, [&](const std::string& name) {
    return std::ranges::count_if(members_,
                                 [&](const auto& each) { return each.second.profile.assignor == name; });
  });
}

std::string_view ConsumerGroup::state_name() const {
  if (empty()) return "Empty";
  if (epoch_.epoch > target_epoch_) return "Assigning";
  const bool arrived = std::ranges::all_of(members_, [&](const auto& entry) {
    return entry.second.assignment.state == MemberState::stable &&
           entry.second.assignment.epoch == target_epoch_;
  });
  return arrived ? "Stable" : "Reconciling";
}

DescribedGroup::Group ConsumerGroup::describe(const Step& step) const {
  const TopicCatalog& topics = *step.topics;
  DescribedGroup::Group group{.group_id = id_,
                              .group_state = std::string{state_name()},
                              .group_epoch = epoch_.epoch,
                              .assignment_epoch = target_epoch_,
                              .assignor_name = preferred_assignor(*step.settings)};
  for (const auto& [id, member] : members_) {
    group.members.push_back({.member_id = id,
                             .instance_id = member.profile.instance_id,
                             .rack_id = member.profile.rack_id,
                             .member_epoch = member.assignment.epoch,
                             .client_id = member.profile.client_id,
                             .client_host = member.profile.client_host,
                             .subscribed_topic_names = member.profile.topics,
                             .subscribed_topic_regex = member.profile.pattern.value_or(""),
                             .assignment = describe_partitions(member.assignment.assigned_set(), topics),
                             .target_assignment = describe_partitions(member.target, topics),
                             .member_type = static_cast<std::int8_t>(member.profile.classic ? 0 : 1)});
  }
  return group;
}

}  // namespace twinlog::engine
