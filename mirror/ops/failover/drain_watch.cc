#include "mirror/ops/failover/drain_watch.h"

#include "common/report/report.h"

namespace twinlog::mirror {

void DrainWatch::look(const FlowSnapshot& snapshot, Instant now) {
  if (behind_.empty()) moved_ = now;
  written_.clear();
  behind_.clear();
  lag_ = 0;
  for (const LinkSnapshot& link : snapshot.links) {
    const std::string name = to_string(link.ends.source);
    if (!link.failure.empty()) {
      behind_.push_back(name);
      continue;
    }
    const SourceOffset end = link.offsets.source_end;
    const SourceOffset position = link.progress ? link.progress->position.source : SourceOffset{};
    Seen& seen = seen_.try_emplace(link.ends.source, Seen{end, end, now, position}).first->second;
    if (std::exchange(seen.end, end) != end) seen.grew = now;
    if (std::exchange(seen.position, position) != position) moved_ = now;
    const bool must_be_quiet = must_be_quiet_(link.ends.source.topic);
    if (must_be_quiet && link.on_source && now - seen.grew < quiet_for_) written_.push_back(name);
    if (!link.on_source || (must_be_quiet ? link.is_drained() : position >= seen.first_end)) continue;
    behind_.push_back(name);
    lag_ += link.lag();
  }
}

Duration DrainWatch::standstill(Instant now) const {
  return behind_.empty() ? Duration{0} : std::chrono::floor<Duration>(now - moved_);
}

std::string DrainWatch::awaited() const {
  if (!behind_.empty())
    return fmt::format("{} to drain ({} left)", report::some_of(behind_), report::count_of(lag_, "offset"));
  if (written_.empty()) return "open transactions to end and the links to stop";
  return fmt::format("{} to take no write for {} s", report::some_of(written_),
                     report::Cell{quiet_for_}.text());
}

}  // namespace twinlog::mirror
