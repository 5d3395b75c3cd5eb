#include "mirror/sync/state_cleanup.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/sync/jobs.h"
#include "mirror/sync/key_removal.h"

namespace twinlog::mirror {

StateCleanup::Topics StateCleanup::stored_topics() const {
  const State& state = flow_->state();
  const TopicPolicy& policy = flow_->topics;
  Topics topics;
  for (const TopicPartition& source : state.links()) {
    if (!topics.contains(source.topic)) topics[source.topic] = state.progress(source)->position.target_topic;
  }
  const auto add = [&](const std::string& topic) {
    if (!topic.empty() && !topics.contains(topic)) topics[topic] = policy.target_topic(topic);
  };
  for (const auto& [source, end] : state.reports().source_ends) add(source.topic);
  for (const auto& [source, stall] : state.commands().stalls) add(source.topic);
  for (const auto& [topic, start] : state.reports().first_start) add(topic);
  // A failback needs all that a promoted topic has.
  std::erase_if(topics, [&](const auto& topic) {
    return policy.promotion(topic.first).stage != Promotion::Stage::lifted ||
           links_->is_wanted({topic.first, 0});
  });
  return topics;
}

StateCleanup::Names StateCleanup::stored_groups() const {
  Names groups;
  for (const auto& [name, commit] : flow_->state().our_commits()) groups.insert(groups.end(), name.group);
  for (const auto& [name, offset] : flow_->state().reports().group_offsets) groups.insert(name.group);
  for (const auto& [group, are_stale] : flow_->state().reports().stale_epochs) groups.insert(group);
  for (const GroupPartition& name : groups_->checkpointed_partitions()) groups.insert(name.group);
  for (const auto& [group, configs] : flow_->state().standby().share_groups) groups.insert(group);
  return groups;
}

Task<StateCleanup::Topics> StateCleanup::find_absent_topics() {
  Topics topics = stored_topics();
  for (const bool on_target : {false, true}) {
    if (topics.empty()) break;
    std::vector<std::string> names;
    for (const auto& [source, target] : topics) names.push_back(on_target ? target : source);
    client::Cluster& site = on_target ? flow_->target_admin : flow_->source_admin;
    const client::TopicLayouts layouts = co_await site.describe(names);
    std::erase_if(topics, [&](const auto& topic) {
      return layouts.at(on_target ? topic.second : topic.first).error !=
             protocol::ErrorCode::unknown_topic_or_partition;
    });
  }
  co_return topics;
}

Task<StateCleanup::Names> StateCleanup::find_absent_groups() {
  constexpr std::size_t groups_asked_at_once = 16;
  Names groups = stored_groups();
  for (client::Cluster* site : {&flow_->source_admin, &flow_->target_groups}) {
    if (groups.empty()) break;
    const client::GroupList list = co_await client::list_groups_with_offsets(*site);
    if (list.failure) co_return Names{};
    std::erase_if(groups, [&](const std::string& group) { return list.groups.contains(group); });
  }
  const std::vector<std::string> unlisted{groups.begin(), groups.end()};
  const auto ask = [&](std::size_t index) -> Task<> {
    try {
      const client::CommittedOffsets here =
          co_await client::fetch_committed_offsets(flow_->source_admin, unlisted[index]);
      const client::CommittedOffsets there =
          co_await client::fetch_committed_offsets(flow_->target_groups, unlisted[index]);
      if (here.empty() && there.empty()) co_return;
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::kafka)) throw;
      if (failure.code() == protocol::ErrorCode::group_id_not_found) co_return;
    }
    groups.erase(unlisted[index]);
  };
  co_await io::for_each_index(unlisted.size(), groups_asked_at_once, ask);
  co_return groups;
}

