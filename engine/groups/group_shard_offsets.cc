// Committing, fetching, deleting and expiring offsets.

#include "engine/groups/embedded_protocol.h"
#include "engine/groups/group_shard.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using GroupOffsetsResponse = protocol::OffsetFetchResponse;

// Each record repeats the group's id, so a small request could otherwise fill the memory.
constexpr std::size_t commit_key_bytes_limit = std::size_t{32} << 20;

// An offset means nothing in a later topic of the same name. It is hidden at once, and removed by expiry.
bool outlived_topic(const TopicPartition& partition, const CommittedOffset& offset, const Step& step) {
  const auto topic = step.topics->find(partition.topic);
  return !topic || (offset.topic_id.known() && offset.topic_id != topic->id);
}

GroupOffsetsResponse::Partition look_up(const GroupOffsets& offsets, const TopicPartition& partition,
                                        bool require_stable, const Step& step) {
  GroupOffsetsResponse::Partition fetched{.partition_index = partition.partition, .metadata = ""};
  const auto entry = offsets.committed().find(partition);
  if (require_stable && offsets.undecided(partition)) {
    fetched.error_code = ErrorCode::unstable_offset_commit;
  } else if (entry != offsets.committed().end() && !outlived_topic(partition, entry->second.value, step)) {
    fetched.committed_offset = entry->second.value.offset;
    fetched.committed_leader_epoch = entry->second.value.leader_epoch;
    fetched.metadata = entry->second.value.metadata;
  }
  return fetched;
}

std::vector<GroupOffsetsResponse::Topic> look_up_all(const GroupOffsets& offsets, bool require_stable,
                                                     const Step& step) {
  std::vector<GroupOffsetsResponse::Topic> topics;
  for (const auto& [partition, entry] : offsets.committed()) {
    if (outlived_topic(partition, entry.value, step)) continue;
    if (topics.empty() || topics.back().name != partition.topic) topics.push_back({.name = partition.topic});
    topics.back().partitions.push_back(look_up(offsets, partition, require_stable, step));
  }
  return topics;
}

