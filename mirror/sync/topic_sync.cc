#include "mirror/sync/topic_sync.h"

#include "common/base/log.h"
#include "mirror/sync/loop_guard.h"
#include "mirror/sync/preserved_offsets.h"
#include "mirror/sync/setting_order.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

std::int32_t partitions_of(const client::TopicLayout& layout) {
  return static_cast<std::int32_t>(layout.leaders.size());
}

bool is_same_pair(const MirroredTopic& left, const MirroredTopic& right) {
  return left.source_id == right.source_id && left.target_id == right.target_id;
}

}  // namespace

void TopicSync::trouble(const std::string& topic, const std::string& text) const {
  log::trouble(fmt::format("{} topic {}", flow_->settings.name(), topic),
               fmt::format("{}: {}", flow_->settings.name(), text));
}

Task<TopicSync::Names> TopicSync::select(const client::TopicLayouts& source) {
  co_await learn_origins(*flow_, source);
  Names all;
  Names accepted;
  for (const auto& [name, layout] : source) {
    all.push_back(name);
    if (flow_->topics.judge(name) == TopicVerdict::copied) accepted.push_back(name);
  }
  warn_of_names(all);
  co_return accepted;
}

void TopicSync::warn_of_names(const Names& all) const {
  const FlowSettings& flow = flow_->settings;
  for (const std::string& pattern : flow.topics.filter.unmatched(all)) {
    log::trouble(fmt::format("{} pattern {}", flow.name(), pattern),
                 fmt::format("{}: the pattern {} in `topics` matches no topic on {} yet", flow.name(),
                             pattern, flow.source_alias));
  }
  if (flow_->topics.evidence.is_one_cluster) {
    log::trouble(flow.name() + " one cluster",
                 fmt::format("{}: {} and {} are two aliases for one cluster, {}", flow.name(),
                             flow.source_alias, flow.target_alias, flow_->source_admin.id()));
  }
  for (const std::string& topic : all) {
    if (!flow_->topics.is_left_out_unexpectedly(topic)) continue;
    const std::string reason = flow_->topics.why_left_out(topic);
    log::trouble(flow.name() + reason,
                 fmt::format("{}: leaves out topics such as {}: {}", flow.name(), topic, reason), reason);
  }
}

Task<> TopicSync::check_origin() {
  const std::string now = flow_->source_admin.id();
  const std::string before = flow_->state().source_cluster();
  if (before == now) co_return;
  if (before.empty()) {
    // Stored before any topic is created, so that a mirror the other way can tell where our topics came from.
    flow_->journal().set_source_cluster(now);
    co_await flow_->store.store_notes();
    co_return;
  }
  topics_.clear();
  publish();
  throw Error(
      "the flow is stalled, because the source's cluster id is {}, and was {} when it last ran; check "
      "{}.bootstrap.servers, or accept the new cluster with `twinlog reset`",
      now, before, flow_->settings.source_alias);
}

Task<bool> TopicSync::refresh() {
  const client::TopicLayouts source = co_await flow_->source_admin.describe_all();
  co_await check_origin();
  const auto objection = co_await why_offsets_cannot_be_preserved(*flow_);
  if (objection) throw Error("{}", *objection);
  const Names selected = co_await select(source);
  co_await purged_.find(selected);
  Names remote_names;
  for (const std::string& name : selected) remote_names.push_back(flow_->topics.target_topic(name));
  const client::TopicLayouts target = co_await flow_->target_admin.describe(remote_names);

  std::map<std::string, MirroredTopic> kept;
  std::map<std::string, MirroredTopic> found;
  std::map<std::string, std::int32_t> too_small;
  Names missing;
  bool complete = true;
  for (std::size_t index = 0; index < selected.size(); ++index) {
    const std::string& name = selected[index];
    const client::TopicLayout& original = source.at(name);
    const client::TopicLayout& copy = target.at(remote_names[index]);
    const auto known = topics_.find(name);
    if (original.error != ErrorCode::none || copy.error != ErrorCode::none) {
      complete = false;
      if (known != topics_.end()) kept.insert(*known);
      if (original.error == ErrorCode::none && copy.error != ErrorCode::leader_not_available)
        missing.push_back(name);
      continue;
    }
    if (partitions_of(copy) < partitions_of(original)) {
      too_small[remote_names[index]] = std::max(too_small[remote_names[index]], partitions_of(original));
    }
    MirroredTopic topic{name, remote_names[index], 0, original.id, copy.id};
    const bool is_known = known != topics_.end() && is_same_pair(known->second, topic);
    if (is_known) topic = known->second;
    topic.partitions = std::min(partitions_of(original), partitions_of(copy));
    topic.is_purged = purged_.contains(name);
    (is_known ? kept : found).emplace(name, std::move(topic));
  }

  topics_ = std::move(kept);
  const bool are_admitted = co_await admit(std::move(found));
  publish();
  has_listed_ = true;

  complete = complete && too_small.empty() && are_admitted;
  if (!is_leader()) co_return complete;
  co_await create(missing, source);
  co_await grow(too_small);
  co_return complete;
}

