#include "mirror/link/starter.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/link/divergence.h"
#include "mirror/link/echo_filter.h"
#include "mirror/link/last_transaction.h"
#include "mirror/link/lost_commits.h"
#include "mirror/link/new_producer.h"
#include "mirror/link/producer_choice.h"
#include "mirror/link/recovery.h"
#include "mirror/link/site_offsets.h"
#include "mirror/link/stale_commits.h"
#include "mirror/pipeline/broker_errors.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

// Each may hold a fetch from both sites.
constexpr std::size_t recoveries_at_once = 4;

// A round that is quicker does not ask the target again at its end.
constexpr Duration slow_round{1000};

using Positions = std::pair<SourceOffset, TargetOffset>;

Positions positions_of(const LinkProgress* progress) {
  return progress == nullptr ? Positions{} : Positions{progress->position.source, progress->position.target};
}

bool is_denied(const Error& refusal) { return refusal.code() == ErrorCode::topic_authorization_failed; }

class Round {
 public:
  Round(FlowContext& flow, std::vector<LinkStart>& starts) : flow_(flow), starts_(starts) {}

  Task<> run() {
    co_await list_both_sites();
    co_await compare_last_copies();
    std::vector<Task<>> workers;
    workers.reserve(recoveries_at_once);
    for (std::size_t count = 0; count < recoveries_at_once; ++count) workers.push_back(prepare_some());
    co_await io::all_of(std::move(workers));
  }

  // During a slow round an election may have cost the target its last records. A link would then write in
  // their place, before they are copied again. Copies in a later epoch than the stored one can also look
  // lost. A restore may also have taken the progress that was just stored.
  Task<> confirm_target_ends() {
    if (steady_now() - began_ < slow_round) co_return;
    std::vector<TopicPartition> targets;
    for (const LinkStart& start : starts_) {
      if (start.assignment) targets.push_back(start.assignment->target);
    }
    const client::ListedOffsets ends =
        co_await client::list_offsets(flow_.target, targets, protocol::latest_timestamp);
    if (!targets.empty()) co_await flow_.store.follow();
    for (LinkStart& start : starts_) {
      const TopicPartition target = ends_of(start).target;
      const client::ListedOffset* end = find_in(ends, target);
      if (!start.assignment || end == nullptr) continue;
      const LeaderEpoch epoch = target_.epoch_of(target);
      const bool is_shorter = std::max(end->offset, Offset{0}) < target_.ends.at(target).offset;
      if (!is_shorter && (!epoch.known() || end->epoch <= epoch)) continue;
      start.assignment.reset();
      start.failure = LinkStop{StopCause::transient,
                               "the target no longer confirms its partition's end and leader epoch"};
    }
  }

 private:
  static LinkEnds ends_of(const LinkStart& start) {
    return {{start.topic.source, start.partition},
            {start.topic.target, start.partition},
            start.topic.target_stamps_time};
  }

  Stored stored_for(const TopicPartition& source) {
    return mirror::stored_for(flow_.journal(), flow_.mm2_offsets, source);
  }

  Task<> compare_last_copies() {
    std::vector<CopiedLink> links;
    for (LinkStart& start : starts_) {
      const LinkEnds link = ends_of(start);
      const LinkProgress* progress = flow_.journal().progress(link.source);
      try {
        const PartitionOffsets offsets = offsets_of(start, link);
        if (progress != nullptr && is_same_pair(progress->position, offsets))
          links.push_back({link, offsets, *progress});
      } catch (const Error& failure) {
        start.failure = stop_for_failure(failure);
      }
    }
    co_await find_divergence(flow_, links);
    co_await check_last_transactions(flow_, links);
    for (CopiedLink& link : links) {
      if (link.diverges_at || link.failure || link.offsets.target_lost_from)
        diverged_.emplace(link.ends.source, std::move(link));
    }
  }

