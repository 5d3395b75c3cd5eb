#include "engine/groups/streams_group.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using DescribedStreams = protocol::StreamsGroupDescribeResponse;

DescribedStreams::Assignment describe_tasks(const TaskSet& tasks) {
  return {list_tasks<DescribedStreams::TaskIds>(tasks, false),
          list_tasks<DescribedStreams::TaskIds>(tasks, true)};
}

std::vector<DescribedStreams::KeyValue> describe_pairs(
    const std::vector<protocol::StreamsGroupHeartbeatRequest::KeyValue>& pairs) {
  std::vector<DescribedStreams::KeyValue> described;
  described.reserve(pairs.size());
  for (const auto& [key, value] : pairs) described.push_back({key, value});
  return described;
}

std::vector<DescribedStreams::TopicInfo> describe_topics(const std::vector<InternalTopic>& topics,
                                                         const ConfiguredTopology& configured) {
  std::vector<DescribedStreams::TopicInfo> described;
  described.reserve(topics.size());
  for (const InternalTopic& topic : topics) {
    const std::int32_t partitions =
        configured.obstacle ? topic.partitions : configured.partitions.at(topic.name);
    described.push_back(
        {topic.name, partitions, topic.replication_factor, describe_pairs(topic.topic_configs)});
  }
  return described;
}

}  // namespace

void StreamsGroup::apply(const Keyed<StreamsEpoch>& record) { epoch_ = record.value.value_or(epoch_); }

void StreamsGroup::apply(const Keyed<StreamsTargetEpoch>& record) {
  if (record.value) target_epoch_ = record.value->epoch;
}

void StreamsGroup::apply(const Keyed<StreamsTopology>& record) {
  topology_ = record.value.value_or(StreamsTopology{});
  configured_version_.reset();
}

// Compaction can leave a member's three records in any order, so each of them may be the first.
void StreamsGroup::apply(const Keyed<StreamsMember>& record) {
  endpoints_epoch_.reset();
  if (record.value) {
    members_[record.key.name].profile = *record.value;
    return;
  }
  apply(Keyed<CurrentTasks>{record.key, std::nullopt});
  members_.erase(record.key.name);
  if (members_.empty()) shutdown_requester_.clear();
}

void StreamsGroup::apply(const Keyed<TargetTasks>& record) {
  if (!record.value && !members_.contains(record.key.name)) return;
  members_[record.key.name].target =
      record.value ? to_task_set(record.value->active, record.value->standby) : TaskSet{};
}

void StreamsGroup::apply(const Keyed<CurrentTasks>& record) {
  const std::string& id = record.key.name;
  if (!record.value && !members_.contains(id)) return;
  endpoints_epoch_.reset();
  TaskAssignment& assignment = members_[id].assignment;
  for (const auto* tasks : {&assignment.assigned, &assignment.revoking}) {
    for (const auto& entry : *tasks) held_.erase({entry.first, id});
  }
  assignment = record.value ? from_stored(*record.value) : TaskAssignment{};
  for (const auto* tasks : {&assignment.assigned, &assignment.revoking}) {
    for (const auto& entry : *tasks) held_.insert({entry.first, id});
  }
}

void StreamsGroup::add_tombstones(std::vector<GroupRecord>& records) const {
  records.emplace_back(Keyed<StreamsTopology>{{id_}});
  records.emplace_back(Keyed<StreamsTargetEpoch>{{id_}});
  records.emplace_back(Keyed<StreamsEpoch>{{id_}});
}

void StreamsGroup::expel(const std::vector<std::string>& ids, Step& step) {
  if (ids.empty()) return;
  for (const std::string& id : ids) {
    const NameInGroupKey key{id_, id};
    write<CurrentTasks>({key}, step);
    write<TargetTasks>({key}, step);
    write<StreamsMember>({key}, step);
  }
  write<StreamsEpoch>({{id_}, StreamsEpoch{epoch_.epoch + 1, epoch_.inputs_hash}}, step);
}

void StreamsGroup::renew_session(Member& member, Step& step) const {
  member.session_end = step.wake_after(step.settings_of(id_).streams_session_timeout);
}

void StreamsGroup::join(const protocol::JoinGroupRequest& request, const GroupClient& /*client*/,
                        RequestId request_id, Step& step) {
  step.refuse_join(request_id, ErrorCode::inconsistent_group_protocol, request.member_id);
}

void StreamsGroup::sync(const protocol::SyncGroupRequest& /*request*/, RequestId request_id, Step& step) {
  step.refuse_sync(request_id, ErrorCode::unknown_member_id);
}

ErrorCode StreamsGroup::heartbeat(const protocol::HeartbeatRequest& /*request*/, Step& /*step*/) {
  return ErrorCode::unknown_member_id;
}

