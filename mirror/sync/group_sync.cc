#include "mirror/sync/group_sync.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/share_groups.h"
#include "common/io/loop.h"
#include "mirror/link/partition_offsets.h"
#include "mirror/sync/group_rules.h"
#include "mirror/sync/key_removal.h"
#include "mirror/sync/local_checkpoints.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

constexpr std::size_t groups_at_once = 64;
constexpr Duration time_for_links_to_start{10'000};

// A broker that has restarted since the look may have been restored, and hold other records at these offsets.
Task<std::map<TopicPartition, ErrorCode>> commit_as_of(Instant looked, client::Cluster& site,
                                                       const std::string& group,
                                                       const client::CommittedOffsets& offsets) {
  const BrokerId coordinator = co_await site.coordinator_of(group);
  co_await site.broker(coordinator);
  if (site.reconnected_at(coordinator) > looked)
    throw Error(ErrorKind::retriable, "{} closed a connection while they were translated", site.alias());
  co_return co_await client::commit_offsets(site, group, offsets);
}

}  // namespace

GroupSync::GroupSync(FlowContext& flow, const Lease& lease)
    : flow_(&flow),
      lease_(&lease),
      source_offsets_(flow.source_admin),
      target_offsets_(flow.target_groups),
      checkpoints_topic_(flow.target_admin, {flow.settings.topics.naming.checkpoints_topic()},
                         flow.settings.checkpoints_replicas, "checkpoints.topic.replication.factor") {}

void GroupSync::become_leader() {
  leader_since_ = steady_now();
  checkpoints_.reset();
}

bool GroupSync::is_round_final(const CurrentProgress& all_progress) const {
  return groups_ && (steady_now() - leader_since_ > time_for_links_to_start || all_progress.are_complete());
}

Task<bool> GroupSync::refresh_groups() {
  if (!flow_->settings.emit_checkpoints && !flow_->settings.sync_group_offsets) co_return true;
  client::GroupList list = co_await client::list_groups_with_offsets(flow_->source_admin);
  if (list.failure && groups_) list.groups.merge(*groups_);
  if (list.failure) list.share_groups.merge(share_groups_);
  std::erase_if(list.groups, [this](const std::string& group) { return !follows(group); });
  std::erase_if(list.share_groups, [this](const std::string& group) { return !follows(group); });
  for (const auto& [group, state] : list.states) {
    if (list.groups.contains(group) && !state.empty() && state != "Empty" && state != "Dead")
      last_active_[group] = steady_now();
  }
  share_groups_ = std::move(list.share_groups);
  groups_ = std::move(list.groups);
  throw_if_failed(list.failure);
  co_await note_share_groups();
  co_return true;
}

Task<> GroupSync::note_share_groups() {
  const GroupStep step = [this](const std::string& group) -> Task<> {
    const GroupConfigs configs = co_await client::describe_group_configs(flow_->source_admin, group);
    const GroupConfigs* stored = find_in(flow_->state().standby().share_groups, group);
    if (stored == nullptr || *stored != configs)
      flow_->journal().note(state_record::share_group(group, configs));
  };
  for (const auto& [group, configs] : flow_->state().standby().share_groups) {
    if (groups_->contains(group) && !share_groups_.contains(group))
      flow_->journal().note(state_record::share_group(group, std::nullopt));
  }
  co_await for_each_group(share_groups_, step);
}

bool GroupSync::follows(const std::string& group) const {
  return flow_->settings.groups.accepts(group) && !group.starts_with(drill_group_prefix);
}

Task<> GroupSync::for_each_group(std::optional<std::set<std::string>> groups, GroupStep step) {
  std::vector<std::string> names;
  if (groups) names.assign(groups->begin(), groups->end());
  const auto take_turn = [&](std::size_t index) { return step(names[index]); };
  co_await io::for_each_index(names.size(), groups_at_once, take_turn);
}

Task<> GroupSync::load_checkpoints() {
  std::map<GroupPartition, mm2::Checkpoint> loaded;
  const std::function<void(const records::Record&)> visit = [&loaded](const records::Record& record) {
    if (const auto checkpoint = mm2::read_checkpoint(record)) {
      loaded[{checkpoint->group, checkpoint->partition}] = *checkpoint;
    } else if (const auto name = mm2::read_checkpoint_key(record)) {
      loaded.erase(*name);
    }
  };
  try {
    co_await client::read_to_end(flow_->target_admin, checkpoints_topic_.first_partition(), Offset{}, visit);
  } catch (const Error& failure) {
    // Without READ on the topic, each is only written once more.
    if (failure.code() != ErrorCode::topic_authorization_failed) throw;
  }
  checkpoints_ = std::move(loaded);
}