  [[nodiscard]] std::map<TopicPartition, LeaderEpoch> ended_target_epochs() const {
    std::map<TopicPartition, LeaderEpoch> epochs;
    for (const LinkStart& start : starts_) {
      const LinkEnds link = ends_of(start);
      const LinkProgress* progress = flow_.journal().progress(link.source);
      if (progress == nullptr || progress->position.checked <= progress->position.target) continue;
      const LeaderEpoch epoch = progress->position.target_epoch;
      if (!epoch.known() || epoch >= target_.epoch_of(link.target)) continue;
      LeaderEpoch& earliest = epochs.try_emplace(link.target, epoch).first->second;
      earliest = std::min(earliest, epoch);
    }
    return epochs;
  }

  Task<> list_both_sites() {
    PartitionsToList of_source;
    PartitionsToList of_target;
    std::map<TopicPartition, LeaderEpoch> epochs;
    std::vector<std::string> refusing;
    bool any_adopts = false;
    for (const LinkStart& start : starts_) {
      const LinkEnds link = ends_of(start);
      of_source.partitions.push_back(link.source);
      of_target.partitions.push_back(link.target);
      if (start.rejected) refusing.push_back(start.topic.target);
      const Stored stored = stored_for(link.source);
      any_adopts = any_adopts || adopts(stored);
      listed_for_[link.source] = positions_of(stored.progress);
      if (stored.progress != nullptr && stored.progress->last_epoch().known())
        epochs[link.source] = stored.progress->last_epoch();
      if (stored.progress != nullptr && !stored.progress->position.resolved)
        of_target.log_ends.push_back(link.target);
    }
    std::vector<Task<>> listings;
    listings.push_back(list_site_offsets(flow_.source, of_source, source_));
    listings.push_back(list_site_offsets(flow_.target, of_target, target_));
    co_await io::all_of(std::move(listings));
    epoch_ends_ = co_await client::list_epoch_ends(flow_.source, epochs);
    target_epoch_ends_ = co_await client::list_epoch_ends(flow_.target_admin, ended_target_epochs());
    std::ranges::sort(refusing);
    refusing.erase(std::ranges::unique(refusing).begin(), refusing.end());
    if (!refusing.empty()) target_settings_ = co_await client::describe_configs(flow_.target_admin, refusing);
    if (!any_adopts) co_return;
    // An entry may have been removed, with its topic, since it was read.
    co_await flow_.mm2_offsets.read();
    syncs_ = co_await read_offset_syncs(flow_);
  }

  [[nodiscard]] PartitionOffsets offsets_of(const LinkStart& start, const LinkEnds& link) const {
    const auto asked = epoch_ends_.find(link.source);
    const client::ListedOffset epoch_end =
        asked == epoch_ends_.end() ? client::ListedOffset{} : asked->second;
    const client::ListedOffset* target_epoch_end = find_in(target_epoch_ends_, link.target);
    return {.source_cluster = flow_.source.id(),
            .source_topic_id = source_.layouts.at(link.source.topic).id,
            .source_start = SourceOffset{source_.start_of(link.source)},
            .source_end = SourceOffset{source_.end_of(link.source)},
            .target_topic = link.target.topic,
            .target_topic_id = target_.layouts.at(link.target.topic).id,
            .target_start = TargetOffset{target_.start_of(link.target)},
            .target_end = TargetOffset{target_.end_of(link.target)},
            .target_lost_from = start.target_lost_from,
            .source_epoch = epoch_end.epoch,
            .source_epoch_end = SourceOffset{epoch_end.get().value},
            .source_leader_epoch = source_.epoch_of(link.source),
            .target_cluster = flow_.target.id(),
            .target_leader_epoch = target_.epoch_of(link.target),
            .target_epoch_end =
                target_epoch_end == nullptr ? TargetOffset{} : TargetOffset{target_epoch_end->get().value}};
  }

  Task<> prepare_some() {
    while (next_ < starts_.size()) {
      LinkStart& start = starts_[next_++];
      try {
        if (!start.failure) co_await prepare(start);
      } catch (const Error& failure) {
        start.failure = stop_for_failure(failure);
      }
    }
  }

