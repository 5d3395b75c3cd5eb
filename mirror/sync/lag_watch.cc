#include "mirror/sync/lag_watch.h"

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/sync/next_batch.h"

namespace twinlog::mirror {
namespace {

// Shorter transactions are the source's ordinary work.
constexpr Duration long_standstill{3000};
constexpr Duration reading_lasts{8000};
// Each look fetches a batch. Links that have to wait for theirs count from when they were first seen behind.
constexpr std::size_t looks_in_a_round = 64;
constexpr std::size_t looks_at_once = 4;
constexpr Duration between_lag_rounds{5000};

}  // namespace

Task<bool> LagWatch::measure() {
  const Timestamp asked = wall_now();
  const std::vector<TopicPartition> sources = links_->assigned();
  std::vector<TopicPartition> unstarted = sources;
  std::erase_if(unstarted,
                [&](const TopicPartition& source) { return flow_->journal().progress(source) != nullptr; });
  const auto starts = co_await client::list_offsets(flow_->source, unstarted, protocol::earliest_timestamp);
  const auto ends = co_await client::list_offsets(flow_->source, sources, protocol::latest_timestamp);
  Readings readings;
  failure_.clear();
  for (const auto& [source, end] : ends) {
    if (!links_->is_wanted(source)) continue;
    const LinkProgress* progress = flow_->journal().progress(source);
    const client::ListedOffset* start = find_in(starts, source);
    const SourceOffset next = progress != nullptr ? progress->position.source
                                                  : SourceOffset{start != nullptr ? start->offset.value : -1};
    if (next.known() && end.offset.known()) {
      Reading& reading = readings[source] = read(source, next, SourceOffset{end.offset.value});
      reading.asked = asked;
      track_goal(source, reading);
    } else if (end.failure && failure_.empty()) {
      failure_ = end.failure->what();
    }
  }
  co_await date_backlogs(readings);
  if (flow_->settings.read_committed) co_await find_transactions(readings);

  // A partition that did not respond keeps its last reading.
  for (const TopicPartition& source : sources) {
    if (const Reading* before = find_in(readings_, source)) readings.try_emplace(source, *before);
  }
  for (const auto& [source, before] : readings_) {
    if (before.cause && !(readings.contains(source) && readings.at(source).cause))
      report(source, std::nullopt);
  }
  readings_ = std::move(readings);
  asked_ = asked;
  co_return true;
}

// A link that moves is dated without a fetch.
LagWatch::Reading LagWatch::read(const TopicPartition& source, SourceOffset next, SourceOffset end) const {
  const Reading* before = find_in(readings_, source);
  const bool was_behind_here = before != nullptr && next < before->end;
  Reading reading{.next = next, .waiting_since = wall_now(), .stands_since = steady_now()};
  if (was_behind_here && next == before->next) {
    reading = *before;
  } else if (const Timestamp copied = links_->traffic_of(source).last_copied; was_behind_here) {
    reading.waiting_since = copied > no_timestamp ? std::min(copied, wall_now()) : before->waiting_since;
  }
  reading.end = end;
  reading.taken = steady_now();
  return reading;
}

void LagWatch::track_goal(const TopicPartition& source, Reading& reading) {
  const Reading* before = find_in(readings_, source);
  const bool keeps_goal = before != nullptr && reading.next < before->goal && before->goal <= reading.end;
  if (before != nullptr && reading.next >= before->goal) links_->note_caught_up(source, before->goal_asked);
  if (reading.next >= reading.end) links_->note_caught_up(source, reading.asked);
  reading.goal = keeps_goal ? before->goal : reading.end;
  reading.goal_asked = keeps_goal ? before->goal_asked : reading.asked;
}

std::optional<LagWatch::SeenEnd> LagWatch::seen_end(const TopicPartition& source) const {
  const Reading* reading = find_in(readings_, source);
  if (reading == nullptr) return std::nullopt;
  return SeenEnd{reading->next, reading->end, reading->taken, reading->cause};
}

void LagWatch::note_lag() {
  // A link that keeps up has passed the measured end by then, and needs no record.
  constexpr Duration time_to_catch_up{250};
  if (noted_ == asked_ || wall_now() - asked_ < time_to_catch_up) return;
  noted_ = asked_;
  Journal& journal = flow_->journal();
  LagRound round{asked_};
  for (const auto& [slot, generation] : journal.slots()) {
    if (slot != leader_slot) round.add(slot);
  }
  const std::vector<TopicPartition> held = links_->held();
  bool has_measured = held.empty();
  for (const TopicPartition& source : held) {
    const Reading* reading = find_in(readings_, source);
    if (reading == nullptr || reading->asked != asked_) {
      round.remove(slot_of(source));
      continue;
    }
    has_measured = true;
    // What a transaction has copied may still be aborted.
    const LinkProgress* progress =
        flow_->settings.exactly_once ? flow_->state().progress(source) : journal.progress(source);
    const SourceOffset next = progress != nullptr ? progress->position.source : reading->next;
    const SourceEnd* stored = find_in(flow_->state().reports().source_ends, source);
    const bool is_stored = stored != nullptr && stored->end == reading->end;
    if (!is_stored && (next < reading->end || (stored != nullptr && stored->end > next)))
      journal.note(state_record::source_end(source, SourceEnd{next, reading->end, asked_}));
  }
  // A round replaces the last one, which is all that is known once the source is gone.
  if (!has_measured || round.slots == 0 || asked_ - round_noted_ < between_lag_rounds) return;
  round_noted_ = asked_;
  journal.note(state_record::lag_round(round));
}

Task<> LagWatch::date_backlogs(Readings& readings) {
  std::vector<Readings::pointer> undated;
  for (auto& entry : readings) {
    const auto& [source, reading] = entry;
    const Reading* before = find_in(readings_, source);
    const bool stands = before == nullptr || before->next == reading.next;
    if (reading.next < reading.end && stands && !reading.has_looked && undated.size() < looks_in_a_round)
      undated.push_back(&entry);
  }
  const auto look = [&](std::size_t index) -> Task<> {
    auto& [source, reading] = *undated[index];
    reading.has_looked = true;
    try {
      const auto first = co_await fetch_next_batch(flow_->source, source, on_wire(reading.next));
      if (first && first->written > no_timestamp)
        reading.waiting_since = std::min(first->written, wall_now());
    } catch (const Error& failure) {
      log::debug("{}: cannot date its backlog: {}", link_name(flow_->settings, source), failure.what());
    }
  };
  co_await io::for_each_index(undated.size(), looks_at_once, look);
}

Task<> LagWatch::find_transactions(Readings& readings) {
  std::vector<TopicPartition> unexplained;
  for (const auto& [source, reading] : readings) {
    if (reading.next < reading.end && !reading.cause &&
        steady_now() - reading.stands_since >= long_standstill)
      unexplained.push_back(source);
  }
  const auto stable_ends = co_await client::list_offsets(
      flow_->source, unexplained, protocol::latest_timestamp, protocol::IsolationLevel::read_committed);
  for (const auto& [source, stable_end] : stable_ends) {
    Reading& reading = readings.at(source);
    if (!stable_end.offset.known() || stable_end.offset > on_wire(reading.next)) continue;
    try {
      const auto first = co_await fetch_next_batch(flow_->source, source, stable_end.offset);
      if (!first || !first->open_transaction.known()) continue;
      reading.cause = {SourceOffset{stable_end.offset.value}, first->open_transaction, first->written};
      report(source, reading.cause);
    } catch (const Error& failure) {
      log::debug("{}: cannot look at its open transaction: {}", link_name(flow_->settings, source),
                 failure.what());
    }
  }
}

std::vector<LinkStatus> LagWatch::statuses() const {
  std::vector<TopicPartition> sources = links_->assigned();
  if (!std::ranges::is_sorted(sources)) std::ranges::sort(sources);
  std::vector<LinkStatus> statuses;
  statuses.reserve(sources.size());
  for (const TopicPartition& source : sources) {
    LinkStatus& status = statuses.emplace_back(LinkStatus{
        .source = source, .state = links_->state_of(source), .traffic = links_->traffic_of(source)});
    const LinkProgress* progress = flow_->journal().progress(source);
    if (progress != nullptr) {
      status.lost = progress->position.lost;
      status.lost_count = progress->position.lost_count;
      status.skipped_count = progress->position.skipped_count;
      status.foreign_count = progress->position.foreign.count;
    }
    const Reading* reading = find_in(readings_, source);
    if (reading == nullptr) continue;
    const SourceOffset next = progress != nullptr ? progress->position.source : reading->next;
    status.lag = {std::max<std::int64_t>(reading->end - next, 0), reading->waiting_since,
                  reading->taken + reading_lasts};
    status.held_by = reading->cause;
    if (status.held_by && status.state == LinkState::copying) status.state = LinkState::held_back;
  }
  return statuses;
}

void LagWatch::report(const TopicPartition& source, const std::optional<OpenTransaction>& cause) const {
  const std::string name = link_name(flow_->settings, source);
  if (!cause) return log::resolved(name + " transaction", name + " is not held back any more");
  const auto age = std::chrono::floor<std::chrono::seconds>(wall_now() - cause->began);
  log::trouble(name + " transaction",
               fmt::format("{} is held back at offset {} by an open transaction of producer {}, which is {} "
                           "s old; it goes on when that commits, aborts or times out",
                           name, cause->first.value, cause->producer.value, age.count()));
}

}  // namespace twinlog::mirror