std::vector<GroupPartition> GroupSync::checkpointed_partitions() const {
  std::vector<GroupPartition> names;
  if (!checkpoints_) return names;
  for (const auto& [name, checkpoint] : *checkpoints_) names.push_back(name);
  return names;
}

Task<> GroupSync::remove_checkpoints(std::function<bool(const GroupPartition&)> is_gone) {
  const auto lock = co_await writing_checkpoints_.lock();
  if (!checkpoints_ && flow_->settings.emit_checkpoints) co_await load_checkpoints();
  std::vector<client::Message> messages;
  for (const GroupPartition& name : checkpointed_partitions()) {
    if (is_gone(name)) messages.push_back(mm2::no_checkpoint(name));
  }
  if (messages.empty()) co_return;
  co_await checkpoints_topic_.append(messages);
  if (checkpoints_) std::erase_if(*checkpoints_, [&](const auto& entry) { return is_gone(entry.first); });
  const IsObsolete is_empty = [](const records::Record& record) { return record.value.value_or("").empty(); };
  co_await remove_keys(flow_->target_admin, checkpoints_topic_.first_partition(), is_empty);
  checkpoints_.reset();  // Those that were written again have lost their headers.
}

void GroupSync::share_offsets(const std::string& group, const client::CommittedOffsets& committed,
                              const CurrentProgress& all_progress) {
  const auto& stored = flow_->state().reports().group_offsets;
  for (auto entry = stored.lower_bound({group, {}}); entry != stored.end() && entry->first.group == group;
       ++entry) {
    const TopicPartition& source = entry->first.partition;
    if (all_progress.find(source) != nullptr &&
        !(committed.contains(source) && all_progress.translator().is_shared(source)))
      flow_->journal().note(state_record::group_offset(entry->first, std::nullopt));
  }
  for (const auto& [source, committed_offset] : committed) {
    if (!all_progress.translator().is_shared(source) || all_progress.find(source) == nullptr) continue;
    const GroupOffset now{SourceOffset{committed_offset.offset.value},
                          trusted_epoch(flow_->state(), group, committed_offset)};
    const GroupOffset* known = find_in(stored, {group, source});
    if (known == nullptr || *known != now)
      flow_->journal().note(state_record::group_offset({group, source}, now));
  }
}

client::CommittedOffsets GroupSync::validate(const std::string& group,
                                             const client::CommittedOffsets& fetched,
                                             const CurrentProgress& all_progress) {
  client::CommittedOffsets validated =
      validate_offsets(flow_->state(), group, fetched,
                       [&all_progress](const TopicPartition& source) { return all_progress.find(source); });
  if (stale_epochs_.see(group, fetched, validated))
    flow_->journal().note(state_record::stale_epochs(group, true));
  return validated;
}

Task<bool> GroupSync::emit_checkpoints() {
  const bool is_final = co_await write_checkpoints(groups_);
  if (checkpoints_) checkpointed_ = steady_now();
  co_return is_final;
}

Task<bool> GroupSync::emit_active_checkpoints() {
  constexpr Duration lately{60'000};
  std::erase_if(last_active_, [&](const auto& entry) { return steady_now() > entry.second + lately; });
  std::set<std::string> groups;
  for (const auto& [group, time] : last_active_) {
    if (groups_ && groups_->contains(group)) groups.insert(group);
  }
  if (!groups.empty()) co_await write_checkpoints(std::move(groups));
  co_return true;
}

Task<bool> GroupSync::write_checkpoints(std::optional<std::set<std::string>> groups) {
  const auto lock = co_await writing_checkpoints_.lock();
  try {
    co_await checkpoints_topic_.ensure();
    if (!checkpoints_) co_await load_checkpoints();
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::kafka)) throw;
    checkpoints_topic_.doubt();
    throw;
  }
  co_await read_local_copies(*flow_);
  const CurrentProgress all_progress = co_await CurrentProgress::look(*flow_);
  const bool is_final = is_round_final(all_progress);
  std::vector<mm2::Checkpoint> fresh;
  const GroupStep step = [&](const std::string& group) {
    return gather_checkpoints(group, all_progress, fresh);
  };
  const std::optional<Error> failure = co_await io::error_of(for_each_group(std::move(groups), step));

  if (!fresh.empty()) co_await flow_->store.store_notes();
  if (!checkpoints_ || !lease_->is_leader(steady_now())) co_return false;
  std::vector<client::Message> messages;
  messages.reserve(fresh.size());
  for (const mm2::Checkpoint& checkpoint : fresh) messages.push_back(mm2::to_message(checkpoint));
  // After a failure the topic may hold any of them, or be gone, so it is read again.
  auto written =
      std::exchange(checkpoints_, std::nullopt).value_or(std::map<GroupPartition, mm2::Checkpoint>{});
  const Timestamp made = wall_now();
  co_await checkpoints_topic_.append(messages);
  const Timestamp now = wall_now();
  if (!messages.empty()) checkpoint_latency_.add({now - made, now - made}, std::ssize(messages), now);
  for (const mm2::Checkpoint& checkpoint : fresh) {
    const bool is_new = written.insert_or_assign({checkpoint.group, checkpoint.partition}, checkpoint).second;
    if (!is_new) last_active_[checkpoint.group] = steady_now();
  }
  checkpoints_ = std::move(written);
  throw_if_failed(failure);
  co_return is_final;
}