  Task<> prepare(LinkStart& start) {
    const LinkEnds link = ends_of(start);
    if (const std::string failure = flow_.schema_failure(link.source.topic); !failure.empty())
      throw Error("{}", failure);
    PartitionOffsets offsets = offsets_of(start, link);
    LinkAssignment assignment{.id = start.id,
                              .source = link.source,
                              .target = link.target,
                              .source_topic_id = offsets.source_topic_id,
                              .source_leader = source_.leader_of(link.source),
                              .source_epoch = offsets.source_leader_epoch,
                              .target_leader = target_.leader_of(link.target),
                              .target_stamps_time = link.target_stamps_time,
                              .keeps_offsets = flow_.preserves(link.source.topic),
                              .source_listed = source_.listed,
                              .target_listed = target_.listed};

    StartPosition placed = co_await place_link(start, link, offsets);
    LinkPosition& position = placed.progress.position;
    if (placed.lost_by_source) co_await stale_commits_.find(link.source, *placed.lost_by_source, position);
    TailReport tail{.highest_epoch = position.producer.epoch};
    bool has_adopted = false;
    if (position.resolved && !placed.jumped)
      has_adopted = co_await adopt_unrecorded_copies(flow_, link, offsets, placed.progress);
    if (!position.resolved) {
      tail = co_await recover(link, offsets, placed);
      const bool has_all_tombstones = wall_now() - position.caught_up <= start.topic.tombstones_last;
      if (tail.lacks_keys && has_all_tombstones && !placed.jumped) position.orphans_end = offsets.target_end;
      if (tail.first_gap < position.source) start.recovered_gap = tail.first_gap;
      if (!placed.jumped)
        has_adopted = co_await adopt_unrecorded_copies(flow_, link, offsets, placed.progress);
    }
    if (has_adopted)
      placed.notice = fmt::format("goes on from offset {}, since something else has copied up to there",
                                  position.source.value);
    if (assignment.keeps_offsets) check_room(start, offsets, position);
    const Selection selection = selection_of(start);
    const bool is_transactional = flow_.settings.exactly_once;
    auto producer = choose_producer(placed, tail, selection,
                                    start.needs_new_epoch || start.stuck_at == position.producer);
    if (is_transactional || !start.idempotent) producer.emplace();
    const bool keeps_sequence = producer == position.producer && position.producer.id.known();
    if (!keeps_sequence) await_high_watermark(start, link, offsets);
    if (!producer) producer = co_await new_producer(flow_);
    position.producer = *producer;
    position.started_under = assignment.source_epoch;
    position.target_epoch = offsets.target_leader_epoch;
    position.selection = selection;
    position.resolved =
        is_transactional;  // What a transaction writes counts only together with its progress.

    announce(start, link, placed.progress);
    if (*start.outdated) co_return;
    if (placed.jumped) start.rejected.reset();
    if (start.rejected &&
        !start.rejected->take_try(target_settings_[link.target.topic].configs, steady_now())) {
      assignment.until = start.rejected->stop().offset;
      if (position.source >= *assignment.until) {
        start.failure = start.rejected->stop();
        co_return;
      }
    }

    const std::string name = link_name(flow_.settings, link.source);
    for (const std::string& warning : placed.warnings) log::warning("{}: {}", name, warning);
    if (!placed.notice.empty()) log::info("{}: {}", name, placed.notice);
    assignment.from = position.source;
    assignment.producer = position.producer;
    start.assignment = std::move(assignment);
    flow_.journal().edit_progress(link.source) = std::move(placed.progress);
  }