Task<bool> StateCleanup::run() {
  constexpr Duration between_rounds{1000};
  if (steady_now() - last_round_ < between_rounds) co_return true;
  last_round_ = steady_now();
  const Topics topics_before = std::exchange(absent_topics_, {});
  const Names groups_before = std::exchange(absent_groups_, {});
  Topics topics = co_await find_absent_topics();
  Names groups = co_await find_absent_groups();
  // Another cluster at the source's address lacks everything.
  if (flow_->source_admin.id() != flow_->state().source_cluster()) co_return true;
  absent_topics_ = topics;
  absent_groups_ = groups;
  std::erase_if(topics, [&](const auto& topic) { return !topics_before.contains(topic.first); });
  std::erase_if(groups, [&](const std::string& group) { return !groups_before.contains(group); });
  if (!topics.empty() || !groups.empty()) co_await remove(topics, groups);
  co_return true;
}

// The state goes last, so that after a failure the next round finds all of it again.
Task<> StateCleanup::remove(const Topics& topics, const Names& groups) {
  const State& state = flow_->state();
  Names targets;
  for (const auto& [source, target] : topics) targets.insert(target);
  const auto is_gone = [&](const GroupPartition& name) {
    return groups.contains(name.group) || targets.contains(name.partition.topic);
  };
  std::set<TopicPartition> sources = state.links();
  for (const auto& [source, end] : state.reports().source_ends) sources.insert(source);
  for (const auto& [source, stall] : state.commands().stalls) sources.insert(source);
  std::erase_if(sources, [&](const TopicPartition& source) { return !topics.contains(source.topic); });
  const std::vector<TopicPartition> links{sources.begin(), sources.end()};
  co_await groups_->remove_checkpoints(is_gone);
  co_await remove_from_mm2_topics(links);
  if (!links_->lease().is_leader(steady_now())) co_return;

  Journal& journal = flow_->journal();
  for (const auto& [name, commit] : state.our_commits()) {
    if (is_gone(name)) journal.erase_our_commit(name);
  }
  for (const auto& [name, offset] : state.reports().group_offsets) {
    if (groups.contains(name.group) || topics.contains(name.partition.topic))
      journal.note(state_record::group_offset(name, std::nullopt));
  }
  for (const auto& [group, are_stale] : state.reports().stale_epochs) {
    if (groups.contains(group)) journal.note(state_record::stale_epochs(group, std::nullopt));
  }
  for (const auto& [group, configs] : state.standby().share_groups) {
    if (groups.contains(group)) journal.note(state_record::share_group(group, std::nullopt));
  }
  for (const std::string& topic : state.synced_topics()) {
    if (targets.contains(topic)) journal.erase_synced_topic(topic);
  }
  for (const auto& [source, target] : topics) {
    if (state.reports().first_start.contains(source))
      journal.note(state_record::first_start(source, std::nullopt));
    for (client::Message& message : state_record::forget_topic(state.switches(), source, target))
      journal.note(std::move(message));
  }
  co_await flow_->store.store_notes();
  for (const TopicPartition& source : links) {
    if (!links_->is_wanted(source)) journal.erase_link(source);
  }
  co_await flow_->store.store_notes();
  co_await flow_->store.follow();
  log::info("{}: removed what was stored for {} topics and {} groups that are gone from both sites",
            flow_->settings.name(), topics.size(), groups.size());
}

Task<> StateCleanup::remove_from_mm2_topics(const std::vector<TopicPartition>& links) {
  if (links.empty()) co_return;
  std::map<TopicPartition, Mm2Offsets::Position> tombstones;
  for (const TopicPartition& source : links) tombstones[source] = {};
  co_await flow_->mm2_offsets.write(tombstones);
  if (!flow_->settings.emits_offset_syncs) co_return;
  // Those of earlier rounds too, which may have been too few to be worth it.
  const IsObsolete is_of_no_link = [&](const records::Record& record) {
    const auto sync = mm2::read_offset_sync(record);
    return sync && (tombstones.contains(sync->partition) ||
                    (flow_->state().progress(sync->partition) == nullptr &&
                     !links_->is_wanted(sync->partition) && flow_->topics.covers(sync->partition.topic)));
  };
  co_await try_once(
      flow_->settings.name() + ": cannot remove old offset syncs",
      as_job(remove_keys(flow_->offset_syncs_site(), flow_->offset_syncs_partition(), is_of_no_link)));
}

}  // namespace twinlog::mirror