Task<> GroupSync::gather_checkpoints(const std::string& group, const CurrentProgress& all_progress,
                                     std::vector<mm2::Checkpoint>& fresh) {
  const bool is_share_group = share_groups_.contains(group);
  // A failover would otherwise take its checkpoints for a consumer group's.
  if (is_share_group && !flow_->state().standby().share_groups.contains(group)) co_return;
  Task<client::CommittedOffsets> fetch =
      is_share_group ? client::fetch_start_offsets(flow_->source_admin, group) : source_offsets_.fetch(group);
  const client::CommittedOffsets fetched = co_await std::move(fetch);
  share_offsets(group, fetched, all_progress);
  const client::CommittedOffsets committed = validate(group, fetched, all_progress);
  std::set<TopicPartition> shared_targets;  // Of the links into one, the first gives the checkpoint.
  for (const auto& [source, committed_offset] : fetched) {
    const LinkProgress* progress = all_progress.find(source);
    if (!checkpoints_) continue;
    if (progress == nullptr) {
      const auto local = checkpoint_in_local_topic(*flow_, group, source, committed_offset);
      const mm2::Checkpoint* written = local ? find_in(*checkpoints_, {group, local->partition}) : nullptr;
      if (local && (written == nullptr || *written != *local)) fresh.push_back(*local);
      continue;
    }
    const TopicPartition target{progress->position.target_topic, source.partition};
    const auto last = checkpoints_->find({group, target});
    mm2::Checkpoint wanted{
        group, target, SourceOffset{committed_offset.offset.value}, {}, committed_offset.metadata};
    const mm2::Checkpoint* written = last == checkpoints_->end() ? nullptr : &last->second;
    if (all_progress.translator().is_shared(source)) {
      wanted.downstream = all_progress.translator().translate(group, source, *progress, committed).offset;
      wanted.restarts = mm2::restarts_of(progress->position);
      if (shared_targets.insert(target).second && (written == nullptr || *written != wanted))
        fresh.push_back(std::move(wanted));
    } else if (auto next = next_checkpoint(wanted, *progress, written,
                                           SourceOffset{committed.at(source).offset.value})) {
      fresh.push_back(std::move(*next));
    }
  }
}

// One way after the other, since each decides by what the other has remembered.
Task<bool> GroupSync::commit_offsets() {
  const CurrentProgress all_progress = co_await CurrentProgress::look(*flow_);
  const bool is_final = is_round_final(all_progress);
  std::optional<Error> failure;
  if (flow_->settings.carry_back) failure = co_await io::error_of(carry_groups_back(all_progress));
  if (flow_->settings.sync_group_offsets) co_await commit_groups(all_progress);
  throw_if_failed(failure);
  co_return is_final || (!flow_->settings.sync_group_offsets && all_progress.are_complete());
}

Task<GroupSync::GroupOffsets> GroupSync::fetch_offsets(client::CommittedOffsetReader& site,
                                                       std::optional<std::set<std::string>> groups,
                                                       std::optional<Error>& failure) {
  GroupOffsets fetched;
  const GroupStep step = [&](const std::string& group) -> Task<> {
    client::CommittedOffsets committed = co_await site.fetch(group);
    fetched[group] = std::move(committed);
  };
  try {
    co_await for_each_group(std::move(groups), step);
  } catch (const Error& error) {
    failure = error;
  }
  co_return fetched;
}