  Task<StartPosition> place_link(const LinkStart& start, const LinkEnds& link, PartitionOffsets& offsets) {
    if (const CopiedLink* diverged = find_in(diverged_, link.source)) {
      throw_if_failed(diverged->failure);
      offsets.diverges_at = diverged->diverges_at;
      offsets.target_lost_from = diverged->offsets.target_lost_from;
      if (offsets.diverges_at)
        co_await client::confirm_leader(flow_.source, link.source, source_.ends.at(link.source));
    }
    co_await confirm_early_ends(link, offsets);
    co_await confirm_divergence(flow_, link, flow_.journal().progress(link.source), offsets);

    Stored stored = stored_for(link.source);
    // An earlier worker's progress can land late. What the sites were asked then says nothing about it.
    if (positions_of(stored.progress) != listed_for_.at(link.source))
      throw Error(ErrorKind::retriable, "its stored progress has changed while it started");
    stored.is_purged = start.topic.is_purged;
    stored.is_reverse = flow_.topics.is_overridden(link.source.topic);
    if (adopts(stored)) stored.syncs = std::move(syncs_[link.source]);
    const StartAt start_at = stored.is_reverse ? StartAt::earliest : flow_.settings.start_at;
    if (start_at == StartAt::latest && stored.progress == nullptr && !stored.has_first_start)
      throw Error(ErrorKind::retriable,
                  "it waits for the leader worker to note where the flow first started");
    StartPosition placed = place(stored, offsets, start_at);
    if (!placed.stall.empty()) throw Error("{}", placed.stall);
    LinkPosition& position = placed.progress.position;
    if (flow_.state().may_be_outdated(link.source) && !flow_.settings.exactly_once) {
      // Anything may have been sent since, under any id, so only the contents can tell.
      position.resolved = false;
      position.producer = {};
    }
    // No tombstone is missed before the first copy, but that may not be recorded yet.
    const bool may_have_copied = stored.progress != nullptr && offsets.target_end > position.target;
    if (!placed.progress.map.last() && !may_have_copied) position.caught_up = wall_now();
    if (placed.unguided && offsets.target_end > offsets.target_start)
      co_await check_occupied(link, offsets, placed);
    if (!stored.is_reverse) {
      const TargetOffset aborted = co_await find_aborted_copy(flow_, link.target, offsets, placed.progress);
      position.aborted_copy = std::max(position.aborted_copy, aborted);
    }
    co_return placed;
  }

  // Notes under which id the link will write, and whose records.
  void announce(LinkStart& start, const LinkEnds& link, LinkProgress& progress) const {
    LinkPosition& position = progress.position;
    progress.note_producer(flow_.settings.exactly_once ? start.transaction_producer : position.producer.id);
    for (const ClusterTopic& topic : start.new_upstream) {
      if (std::ranges::count(position.upstream, topic) == 0) position.upstream.push_back(topic);
    }
    if (!could_echo(flow_, link.source, link.target.topic)) return;
    const LinkProgress* stored = flow_.state().progress(link.source);
    const bool is_stored = stored != nullptr && stored->position.producers == position.producers &&
                           stored->position.upstream == position.upstream &&
                           stored->position.source_topic_id == position.source_topic_id &&
                           stored->position.target_topic_id == position.target_topic_id;
    const bool is_used = position.target > position.producers.back().first;
    start.announces =
        !is_stored || (!is_used && wall_now() - flow_.state().stored_at(link.source) < announcement_time);
  }

  // An end before the progress means lost records, and so a second copy, unless a deposed leader gave it.
  Task<> confirm_early_ends(const LinkEnds& link, const PartitionOffsets& offsets) {
    const LinkProgress* progress = flow_.journal().progress(link.source);
    if (progress == nullptr) co_return;
    const SourceOffset copied_from = progress->position.source;
    const TargetOffset copied_to = progress->position.target;
    if (offsets.source_end < copied_from)
      co_await client::confirm_leader(flow_.source, link.source, source_.ends.at(link.source));
    if (offsets.source_epoch_end.known() && offsets.source_epoch_end < copied_from)
      co_await client::confirm_leader(flow_.source, link.source, epoch_ends_.at(link.source));
    if (offsets.target_end < copied_to)
      co_await client::confirm_leader(flow_.target, link.target, target_.ends.at(link.target));
  }

  // Under a new epoch the broker finds no duplicates, so a write above the high watermark must be seen first.
  void await_high_watermark(LinkStart& start, const LinkEnds& link, const PartitionOffsets& offsets) const {
    const client::ListedOffset* listed = find_in(target_.log_ends, link.target);
    if (listed == nullptr || !listed->get().known()) return;
    // The end as first seen, or other writers could keep the link waiting for ever.
    const TargetOffset log_end{listed->offset.value};
    start.awaited_end = std::min(log_end, start.awaited_end.value_or(log_end));
    if (offsets.target_end >= *start.awaited_end) return;
    throw Error(ErrorKind::retriable, "it waits for the target to replicate offsets {}-{} of {}",
                offsets.target_end.value, start.awaited_end->value - 1, to_string(link.target));
  }