// Kafka counts characters, although its setting speaks of bytes.
std::ptrdiff_t character_count(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::vector<ErrorCode> GroupShard::commit(const std::string& group_id, const Committer& committer,
                                          const std::vector<Commit>& commits, Step& step) {
  ErrorCode error = ErrorCode::none;
  if (const auto group = groups_.find(group_id); group == groups_.end()) {
    const bool knows_code = !committer.transactional && committer.version >= 9;
    const ErrorCode missing = knows_code ? ErrorCode::group_id_not_found : ErrorCode::illegal_generation;
    if (committer.generation >= 0) error = missing;
  } else if (auto* classic = std::get_if<ClassicGroup>(&group->second.members)) {
    error = classic->validate_commit(committer, step);
    after_member_change(group_id, group->second, step);
  } else if (const auto* streams = std::get_if<StreamsGroup>(&group->second.members)) {
    std::vector<TopicPartition> partitions;
    partitions.reserve(commits.size());
    for (const Commit& each : commits) partitions.push_back(each.partition);
    error = streams->check_commit(committer, partitions);
  } else {
    PartitionSet partitions;
    for (const Commit& each : commits) partitions.insert({each.value.topic_id, each.partition.partition});
    error = std::get<ConsumerGroup>(group->second.members).check_commit(committer, partitions);
  }

  if (commits.size() * group_id.size() > commit_key_bytes_limit)
    error = ErrorCode::invalid_commit_offset_size;

  std::vector<ErrorCode> errors(commits.size(), error);
  for (std::size_t i = 0; i < commits.size() && error == ErrorCode::none; ++i) {
    if (character_count(commits[i].value.metadata) > step.settings->offset_metadata_max_bytes) {
      errors[i] = ErrorCode::offset_metadata_too_large;
    } else {
      step.proposals.emplace_back(Keyed<CommittedOffset>{{group_id, commits[i].partition}, commits[i].value});
    }
  }
  return errors;
}

GroupOffsetsResponse::Group GroupShard::fetch(const protocol::OffsetFetchRequest::Group& request,
                                              bool require_stable, const Step& step) const {
  GroupOffsetsResponse::Group fetched{.group_id = request.group_id};
  if (const auto* consumers = find<ConsumerGroup>(request.group_id))
    fetched.error_code = consumers->check_fetch(request.member_id, request.member_epoch);
  if (const auto* streams = find<StreamsGroup>(request.group_id))
    fetched.error_code = streams->check_fetch(request.member_id, request.member_epoch);
  if (fetched.error_code != ErrorCode::none) return fetched;
  const GroupOffsets none;
  const auto group = groups_.find(request.group_id);
  const GroupOffsets& offsets = group == groups_.end() ? none : group->second.offsets;
  if (!request.topics) {
    fetched.topics = look_up_all(offsets, require_stable, step);
    return fetched;
  }
  std::set<std::pair<std::string_view, std::int32_t>> seen;  // Repeats could swell the response.
  for (const auto& topic : *request.topics) {
    fetched.topics.push_back({.name = topic.name});
    for (const std::int32_t index : topic.partition_indexes) {
      if (!seen.emplace(topic.name, index).second) continue;
      fetched.topics.back().partitions.push_back(look_up(offsets, {topic.name, index}, require_stable, step));
    }
  }
  return fetched;
}

// Nothing if any topic may be.
std::optional<std::set<std::string>> GroupShard::topics_in_use(const Group& group) {
  return std::visit([](const auto& kind) { return std::optional{kind.subscribed_topics()}; }, group.members);
}

ErrorCode GroupShard::delete_offsets(const std::string& group_id,
                                     std::vector<protocol::OffsetDeleteResponse::Topic>& topics,
                                     Step& step) const {
  if (group_id.empty()) return ErrorCode::invalid_group_id;
  const auto group = groups_.find(group_id);
  if (group == groups_.end()) return ErrorCode::group_id_not_found;
  const auto* classic = find<ClassicGroup>(group_id);
  if (classic != nullptr && !classic->empty() && classic->protocol_type() != consumer_protocol_type) {
    return ErrorCode::non_empty_group;
  }
  const auto in_use = topics_in_use(group->second);
  std::set<TopicPartition> stored = group->second.offsets.partitions();
  for (auto& topic : topics) {
    for (auto& [index, error] : topic.partitions) {
      if (error != ErrorCode::none) continue;
      if (!in_use || in_use->contains(topic.name)) {
        error = ErrorCode::group_subscribed_to_topic;
      } else if (stored.erase({topic.name, index}) > 0) {
        step.proposals.emplace_back(Keyed<CommittedOffset>{{group_id, {topic.name, index}}});
      }
    }
  }
  return ErrorCode::none;
}

ErrorCode GroupShard::delete_group(const std::string& group_id, Step& step) const {
  const auto group = groups_.find(group_id);
  if (group == groups_.end()) return ErrorCode::group_id_not_found;
  if (!group->second.empty()) return ErrorCode::non_empty_group;
  for (const TopicPartition& partition : group->second.offsets.partitions()) {
    step.proposals.emplace_back(Keyed<CommittedOffset>{{group_id, partition}});
  }
  add_tombstones(group_id, group->second, step.proposals);
  return ErrorCode::none;
}

void GroupShard::expire(Step& step) const {
  for (const auto& [id, group] : groups_) expire(id, group, step);
}

void GroupShard::expire(const std::string& id, const Group& group, Step& step) {
  const auto* classic = std::get_if<ClassicGroup>(&group.members);
  const bool rebalancing = classic != nullptr && !classic->empty() && !classic->stable();
  const auto in_use = rebalancing ? std::nullopt : topics_in_use(group);
  const Timestamp deserted = classic != nullptr && classic->empty() ? classic->state_time() : no_timestamp;

  std::size_t left = group.offsets.partitions().size();
  for (const auto& [partition, entry] : group.offsets.committed()) {
    const CommittedOffset& offset = entry.value;
    const Timestamp due = offset.expiry_time != no_timestamp
                              ? offset.expiry_time
                              : std::max(offset.commit_time, deserted) + step.settings->offsets_retention;
    const bool abandoned = in_use && !in_use->contains(partition.topic) && due <= step.wall;
    // A topic that is merely unknown may yet be adopted.
    const bool is_obsolete =
        outlived_topic(partition, offset, step) &&
        (due <= step.wall || !offset.topic_id.known() || step.topics->was_deleted(offset.topic_id));
    if ((abandoned || is_obsolete) && !group.offsets.undecided(partition)) {
      step.proposals.emplace_back(Keyed<CommittedOffset>{{id, partition}});
      --left;
    }
  }
  if (left == 0 && group.empty() && (classic == nullptr || !classic->expects_members())) {
    add_tombstones(id, group, step.proposals);
  }
}

}  // namespace twinlog::engine