Task<bool> TopicSync::admit(std::map<std::string, MirroredTopic> found) {
  std::set<std::string> copies;
  std::vector<MirroredTopic> due;
  for (const auto& [name, topic] : found) {
    copies.insert(topic.target);
    due.push_back(topic);
  }
  for (const auto& [name, topic] : topics_) {
    if (copies.contains(topic.target) || settings_.is_due(topic.target)) due.push_back(topic);
  }
  const std::vector<MirroredTopic> synced = co_await settings_.sync(due);
  for (const MirroredTopic& topic : synced) {
    if (found.erase(topic.source) == 0) continue;
    topics_[topic.source] = topic;
    log::info("{}: copying {} to {}, {} partition(s)", flow_->settings.name(), topic.source, topic.target,
              topic.partitions);
  }
  update(synced);
  co_return found.empty();
}

void TopicSync::update(const std::vector<MirroredTopic>& topics) {
  for (const MirroredTopic& topic : topics) {
    const auto current = topics_.find(topic.source);
    if (current == topics_.end() || !is_same_pair(current->second, topic)) continue;
    current->second.source_compacted = topic.source_compacted;
    current->second.tombstones_last = topic.tombstones_last;
    current->second.target_stamps_time = topic.target_stamps_time;
  }
}

void TopicSync::publish() {
  std::vector<MirroredTopic> topics;
  topics.reserve(topics_.size());
  for (const auto& [name, topic] : topics_) topics.push_back(topic);
  links_->set_topics(topics);
}

Task<> TopicSync::create(const Names& missing, const client::TopicLayouts& source) {
  if (missing.empty()) co_return;
  const std::int16_t replicas = co_await replicas_on(flow_->target_admin, flow_->settings.topic_replicas);
  const auto described = co_await client::describe_configs(flow_->source_admin, missing);
  const SettingValues defaults = co_await read_target_defaults(*flow_);
  std::map<std::string, client::NewTopic> wanted;
  std::map<std::string, std::vector<client::TopicConfigs>> feeds;
  for (const std::string& name : missing) {
    const client::DescribedConfigs& original = described.at(name);
    const std::string remote = flow_->topics.target_topic(name);
    if (original.outcome.ok()) {
      feeds[remote].push_back(original.configs);
      client::NewTopic& topic =
          wanted.try_emplace(remote, client::NewTopic{remote, 0, replicas}).first->second;
      topic.partitions = std::max(topic.partitions, partitions_of(source.at(name)));
      if (flow_->preserves(name)) topic.configs.emplace(records::keeps_offsets_key, "true");
    } else if (!retriable(original.outcome.error)) {
      // With other settings, such as no compaction, the copy could lose records by retention.
      trouble(remote,
              fmt::format("cannot create {} without the settings of {}: {}; grant DESCRIBE_CONFIGS on it, or "
                          "create the topic by hand",
                          remote, name, original.outcome.text()));
    }
  }
  std::vector<client::NewTopic> topics;
  for (auto& [remote, topic] : wanted) {
    topic.configs.merge(settings_for_new_copy(merge_settings(feeds.at(remote)), defaults, flow_->settings));
    topics.push_back(std::move(topic));
  }
  const client::Outcomes outcomes = co_await create_new_topics(flow_->target_admin, topics, "");
  for (const client::NewTopic& topic : topics) {
    const client::ApiError& outcome = outcomes.at(topic.name);
    if (outcome.ok()) {
      flow_->journal().set_synced_topic(topic.name, {.is_created = true});
    } else if (outcome.error != ErrorCode::topic_already_exists && !retriable(outcome.error)) {
      trouble(topic.name, explain_creation(flow_->target_admin, topic, outcome, "replication.factor"));
    }
  }
  co_await flow_->store.store_notes();
}

Task<> TopicSync::grow(const std::map<std::string, std::int32_t>& partitions) {
  const client::Outcomes outcomes = co_await client::grow_topics(flow_->target_admin, partitions);
  for (const auto& [name, outcome] : outcomes) {
    // The partitions are "invalid" when they are there already, and the description was behind.
    if (outcome.ok() || outcome.error == ErrorCode::invalid_partitions || retriable(outcome.error)) continue;
    trouble(name, fmt::format("cannot add partitions to {}, so the source's new ones wait: {}", name,
                              outcome.text()));
  }
}

Task<bool> TopicSync::trim_purged() {
  std::map<std::string, int> feeds;
  std::vector<MirroredTopic> purged;
  for (const auto& [name, topic] : topics_) {
    if (topic.is_purged) purged.push_back(topic);
  }
  if (purged.empty() || !is_leader()) co_return true;
  for (const auto& [name, topic] : topics_) ++feeds[topic.target];
  std::erase_if(purged, [&](const MirroredTopic& topic) { return feeds.at(topic.target) > 1; });
  co_await purged_.trim(purged);
  co_return true;
}

Task<bool> TopicSync::sync_settings() {
  std::vector<MirroredTopic> topics;
  topics.reserve(topics_.size());
  for (const auto& [name, topic] : topics_) topics.push_back(topic);
  const std::vector<MirroredTopic> synced = co_await settings_.sync(topics);
  update(synced);
  publish();
  co_return true;
}

}  // namespace twinlog::mirror