  void check_room(const LinkStart& start, const PartitionOffsets& offsets,
                  const LinkPosition& position) const {
    const std::string key = flow_.settings.name() + ".offsets";
    if (position.source.value >= offsets.target_end.value) return;
    throw Error(
        "its next record cannot keep the offset {}, since {} already reaches {}; delete that topic to have "
        "it copied afresh, or set {} = translate",
        position.source.value, start.topic.target, offsets.target_end.value, key);
  }

  [[nodiscard]] Selection selection_of(const LinkStart& start) const {
    if (start.topic.source_compacted || flow_.topics.transforms_records(start.topic.source)) {
      return Selection::unstable;
    }
    return flow_.settings.read_committed ? Selection::committed : Selection::everything;
  }

  Task<> check_occupied(const LinkEnds& link, const PartitionOffsets& offsets, StartPosition& placed) {
    bool is_a_copy = false;
    try {
      is_a_copy = co_await holds_source_records(flow_, link, offsets);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::kafka) || !is_denied(failure)) throw;
    }
    if (is_a_copy) {
      throw Error(
          "{} already holds records of the source, and no position is stored, so copying from the start "
          "would "
          "repeat them; choose where to go on with `twinlog reset`",
          to_string(link.target));
    }
    placed.warnings.push_back(
        fmt::format("it starts from the beginning, after the {} offsets that {} already holds",
                    offsets.target_end - offsets.target_start, to_string(link.target)));
  }

  Task<TailReport> recover(const LinkEnds& link, const PartitionOffsets& offsets, StartPosition& placed) {
    const LinkPosition& position = placed.progress.position;
    const bool knows_its_batches = position.producer.id.known();
    try {
      const TailReport tail = co_await recover_tail(flow_, link, offsets, placed.progress, placed.jumped);
      if (tail.lacks_originals && !placed.jumped) placed.progress.position.orphans_end = offsets.target_end;
      if (tail.unmatched > 0) {
        placed.warnings.push_back(
            fmt::format("{} records between target offsets {} and {} could not be matched with the source{}; "
                        "it goes on from {}, "
                        "so they may be there twice",
                        tail.unmatched, position.target.value, offsets.target_end.value,
                        knows_its_batches ? "" : ", or are another writer's", position.source.value));
      }
      co_return tail;
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::kafka) || !is_denied(failure)) throw;
      log::trouble(
          flow_.settings.name() + " recovery",
          fmt::format("{}: {}; without READ on the target's topics the copy is at-least-once: a crash can "
                      "repeat records, and loses none",
                      flow_.settings.name(), failure.what()),
          "denied");
      co_return TailReport{.sequence_holds = false, .highest_epoch = position.producer.epoch};
    }
  }

  FlowContext& flow_;
  std::vector<LinkStart>& starts_;
  Instant began_ = steady_now();
  std::size_t next_ = 0;
  StaleCommitFinder stale_commits_{flow_};
  SiteOffsets source_;
  SiteOffsets target_;
  client::ListedOffsets epoch_ends_;
  client::ListedOffsets target_epoch_ends_;
  std::map<TopicPartition, Positions> listed_for_;  // The stored progress when the sites were asked.
  std::map<TopicPartition, CopiedLink> diverged_;
  std::map<std::string, client::DescribedConfigs> target_settings_;
  std::map<TopicPartition, std::vector<Run>> syncs_;
};

}  // namespace

std::string link_name(const FlowSettings& flow, const TopicPartition& source) {
  return flow.name() + ' ' + to_string(source);
}

Task<> prepare_starts(FlowContext& flow, std::vector<LinkStart>& starts, const StoreProgress& store) {
  try {
    Round round{flow, starts};
    co_await round.run();
    if (std::ranges::any_of(starts, [](const LinkStart& start) { return start.assignment.has_value(); }))
      co_await store();
    const auto announces = [](const LinkStart& start) { return start.assignment && start.announces; };
    if (std::ranges::any_of(starts, announces)) co_await io::sleep_for(announcement_time);
    co_await round.confirm_target_ends();
  } catch (const Error& failure) {
    for (LinkStart& start : starts) {
      start.assignment.reset();
      if (!start.failure) start.failure = stop_for_failure(failure);
    }
  }
}

}  // namespace twinlog::mirror