std::vector<ErrorCode> StreamsGroup::leave(const std::vector<protocol::LeaveGroupRequest::Member>& leaving,
                                           Step& /*step*/) {
  std::vector errors(leaving.size(), ErrorCode::unknown_member_id);
  return errors;
}

void StreamsGroup::resume(Step& step) {
  configure(step);
  for (auto& [id, member] : members_) {
    renew_session(member, step);
    if (member.assignment.state == MemberState::revoking)
      member.rebalance_end = step.wake_after(Duration{member.profile.rebalance_timeout_ms});
  }
}

void StreamsGroup::tick(Step& step) { expel(step.find_overdue(id_, members_), step); }

ErrorCode StreamsGroup::check_commit(const Committer& committer,
                                     const std::vector<TopicPartition>& partitions) const {
  if (committer.needs_no_member(empty())) return ErrorCode::none;
  const auto found = members_.find(committer.member_id);
  if (found == members_.end()) return ErrorCode::unknown_member_id;
  if (!committer.knows_epochs()) return ErrorCode::unsupported_version;
  const TaskAssignment& assignment = found->second.assignment;
  if (committer.generation == assignment.epoch) return ErrorCode::none;
  std::map<std::string, std::string> readers;
  for (const Subtopology& subtopology : topology_.subtopologies) {
    for (const std::string& topic : inputs_of(subtopology)) readers[topic] = subtopology.subtopology_id;
  }
  const auto still_held = [&](const TopicPartition& partition) {
    return readers.contains(partition.topic) &&
           assignment.has_held({readers.at(partition.topic), partition.partition}, committer.generation);
  };
  if (committer.generation < assignment.epoch && std::ranges::all_of(partitions, still_held))
    return ErrorCode::none;
  return committer.transactional ? ErrorCode::illegal_generation : ErrorCode::stale_member_epoch;
}

ErrorCode StreamsGroup::check_fetch(const std::optional<std::string>& member_id, std::int32_t epoch) const {
  if (!member_id && epoch < 0) return ErrorCode::none;
  const auto found = members_.find(member_id.value_or(""));
  if (found == members_.end()) return ErrorCode::unknown_member_id;
  return epoch == found->second.assignment.epoch ? ErrorCode::none : ErrorCode::stale_member_epoch;
}

std::set<std::string> StreamsGroup::subscribed_topics() const {
  std::set<std::string> topics;
  if (empty()) return topics;
  for (const Subtopology& subtopology : topology_.subtopologies) {
    for (const std::string& topic : inputs_of(subtopology)) topics.insert(topic);
  }
  return topics;
}

std::string_view StreamsGroup::state_name() const {
  if (empty()) return "Empty";
  if (configured_.obstacle) return "NotReady";
  if (epoch_.epoch > target_epoch_) return "Assigning";
  const bool arrived = std::ranges::all_of(members_, [&](const auto& entry) {
    return entry.second.assignment.state == MemberState::stable &&
           entry.second.assignment.epoch == target_epoch_;
  });
  return arrived ? "Stable" : "Reconciling";
}

DescribedStreams::Group StreamsGroup::describe(const Step& step) const {
  const ConfiguredTopology configured = configure_topology(topology_, *step.topics);
  std::vector<DescribedStreams::Subtopology> subtopologies;
  subtopologies.reserve(topology_.subtopologies.size());
  for (const Subtopology& each : topology_.subtopologies) {
    subtopologies.push_back({each.subtopology_id, each.source_topics, each.repartition_sink_topics,
                             describe_topics(each.state_changelog_topics, configured),
                             describe_topics(each.repartition_source_topics, configured)});
  }
  DescribedStreams::Group group{.group_id = id_,
                                .group_state = std::string{state_name()},
                                .group_epoch = epoch_.epoch,
                                .assignment_epoch = target_epoch_,
                                .topology = {{topology_.epoch, std::move(subtopologies)}}};
  for (const auto& [id, member] : members_) {
    const StreamsMember& profile = member.profile;
    group.members.push_back({.member_id = id,
                             .member_epoch = member.assignment.epoch,
                             .rack_id = profile.rack_id,
                             .client_id = profile.client_id,
                             .client_host = profile.client_host,
                             .topology_epoch = profile.topology_epoch,
                             .process_id = profile.process_id,
                             .client_tags = describe_pairs(profile.tags),
                             .assignment = describe_tasks(member.assignment.assigned_set()),
                             .target_assignment = describe_tasks(member.target)});
    if (profile.endpoint)
      group.members.back().user_endpoint = {profile.endpoint->host, profile.endpoint->port};
  }
  return group;
}

}  // namespace twinlog::engine