Task<> GroupSync::carry_groups_back(const CurrentProgress& all_progress) {
  client::GroupList there = co_await client::list_consumer_groups(flow_->target_groups);
  std::erase_if(there.groups, [this](const std::string& group) { return !follows(group); });
  std::optional<Error> failure;
  GroupOffsets fetched = co_await fetch_offsets(target_offsets_, there.groups, failure);
  const IntactCopies intact = co_await keep_own_progress(fetched, all_progress);
  const GroupStep step = [&](const std::string& group) {
    return carry_group_back(group, fetched[group], intact, all_progress);
  };
  co_await for_each_group(there.groups, step);
  throw_if_failed(failure);
}

Task<GroupSync::IntactCopies> GroupSync::keep_own_progress(GroupOffsets& on_target,
                                                           const CurrentProgress& all_progress) {
  std::map<TopicPartition, TopicPartition> sources;  // By target.
  for (const auto& [group, committed] : on_target) {
    for (const auto& [target, entry] : committed) {
      const std::optional<TopicPartition> source = all_progress.source_of(target);
      const LinkProgress* progress = source ? all_progress.find(*source) : nullptr;
      if (progress != nullptr && carry_back(TargetOffset{entry.offset.value},
                                            flow_->journal().our_commit({group, target}), *progress))
        sources.emplace(target, *source);
    }
  }
  std::vector<LinkEnds> links;
  links.reserve(sources.size());
  for (const auto& [target, source] : sources) links.push_back({source, target});
  IntactCopies intact = co_await find_intact_copies(*flow_, std::move(links));
  for (auto& [group, committed] : on_target)
    std::erase_if(committed, [&](const auto& entry) { return !intact.contains(entry.first); });
  co_return intact;
}

Task<> GroupSync::carry_group_back(const std::string& group, const client::CommittedOffsets& there,
                                   const IntactCopies& intact, const CurrentProgress& all_progress) {
  client::CommittedOffsets commits;
  std::map<TopicPartition, SourceOffset> log_starts;
  std::map<TopicPartition, std::pair<GroupPartition, TargetOffset>> exact;
  for (const auto& [target, committed_offset] : there) {
    const std::optional<TopicPartition> source = all_progress.source_of(target);
    const LinkProgress* progress = source ? all_progress.find(*source) : nullptr;
    if (progress == nullptr) continue;
    const TargetOffset current{committed_offset.offset.value};
    const auto back = carry_back(current, flow_->journal().our_commit({group, target}), *progress);
    if (!back) continue;
    commits[*source] = {on_wire(*back), committed_offset.metadata};
    log_starts[*source] = intact.at(target).source_start;
    if (progress->translate(*back).offset >= current) exact[*source] = {{group, target}, current};
  }
  if (commits.empty()) co_return;
  const client::CommittedOffsets here = co_await source_offsets_.fetch(group);
  for (const auto& [source, committed_offset] : here) {
    if (!commits.contains(source)) continue;
    // The progress may have become outdated while the offsets were fetched.
    const LinkProgress* progress = all_progress.find(source);
    const SourceOffset committed{committed_offset.offset.value};
    const SourceOffset from = progress != nullptr ? progress->position.read_to(committed) : committed;
    const SourceOffset to{commits.at(source).offset.value};
    if (to <= from) {
      commits.erase(source);
    } else if (progress == nullptr || passes_uncopied(std::max(from, log_starts.at(source)), to, *progress,
                                                      flow_->settings.start_at == StartAt::latest)) {
      commits.erase(source);
      exact.erase(source);
    }
  }
  if (!lease_->is_leader(steady_now())) co_return;
  std::map<TopicPartition, ErrorCode> refused;
  if (!commits.empty())
    refused = co_await commit_as_of(all_progress.looked(), flow_->source_admin, group, commits);
  // The source has that progress now, so a later rewind there may reach the target.
  for (const auto& [source, place] : exact) {
    if (!refused.contains(source)) flow_->journal().set_our_commit(place.first, {place.second});
  }
  if (!refused.empty() && !means_live_members(refused.begin()->second)) {
    throw client::kafka_error(refused.begin()->second, fmt::format("committing for group {} on {}", group,
                                                                   flow_->settings.source_alias));
  }
}

