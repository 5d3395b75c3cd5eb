#include "mirror/ops/status/link_status.h"

#include "common/client/first_batches.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/link/recovery.h"
#include "mirror/ops/status/copy_risks.h"
#include "mirror/sync/next_batch.h"

namespace twinlog::mirror {
namespace {

using Copied = std::map<TopicPartition, SourceOffset>;  // Nothing before it is left to copy.

constexpr std::size_t fetches_at_once = 16;

void find_state(const FlowContext& flow, const LinkSnapshot& link, const FlowStatus& status,
                LinkReport& report) {
  const std::string& topic = link.ends.source.topic;
  const Promotion promotion = flow.topics.promotion(topic);
  const Stall* stall = find_in(flow.state().commands().stalls, link.ends.source);
  const std::string& origin = flow.state().source_cluster();
  const auto set = [&](LinkState state, std::string reason) {
    report.state = state;
    report.reason = std::move(reason);
  };
  report.phase = phase_of(flow.topics, flow.state(), topic);
  if (promotion.stage == Promotion::Stage::stopping)
    return set(LinkState::promoted, status.under_way.empty() ? "a switch has stopped it, and has not finished"
                                                             : "a switch is under way");
  if (promotion.stage != Promotion::Stage::lifted) {
    return set(LinkState::promoted, fmt::format("{} failover at {}", promotion.forced ? "forced" : "planned",
                                                report::Cell{promotion.time}.text()));
  }
  if (flow.topics.is_paused(topic)) return set(LinkState::paused, "`twinlog resume` starts it again");
  if (status.source_failure.empty() && !origin.empty() && origin != link.offsets.source_cluster) {
    return set(
        LinkState::stalled,
        "the source is another cluster than before; check its address, or accept it with `twinlog reset`");
  }
  if (stall != nullptr && !link.awaits_reset) {
    return set(LinkState::stalled, stall->offset.known()
                                       ? fmt::format("at offset {}: {}", stall->offset.value, stall->reason)
                                       : stall->reason);
  }
  const Claim& holder = flow.state().holder(slot_of(link.ends.source));
  // A worker copies while its group is still forming.
  const bool is_worked_on = !holder.is_free() && !status.workers.empty();
  if (!is_worked_on) return set(LinkState::no_worker, "");
  if (!status.source_failure.empty()) return set(LinkState::stalled, "the source does not respond");
  if (!link.failure.empty()) return set(LinkState::stalled, link.failure);
  set(link.progress && !link.awaits_reset ? LinkState::copying : LinkState::starting, "");
}

// Where a worker will go back to, if a site has lost records since the progress was stored.
std::optional<SourceOffset> rewound_position(const LinkSnapshot& link) {
  if (!link.progress) return std::nullopt;
  const auto& position = link.progress->position;
  SourceOffset next = link.source_divergence();
  if (link.offsets.kept_end() < position.target)
    next = std::min(next, link.progress->map.to_source(link.offsets.kept_end()).value_or(next));
  return next < position.source ? std::optional{std::max(next, link.offsets.source_start)} : std::nullopt;
}

// It may have lost records that were copied, but whose progress is not stored yet.
bool has_new_leader(const LinkSnapshot& link) {
  return link.on_source && link.progress->position.has_new_leader(link.offsets.source_leader_epoch);
}

// A source that was restored from a backup may have the same leader epoch again. Those links are in doubt
// whose source has a newer record than the last copy, among the offsets that are taken for copied.
Task<std::set<TopicPartition>> find_newer_than_copies(FlowContext& flow, const Copied& copied,
                                                      std::map<TopicPartition, Timestamp> after_last_copies) {
  const client::ListedOffsets newer =
      co_await client::list_offsets_at(flow.source_admin, std::move(after_last_copies));
  std::set<TopicPartition> doubted;
  for (const auto& [source, listed] : newer) {
    if (listed.offset.known() && listed.offset < on_wire(copied.at(source))) doubted.insert(source);
  }
  co_return doubted;
}

// The stored progress is up to a second old. The sequence of the target's last batch says how many records
// have followed it. Where that says too little, the contents do.
Task<Copied> find_copied(FlowContext& flow, const FlowSnapshot& snapshot, std::vector<Risk>& risks) {
  constexpr std::size_t most_compared_links = 256;
  constexpr std::int64_t most_compared_offsets = 200'000;
  Copied copied;
  std::multimap<TopicPartition, const LinkSnapshot*> ahead;  // By target.
  std::map<TopicPartition, Offset> last_offsets;
  for (const LinkSnapshot& link : snapshot.links) {
    if (!link.progress || !link.failure.empty()) continue;
    const LinkPosition& position = link.progress->position;
    copied[link.ends.source] = position.source;
    if (position.resolved ||
        link.offsets.target_end <= std::max({position.target, position.checked, link.offsets.target_start}) ||
        (snapshot.has_source && link.lag() == 0 && !has_new_leader(link)) ||
        flow.topics.judge(link.ends.source.topic) == TopicVerdict::promoted)
      continue;
    ahead.emplace(link.ends.target, &link);
    last_offsets[link.ends.target] = on_wire(link.offsets.target_end - 1);
  }
  std::map<TopicPartition, Timestamp> after_last_copies;
  std::set<TopicPartition> settled;  // By a sequence.
  const client::BatchVisitor count = [&](const TopicPartition& target, const records::Batch& batch) {
    const LinkSnapshot& link = *ahead.lower_bound(target)->second;
    const LinkPosition& position = link.progress->position;
    const records::ProducerStamp& last = batch.header().producer;
    if (!last.id.known() || last.id != position.producer.id || last.epoch != position.producer.epoch) return;
    const std::int64_t records = records_between(position.producer.sequence, batch.header().end_sequence());
    if (records > link.offsets.target_end - position.target) return;
    copied[link.ends.source] = position.source + records;
    const Timestamp newest = std::max(batch.header().max_timestamp, position.read.max_timestamp);
    if (snapshot.has_source && newest > no_timestamp && newest < Timestamp::max())
      after_last_copies[link.ends.source] = newest + Duration{1};
    if (!position.has_other_writers() && !flow.topics.transforms_records(link.ends.source.topic) &&
        !has_new_leader(link))
      settled.insert(link.ends.source);
  };
  co_await client::visit_first_batches(flow.target_admin, last_offsets, count);
  const std::set<TopicPartition> doubted =
      co_await find_newer_than_copies(flow, copied, std::move(after_last_copies));
  std::erase_if(ahead, [&](const auto& entry) {
    const TopicPartition& source = entry.second->ends.source;
    return settled.contains(source) && !doubted.contains(source);
  });

  std::vector<const LinkSnapshot*> compared;
  for (const auto& [target, link] : ahead) {
    const bool is_short = link->offsets.target_end - link->progress->position.target <= most_compared_offsets;
    if (snapshot.has_source && is_short && compared.size() < most_compared_links) compared.push_back(link);
  }
  const auto compare = [&](std::size_t index) -> Task<> {
    const LinkSnapshot& link = *compared[index];
    LinkProgress progress = *link.progress;
    TailReport tail;
    try {
      tail = co_await recover_tail(flow, link.ends, link.offsets, progress);
    } catch (const Error&) {
      co_return;  // The lag is then too high, and never too low.
    }
    const bool is_doubted = doubted.contains(link.ends.source);
    const bool has_lost = tail.lacks_keys || (tail.lacks_originals &&
                                              (is_doubted || has_new_leader(link) || tail.is_contradicted));
    SourceOffset& end = copied[link.ends.source];
    end = has_lost || is_doubted ? progress.position.source : std::max(end, progress.position.source);
    if (has_lost && !rewound_position(link)) risks.push_back(lost_originals(link.ends.source));
  };
  co_await io::for_each_index(compared.size(), fetches_at_once / 4, compare);
  co_return copied;
}

void recall_lag(const State& state, SourceOffset copied, LinkReport& report) {
  const SourceEnd* end = find_in(state.reports().source_ends, report.source);
  const std::optional<Timestamp> measured = state.reports().measured(slot_of(report.source));
  if (end == nullptr && !measured) return;
  report.last_known_lag =
      end == nullptr ? 0 : std::max<std::int64_t>(end->end - (copied.known() ? copied : end->next), 0);
  report.lag_seen = std::max(measured.value_or(no_timestamp), end == nullptr ? no_timestamp : end->seen);
}

// What workers saw limits what a timestamp may claim: the record came before they saw it, and after they last
// did not. They may not have looked at a link that has copied nothing.
Duration time_waited(const State& state, const LinkSnapshot& link, SourceOffset next, Timestamp written) {
  const TopicPartition& source = link.ends.source;
  const Timestamp now = wall_now();
  const SourceEnd* end = find_in(state.reports().source_ends, source);
  Timestamp since = written > no_timestamp ? written : state.stored_at(source);
  if (end != nullptr && end->end > next) {
    since = std::min(since, end->seen);
  } else if (written <= no_timestamp || (link.progress && link.progress->map.last())) {
    since = std::max(since, state.reports().measured(slot_of(source)).value_or(no_timestamp));
  }
  return since > no_timestamp ? std::max(now - since, Duration{0}) : Duration{0};
}

Task<> look_at_backlog(FlowContext& flow, const LinkSnapshot& link, LinkReport& report) {
  const SourceOffset next = link.offsets.source_end - *report.lag;
  const std::optional<NextBatch> first =
      co_await fetch_next_batch(flow.source, link.ends.source, on_wire(next));
  if (!first) co_return;
  if (first->written > no_timestamp) report.lag_time = std::max(wall_now() - first->written, Duration{0});
  report.waited = time_waited(flow.state(), link, next, first->written);
  if (report.state == LinkState::copying && flow.settings.read_committed && first->open_transaction.known()) {
    report.state = LinkState::held_back;
    report.reason = fmt::format("by an open transaction of producer {}", first->open_transaction.value);
  }
}

// A worker stores why a link stands still. This is for one that cannot even do that.
void find_silent_stall(const FlowContext& flow, const LinkSnapshot& link, const FlowStatus& status,
                       LinkReport& report) {
  const bool should_move = report.state == LinkState::copying || report.state == LinkState::starting ||
                           (report.state == LinkState::no_worker && !status.workers.empty());
  const Timestamp stored_at = flow.state().stored_at(link.ends.source);
  const Timestamp long_ago = wall_now() - stalled_after;
  if (!should_move || !link.on_target || link.lag() == 0 || stored_at > long_ago) return;
  const Timestamp measured = flow.state().reports().measured(slot_of(link.ends.source)).value_or(stored_at);
  const bool is_silent = measured < long_ago && stored_at > no_timestamp;
  if (!is_silent && !(report.waited > stalled_after && link.progress)) return;
  const Claim& holder = flow.state().holder(slot_of(link.ends.source));
  report.state = LinkState::stalled;
  report.reason = fmt::format(
      "{} has stored no progress since {}; it may be frozen, locked out of a site, or unable to write {}",
      holder.is_free() ? "its worker" : "the worker " + holder.worker, report::Cell{stored_at}.text(),
      flow.store.partition().topic);
}

}  // namespace

std::string_view guarantee_of(const FlowSettings& flow, const LinkPosition* position) {
  if (flow.exactly_once) return "exactly-once";
  const bool has_sequence =
      position == nullptr || (position->producer.id.known() && position->selection != Selection::unstable);
  return has_sequence ? "once" : "at-least-once";
}

Task<> add_links(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice, FlowStatus& status) {
  Copied copied = co_await find_copied(flow, snapshot, status.risks);
  for (const LinkSnapshot& link : snapshot.links) {
    const LinkPosition* position = link.progress ? &link.progress->position : nullptr;
    LinkReport& report = status.links.emplace_back(
        LinkReport{.source = link.ends.source, .guarantee = guarantee_of(flow.settings, position)});
    find_state(flow, link, status, report);
    if (position != nullptr) {
      report.lost = position->lost;
      report.skipped = position->skipped_count;
      report.next = position->source;
    }
    if (report.state == LinkState::promoted) continue;
    if (!snapshot.has_source || !link.failure.empty()) {
      recall_lag(flow.state(), link.progress ? std::max(copied[report.source], report.next) : SourceOffset{},
                 report);
      continue;
    }
    report.lag =
        std::min(link.lag(), std::max<std::int64_t>(link.offsets.source_end - copied[report.source], 0));
    if (const std::optional<SourceOffset> next = rewound_position(link))
      report.lag = link.offsets.source_end - *next;
    if (report.lag == 0) report.lag_time = report.waited = Duration{0};
  }
  const auto look = [&](std::size_t index) -> Task<> {
    LinkReport& report = status.links[index];
    try {
      if (report.lag > 0) co_await look_at_backlog(flow, snapshot.links[index], report);
    } catch (const Error&) {
      report.lag_time.reset();
    }
    if (report.lag) find_silent_stall(flow, snapshot.links[index], status, report);
  };
  co_await io::for_each_index(snapshot.links.size(), fetches_at_once, look);

  for (const auto& [source, end] : flow.state().reports().source_ends) {
    if (snapshot.has_source || snapshot.find(source) != nullptr || !choice.topics.accepts(source.topic) ||
        flow.topics.judge(source.topic) != TopicVerdict::copied || flow.topics.is_heartbeats(source.topic))
      continue;
    const LinkState state = flow.topics.is_paused(source.topic) ? LinkState::paused : LinkState::starting;
    status.links.push_back({.source = source, .state = state, .guarantee = status.guarantee});
    recall_lag(flow.state(), SourceOffset{}, status.links.back());
  }
}

}  // namespace twinlog::mirror
