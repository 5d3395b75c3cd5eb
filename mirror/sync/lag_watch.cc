#include "mirror/sync/lag_watch.h"

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/sync/first_waiting.h"

namespace twinlog::mirror {
namespace {

// Shorter transactions are the source's ordinary work.
constexpr Duration long_standstill{3000};
constexpr Duration reading_lasts{8000};
// Each look fetches a batch. Links that have to wait for theirs count from when they were first seen behind.
constexpr std::size_t looks_in_a_round = 64;
constexpr std::size_t looks_at_once = 4;

}  // namespace

Task<bool> LagWatch::measure() {
  const std::vector<TopicPartition> sources = links_->held();
  std::vector<TopicPartition> unstarted = sources;
  std::erase_if(unstarted,
                [&](const TopicPartition& source) { return flow_->journal().ledger(source) != nullptr; });
  const auto starts = co_await client::list_offsets(flow_->source, unstarted, protocol::earliest_timestamp);
  const auto ends = co_await client::list_offsets(flow_->source, sources, protocol::latest_timestamp);
  Readings readings;
  for (const auto& [source, end] : ends) {
    const Ledger* ledger = flow_->journal().ledger(source);
    const client::ListedOffset* start = find_in(starts, source);
    const SourceOffset next = ledger != nullptr ? ledger->progress.source
                                                : SourceOffset{start != nullptr ? start->offset.value : -1};
    if (next.known() && end.offset.known())
      readings[source] = read(source, next, SourceOffset{end.offset.value});
  }
  co_await date_backlogs(readings);
  if (flow_->settings.read_committed) co_await find_transactions(readings);

  for (const auto& [source, before] : readings_) {
    if (before.cause && !(readings.contains(source) && readings.at(source).cause))
      report(source, std::nullopt);
  }
  readings_ = std::move(readings);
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
      const auto first = co_await look_at_first_waiting(flow_->source, source, on_wire(reading.next));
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
      const auto first = co_await look_at_first_waiting(flow_->source, source, stable_end.offset);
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
  std::vector<LinkStatus> statuses;
  for (const TopicPartition& source : links_->held()) {
    LinkStatus& status = statuses.emplace_back(LinkStatus{
        .source = source, .state = links_->state_of(source), .traffic = links_->traffic_of(source)});
    const Ledger* ledger = flow_->journal().ledger(source);
    if (ledger != nullptr) {
      status.lost = ledger->progress.lost;
      status.lost_count = ledger->progress.lost_count;
      status.skipped_count = ledger->progress.skipped_count;
    }
    const Reading* reading = find_in(readings_, source);
    if (reading == nullptr) continue;
    const SourceOffset next = ledger != nullptr ? ledger->progress.source : reading->next;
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