Task<> GroupSync::commit_groups(const CurrentProgress& all_progress) {
  std::optional<std::set<std::string>> groups = groups_;
  if (groups)
    std::erase_if(*groups, [this](const std::string& group) { return share_groups_.contains(group); });
  std::optional<Error> failure;
  const GroupOffsets fetched = co_await fetch_offsets(source_offsets_, groups, failure);
  // The opposite flow's offset can lie past unread records that the source has deleted, and that the target
  // still has. Its state names only its last commit, which may be older or newer than the fetched one.
  GroupOffsets own = fetched;
  const auto drop_opposite_commits = [&] {
    for (auto& [group, committed] : own) {
      std::erase_if(committed, [&, &name = group](const auto& entry) {
        return all_progress.translator().came_from_target({name, entry.first}, entry.second.offset);
      });
    }
  };
  drop_opposite_commits();
  const auto has_two_way_topic = [&](const auto& group) {
    return std::ranges::any_of(group.second,
                               [&](const auto& entry) { return flow_->is_two_way(entry.first.topic); });
  };
  if (std::ranges::any_of(fetched, has_two_way_topic)) {
    co_await flow_->neighbours.read_source();
    drop_opposite_commits();
  }
  const GroupStep step = [&](const std::string& group) -> Task<> {
    if (fetched.contains(group))
      co_await commit_group(group, fetched.at(group), std::move(own.at(group)), all_progress);
  };
  co_await for_each_group(groups, step);
  throw_if_failed(failure);
}

Task<> GroupSync::commit_group(const std::string& group, const client::CommittedOffsets& fetched,
                               client::CommittedOffsets source, const CurrentProgress& all_progress) {
  const auto is_promoted = [this](const TopicPartition& name) {
    return flow_->topics.judge(name.topic) == TopicVerdict::promoted;
  };
  share_offsets(group, fetched, all_progress);
  const OffsetTranslator& translator = all_progress.translator();
  std::erase_if(source, [&](const auto& entry) { return all_progress.find(entry.first) == nullptr; });
  if (source.empty()) co_return;
  const client::CommittedOffsets current = co_await target_offsets_.fetch(group);
  if (!lease_->is_leader(steady_now())) co_return;

  Journal& journal = flow_->journal();
  const client::CommittedOffsets committed = validate(group, fetched, all_progress);
  client::CommittedOffsets commits;
  for (const auto& [name, committed_offset] : source) {
    const LinkProgress* progress = all_progress.find(name);
    if (progress == nullptr || is_promoted(name)) continue;
    const GroupPartition key{group, {progress->position.target_topic, name.partition}};
    const auto there = current.find(key.partition);
    const TargetOffset translated = translator.translate(group, name, *progress, committed).offset;
    const TargetOffset now =
        there == current.end() ? TargetOffset{} : TargetOffset{there->second.offset.value};
    const CommitChoice choice =
        choose_commit(now, translator.our_commit(key, name, now, journal.our_commit(key)), translated);
    if (commits.contains(key.partition) ||
        is_before_earlier_topics_end(flow_->topics, name, progress->position, now) ||
        translator.passes_uncopied_originals(name, now, translated, choice.ours.offset.known()))
      continue;
    journal.set_our_commit(key, choice.commits ? OurCommit{translated, choice.ours.offset} : choice.ours);
    if (choice.commits) commits[key.partition] = {on_wire(translated), committed_offset.metadata};
  }
  if (commits.empty()) co_return;

  // Stored first, or a crash would leave our commit looking like the group's own progress.
  co_await flow_->store.store_notes();
  if (!lease_->is_leader(steady_now())) co_return;
  if (std::ranges::any_of(source, [&](const auto& entry) { return is_promoted(entry.first); })) co_return;
  const auto under_way = commit_under_way_;
  const auto refused = co_await commit_as_of(all_progress.looked(), flow_->target_groups, group, commits);
  for (const auto& [name, committed_offset] : commits) {
    const GroupPartition key{group, name};
    const auto refusal = refused.find(name);
    if (refusal == refused.end()) {
      journal.set_our_commit(key, {TargetOffset{committed_offset.offset.value}});
    } else if (!retriable(refusal->second)) {
      journal.set_our_commit(key, {journal.our_commit(key).earlier});
    }
  }
  report_refusal(group, refused.empty() ? ErrorCode::none : refused.begin()->second);
}

void GroupSync::report_refusal(const std::string& group, ErrorCode code) const {
  const FlowSettings& flow = flow_->settings;
  const std::string subject = fmt::format("{}: group {}", flow.name(), group);
  if (code == ErrorCode::none) {
    log::resolved(subject, subject + " is synced again");
  } else if (means_live_members(code)) {
    log::trouble(subject, fmt::format("{} has members on {}, so its committed offsets there are left alone",
                                      subject, flow.target_alias));
  } else {
    throw client::kafka_error(code, fmt::format("committing for group {} on {}", group, flow.target_alias));
  }
}

}  // namespace twinlog::mirror
