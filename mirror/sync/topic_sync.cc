#include "mirror/sync/topic_sync.h"

#include "common/base/log.h"
#include "mirror/sync/kept_offsets.h"
#include "mirror/sync/topic_creation.h"
#include "mirror/sync/topic_settings.h"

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
  const FlowSettings& flow = flow_->settings;
  const LoopSigns signs = co_await loop_guard_.look(source);
  Names all;
  std::set<std::string> accepted;
  for (const auto& [name, layout] : source) {
    all.push_back(name);
    if (flow.topics.judge(name) == TopicVerdict::copied) accepted.insert(name);
  }
  for (const std::string& pattern : flow.topics.filter.unmatched(all)) {
    log::trouble(fmt::format("{} pattern {}", flow.name(), pattern),
                 fmt::format("{}: the pattern {} in `topics` matches no topic on {} yet", flow.name(),
                             pattern, flow.source_alias));
  }
  if (signs.one_cluster) {
    log::trouble(flow.name() + " one cluster",
                 fmt::format("{}: {} and {} are two aliases for one cluster, {}", flow.name(),
                             flow.source_alias, flow.target_alias, flow_->source_admin.id()));
  }
  for (const auto& [topic, reason] : find_loops(accepted, signs, flow)) {
    if (flow.topics.is_detoured(topic)) continue;
    log::trouble(flow.name() + reason,
                 fmt::format("{}: leaves out topics such as {}: {}", flow.name(), topic, reason), reason);
    accepted.erase(topic);
  }
  co_return Names{accepted.begin(), accepted.end()};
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
  const auto objection = co_await object_to_keeping_offsets(*flow_);
  if (objection) throw Error("{}", *objection);
  const Names selected = co_await select(source);
  Names remote_names;
  for (const std::string& name : selected) remote_names.push_back(flow_->settings.topics.target_topic(name));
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
    (is_known ? kept : found).emplace(name, std::move(topic));
  }

  const Names unsettled = co_await settle(found);
  for (const std::string& name : unsettled) found.erase(name);
  for (const auto& [name, topic] : found) {
    log::info("{}: copying {} to {}, {} partitions", flow_->settings.name(), name, topic.target,
              topic.partitions);
  }
  topics_ = std::move(kept);
  topics_.merge(found);
  publish();

  complete = complete && too_small.empty() && unsettled.empty();
  if (!is_on_duty()) co_return complete;
  co_await create(missing, source);
  co_await grow(too_small);
  co_return complete;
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
  std::vector<client::NewTopic> topics;
  std::set<std::string> named;
  for (const std::string& name : missing) {
    const client::DescribedConfigs& original = described.at(name);
    const std::string remote = flow_->settings.topics.target_topic(name);
    if (original.outcome.ok() && named.insert(remote).second) {
      topics.push_back({remote, partitions_of(source.at(name)), replicas,
                        settings_to_copy(original.configs, flow_->settings)});
      if (flow_->settings.preserves(name)) topics.back().configs.emplace(records::keeps_offsets_key, "true");
    } else if (!original.outcome.ok() && !retriable(original.outcome.error)) {
      // With other settings, such as no compaction, the copy could lose records by retention.
      trouble(remote,
              fmt::format("cannot create {} without the settings of {}: {}; grant DESCRIBE_CONFIGS on it, or "
                          "create the topic by hand",
                          remote, name, original.outcome.text()));
    }
  }
  const client::Outcomes outcomes = co_await create_topics_as_allowed(flow_->target_admin, topics, "");
  for (const client::NewTopic& topic : topics) {
    const client::Outcome& outcome = outcomes.at(topic.name);
    if (outcome.ok()) {
      created_.insert(topic.name);
    } else if (!retriable(outcome.error)) {
      trouble(topic.name, explain_creation(flow_->target_admin, topic, outcome, "replication.factor"));
    }
  }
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

Task<bool> TopicSync::trim_purged() { co_return true; }

Task<bool> TopicSync::sync_settings() {
  std::map<std::string, MirroredTopic> topics = topics_;
  co_await settle(topics);
  for (const auto& [name, topic] : topics) {
    const auto current = topics_.find(name);
    if (current == topics_.end() || !is_same_pair(current->second, topic)) continue;
    current->second.source_compacted = topic.source_compacted;
    current->second.tombstones_last = topic.tombstones_last;
    current->second.target_stamps_time = topic.target_stamps_time;
  }
  publish();
  co_return true;
}

Task<TopicSync::Names> TopicSync::settle(std::map<std::string, MirroredTopic>& topics) {
  Names names;
  Names remote_names;
  for (const auto& [name, topic] : topics) {
    names.push_back(name);
    remote_names.push_back(topic.target);
  }
  const auto source = co_await client::describe_configs(flow_->source_admin, names);
  const auto target = co_await client::describe_configs(flow_->target_admin, remote_names);

  Names unknown;
  std::set<std::string> planned;  // Of topics that share a copy, the first gives the settings.
  for (auto& entry : topics) {
    MirroredTopic& topic = entry.second;
    const client::DescribedConfigs& original = source.at(topic.source);
    const client::DescribedConfigs& copy = target.at(topic.target);
    if (retriable(original.outcome.error) || retriable(copy.outcome.error)) {
      unknown.push_back(topic.source);
      continue;
    }
    topic.source_compacted = !original.outcome.ok() || is_compacted(original.configs);
    topic.target_stamps_time = stamps_time(copy.configs);
    if (const auto ms = number_in(original.configs, "delete.retention.ms"))
      topic.tombstones_last = Duration{*ms};
    if (flow_->settings.topics.judge(topic.source) == TopicVerdict::promoted) continue;
    const bool preserves = flow_->settings.preserves(topic.source);
    if (copy.outcome.ok() && preserves != copy.configs.contains(std::string{records::keeps_offsets_key})) {
      co_await reserve_topic(flow_->target_admin, topic.target, preserves);
    }
    const bool is_new = created_.erase(topic.target) > 0;
    if (!is_on_duty() || !(is_new || flow_->settings.sync_topic_configs) ||
        !planned.insert(topic.target).second)
      continue;
    if (!original.outcome.ok() || !copy.outcome.ok()) {
      trouble(topic.target,
              fmt::format("cannot sync the settings of {}: {}; grant DESCRIBE_CONFIGS on it and on {}",
                          topic.source, (copy.outcome.ok() ? original : copy).outcome.text(), topic.target));
      continue;
    }
    const SettingsPlan plan = plan_settings(original.configs, copy.configs,
                                            flow_->journal().our_configs(topic.target), flow_->settings);
    co_await apply(topic.target, plan.changes);
    flow_->journal().set_our_configs(topic.target, plan.ours);
  }
  co_return unknown;
}

Task<> TopicSync::apply(const std::string& topic, const client::ConfigChanges& changes) {
  if (changes.empty()) co_return;
  const client::Outcome together = co_await client::alter_configs(flow_->target_admin, topic, changes);
  if (together.ok()) co_return;
  if (retriable(together.error)) throw client::Refusal(together.error, "changing the settings of " + topic);
  for (const auto& change : changes) {
    const client::ConfigChanges one{change};
    const client::Outcome alone = co_await client::alter_configs(flow_->target_admin, topic, one);
    if (!alone.ok()) report_refused_setting(flow_->target_admin, topic, change.first, alone);
  }
}

}  // namespace twinlog::mirror
