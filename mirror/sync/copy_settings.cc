#include "mirror/sync/copy_settings.h"

#include <algorithm>

#include "common/client/offsets.h"
#include "mirror/sync/setting_order.h"

namespace twinlog::mirror {
namespace {

using Descriptions = std::map<std::string, client::DescribedConfigs>;

bool may_be_shared(const FlowContext& flow, const MirroredTopic& topic) {
  return !has_prefixed_name(flow.settings, topic.source, topic.target);
}

bool is_about(const SyncedTopic& synced, const MirroredTopic& topic) {
  return !synced.topic_id.known() || synced.topic_id == topic.target_id;
}

void add_stored(FlowContext& flow, CopySettings& copy) {
  const MirroredTopic& topic = copy.topics.front();
  CopyFacts& facts = copy.facts;
  if (SyncedTopic synced = flow.journal().synced_topic(topic.target); is_about(synced, topic)) {
    facts.synced = std::move(synced);
    facts.released_keys = flow.state().our_configs(topic.target);
  }
  facts.synced.topic_id = topic.target_id;
  if (!may_be_shared(flow, topic)) return;

  const LinkProgress* progress = flow.state().progress({topic.source, 0});
  for (const auto& [alias, other] : flow.neighbours.on_target().flows()) {
    if (!other.failure.empty() && progress != nullptr && progress->position.has_other_writers())
      facts.has_unknown_feeds = true;
    if (!other.store) continue;
    SyncedTopic theirs = other.store->state().synced_topic(topic.target);
    if (!theirs.settings.empty() && is_about(theirs, topic)) facts.other_flows.push_back(std::move(theirs));
  }
  const LinkPosition pair{.source_cluster = flow.source_admin.id(),
                          .source_topic_id = topic.source_id,
                          .target_topic = topic.target,
                          .target_topic_id = topic.target_id};
  facts.is_two_way =
      flow.neighbours.of({topic.source, 0}, progress != nullptr ? progress->position : pair).is_two_way;
}

void add_described(const Descriptions& source, CopySettings& copy) {
  std::vector<client::TopicConfigs> feeds;
  for (MirroredTopic& topic : copy.topics) {
    const client::DescribedConfigs& original = source.at(topic.source);
    if (copy.source_outcome.ok()) copy.source_outcome = original.outcome;
    feeds.push_back(original.configs);
    topic.source_compacted = !original.outcome.ok() || is_compacted(original.configs);
    topic.target_stamps_time = stamps_time(copy.facts.copy);
    if (const auto ms = number_in(original.configs, "delete.retention.ms"))
      topic.tombstones_last = Duration{*ms};
  }
  copy.facts.source = merge_settings(feeds);
}

// A change deletes nothing from a copy that holds nothing, and so need not wait.
Task<> find_empty_copies(FlowContext& flow, CopiesSettings& copies) {
  std::vector<std::string> names;
  for (const auto& [name, copy] : copies) {
    if (copy.plan.holds_a_change()) names.push_back(name);
  }
  if (names.empty()) co_return;
  const client::TopicLayouts layouts = co_await flow.target_admin.describe(names);
  std::vector<TopicPartition> partitions;
  for (const auto& [name, layout] : layouts) {
    copies.at(name).facts.is_empty = !layout.leaders.empty();
    for (const TopicPartition& each : layout.partitions(name)) partitions.push_back(each);
  }
  const auto ends = co_await client::list_offsets(flow.target_admin, partitions, protocol::latest_timestamp);
  for (const auto& [partition, end] : ends) {
    if (end.offset != Offset{0}) copies.at(partition.topic).facts.is_empty = false;
  }
}

}  // namespace

std::string CopySettings::cure() const {
  return fmt::format("grant DESCRIBE_CONFIGS on {} and on {}", topics.front().source, topics.front().target);
}

std::vector<std::vector<MirroredTopic>> in_rounds(std::vector<MirroredTopic> topics) {
  constexpr std::size_t topics_per_round = 500;
  std::ranges::stable_sort(topics, {}, &MirroredTopic::target);
  std::vector<std::vector<MirroredTopic>> rounds;
  for (MirroredTopic& topic : topics) {
    if (rounds.empty() ||
        (rounds.back().size() >= topics_per_round && rounds.back().back().target != topic.target))
      rounds.emplace_back();
    rounds.back().push_back(std::move(topic));
  }
  return rounds;
}

Task<SettingValues> read_target_defaults(FlowContext& flow) {
  const std::vector<std::string> names{flow.store.partition().topic};
  const Descriptions described = co_await client::describe_configs(flow.target_admin, names);
  SettingValues defaults;
  note_defaults(described.at(names.front()).configs, defaults);
  co_return defaults;
}

Task<CopiesSettings> read_copy_settings(FlowContext& flow, std::vector<MirroredTopic> topics,
                                        Contact contact) {
  CopiesSettings copies;
  if (topics.empty()) co_return copies;
  const bool has_source = contact == Contact::both_sites;
  std::vector<std::string> names;
  std::vector<std::string> remote_names;
  bool are_shared = false;
  for (MirroredTopic& topic : topics) {
    are_shared = are_shared || may_be_shared(flow, topic);
    if (has_source) names.push_back(topic.source);
    if (!copies.contains(topic.target)) remote_names.push_back(topic.target);
    copies[topic.target].topics.push_back(topic);
  }
  if (are_shared) co_await flow.neighbours.read_target();
  if (are_shared && has_source) co_await flow.neighbours.read_source();
  SettingValues defaults = co_await read_target_defaults(flow);
  const Descriptions source = co_await client::describe_configs(flow.source_admin, names);
  Descriptions target = co_await client::describe_configs(flow.target_admin, remote_names);
  for (const auto& [name, described] : target) note_defaults(described.configs, defaults);

  const Timestamp now = wall_now();
  for (auto& [name, copy] : copies) {
    copy.copy_outcome = target.at(name).outcome;
    copy.facts.copy = std::move(target.at(name).configs);
    add_stored(flow, copy);
    if (has_source) add_described(source, copy);
    if (!has_source) copy.facts.source = last_source_settings(copy.facts.synced);
    if (copy.is_known()) copy.plan = plan_settings(copy.facts, defaults, flow.settings, now);
  }
  co_await find_empty_copies(flow, copies);
  for (auto& [name, copy] : copies) {
    if (copy.facts.is_empty) copy.plan = plan_settings(copy.facts, defaults, flow.settings, now);
  }
  co_return copies;
}

}  // namespace twinlog::mirror
