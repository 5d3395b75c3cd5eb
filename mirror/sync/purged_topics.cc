#include "mirror/sync/purged_topics.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/groups.h"
#include "common/client/offsets.h"

namespace twinlog::mirror {
namespace {

// A link finds another writer by itself, so a reading of the other flows need not be fresh.
constexpr Duration neighbours_age{60'000};

}  // namespace

std::vector<std::string> streams_applications_of(const std::string& topic,
                                                 const std::set<std::string>& groups,
                                                 std::string_view suffix) {
  std::vector<std::string> applications;
  if (!topic.ends_with(suffix)) return applications;
  const std::size_t stem = topic.size() - suffix.size();
  for (std::size_t dash = topic.find('-'); dash + 1 < stem; dash = topic.find('-', dash + 1)) {
    if (groups.contains(topic.substr(0, dash))) applications.push_back(topic.substr(0, dash));
  }
  return applications;
}

std::optional<TargetOffset> trim_point(const LinkProgress& progress, SourceOffset source_start,
                                       SourceOffset committed) {
  const SourceOffset purged = std::min(source_start, committed);
  const LinkPosition& position = progress.position;
  if (position.has_other_writers() || !position.checked.known() || purged <= SourceOffset{0})
    return std::nullopt;
  return std::min(progress.translate(purged).offset, position.checked);
}

Task<> PurgedTopics::find(const std::vector<std::string>& topics) {
  std::map<std::string, std::vector<std::string>> found;
  std::vector<std::string> unknown;
  for (const std::string& topic : topics) {
    if (const auto* known = find_in(applications_, topic)) {
      found[topic] = *known;
    } else if (topic.ends_with(repartition_suffix)) {
      unknown.push_back(topic);
    }
  }
  if (!unknown.empty()) {
    const client::GroupList list = co_await client::list_consumer_groups(flow_->source_admin);
    for (const std::string& topic : unknown) {
      std::vector<std::string> applications = streams_applications_of(topic, list.groups);
      if (!applications.empty()) found[topic] = std::move(applications);
    }
  }
  applications_ = std::move(found);
}

Task<PurgedTopics::Offsets> PurgedTopics::read_committed(const std::vector<MirroredTopic>& topics) {
  std::map<std::string, std::set<std::string>> topics_of;  // By group.
  for (const MirroredTopic& topic : topics) {
    if (!contains(topic.source)) continue;
    for (const std::string& group : applications_.at(topic.source)) topics_of[group].insert(topic.source);
  }
  Offsets committed;
  for (const auto& entry : topics_of) {
    const client::CommittedOffsets committed_offsets =
        co_await client::fetch_committed_offsets(flow_->source_admin, entry.first);
    for (const auto& [partition, committed_offset] : committed_offsets) {
      if (!entry.second.contains(partition.topic)) continue;
      const SourceOffset offset{committed_offset.offset.value};
      SourceOffset& least = committed.try_emplace(partition, offset).first->second;
      least = std::min(least, offset);
    }
  }
  co_return committed;
}

Task<std::map<TopicPartition, TargetOffset>> PurgedTopics::plan_trims(
    const std::vector<MirroredTopic>& topics) {
  const Offsets committed = co_await read_committed(topics);
  std::vector<TopicPartition> partitions;
  for (const auto& entry : committed) partitions.push_back(entry.first);
  const auto starts =
      co_await client::list_offsets(flow_->source_admin, partitions, protocol::earliest_timestamp);
  // Asked for last, so that a topic that was recreated or promoted meanwhile is passed over.
  std::vector<std::string> names;
  std::vector<std::string> remote_names;
  for (const MirroredTopic& topic : topics) {
    names.push_back(topic.source);
    remote_names.push_back(topic.target);
  }
  const client::TopicLayouts source = co_await flow_->source_admin.describe(names);
  const client::TopicLayouts target = co_await flow_->target_admin.describe(remote_names);
  co_await flow_->neighbours.read_target(steady_now() - neighbours_age);
  co_await flow_->store.follow();

  std::map<TopicPartition, TargetOffset> trims;
  const TopicPolicy& policy = flow_->topics;
  for (const auto& [partition, start] : starts) {
    const LinkProgress* progress = flow_->state().current_progress(partition);
    if (progress == nullptr || policy.is_on_hold(partition.topic) || policy.is_overridden(partition.topic))
      continue;
    const LinkPosition& position = progress->position;
    const client::TopicLayout* copy = find_in(target, position.target_topic);
    if (copy == nullptr || copy->id != position.target_topic_id ||
        source.at(partition.topic).id != position.source_topic_id)
      continue;
    if (flow_->neighbours.of(partition, position).has_other_writers()) continue;
    if (const auto point = trim_point(*progress, SourceOffset{start.offset.value}, committed.at(partition)))
      trims[{position.target_topic, partition.partition}] = *point;
  }
  co_return trims;
}

Task<> PurgedTopics::trim(std::vector<MirroredTopic> topics) {
  if (topics.empty()) co_return;
  const std::map<TopicPartition, TargetOffset> trims = co_await plan_trims(topics);
  std::vector<TopicPartition> partitions;
  for (const auto& entry : trims) partitions.push_back(entry.first);
  const auto starts =
      co_await client::list_offsets(flow_->target_admin, partitions, protocol::earliest_timestamp);
  std::map<TopicPartition, Offset> before;
  for (const auto& [partition, start] : starts) {
    const Offset point = on_wire(trims.at(partition));
    if (start.offset.known() && start.offset < point) before[partition] = point;
  }
  // There is no need to wait for the followers.
  const auto deleted = co_await client::delete_records(flow_->target_admin, before, Duration::zero());
  const std::string flow = flow_->settings.name();
  for (const auto& [partition, result] : deleted) {
    const std::string subject = fmt::format("{} trimming {}", flow, partition.topic);
    if (!result.failure) log::resolved(subject, fmt::format("{}: trims {} again", flow, partition.topic));
    if (!result.failure || client::is_retriable(*result.failure)) continue;
    if (!result.failure->is(ErrorKind::kafka)) throw_if_failed(result.failure);
    const protocol::ErrorCode error = result.failure->code();
    log::trouble(subject,
                 fmt::format("{}: cannot trim {} as its source is purged, so it grows without limit: {}; {}",
                             flow, partition.topic, name(error),
                             error == protocol::ErrorCode::topic_authorization_failed
                                 ? "grant DELETE on it"
                                 : "give it cleanup.policy=delete and a retention.ms of its own"));
  }
}

}  // namespace twinlog::mirror
