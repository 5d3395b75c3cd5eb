#include "mirror/model/client_offsets.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

// Keeps sums with a client's number from overflowing.
constexpr std::int64_t longest_log = std::int64_t{1} << 61;

// The part that lies between the end of `after` and the start of `before`, on both sides.
Run part_between(const Run& run, const Run& after, const Run& before) {
  const std::int64_t first =
      std::max({std::int64_t{0}, after.source_end() - run.source, after.target_end() - run.target});
  const std::int64_t end = std::min({run.count, before.source - run.source, before.target - run.target});
  return {run.source + first, run.target + first, std::max<std::int64_t>(end - first, 0)};
}

// From the sources of `first` to the targets of `second`.
std::vector<Run> compose(const std::vector<Run>& first, const std::vector<Run>& second) {
  std::vector<Run> runs;
  for (auto one = first.begin(), other = second.begin(); one != first.end() && other != second.end();) {
    const std::int64_t from = std::max(one->target.value, other->source.value);
    const std::int64_t end = std::min(one->target_end().value, other->source_end().value);
    if (from < end) {
      runs.push_back({one->source + (from - one->target.value), other->target + (from - other->source.value),
                      end - from});
    }
    ++(one->target_end().value == end ? one : other);
  }
  return runs;
}

}  // namespace

ClientOffsets::ClientOffsets(const std::vector<Run>& runs, Offset era_start, Offset base)
    : era_start_(era_start), base_(base) {
  for (const Run& run : runs) {
    if (run.count > 0) map_.append({run});
  }
}

Offset ClientOffsets::to_site(Offset client) const {
  if (!client.known()) return client;
  if (client >= base_) return era_start_ + std::min(client - base_, longest_log);
  const std::optional<Translation> found = map_.to_target(SourceOffset{client.value});
  return found ? on_wire(found->offset) : era_start_;
}

Offset ClientOffsets::to_client(Offset site) const {
  if (!site.known()) return site;
  if (site >= era_start_) return base_ + std::min(site - era_start_, longest_log);
  const std::optional<SourceOffset> found = map_.to_source(TargetOffset{site.value});
  return found ? on_wire(*found) : base_;
}

std::optional<Run> ClientOffsets::run_at(Offset site) const {
  if (site >= era_start_) return Run{SourceOffset{base_.value}, TargetOffset{era_start_.value}, longest_log};
  const std::optional<MapEntry> entry = map_.entry_at(TargetOffset{site.value});
  return entry && site < on_wire(entry->run.target_end()) ? std::optional{entry->run} : std::nullopt;
}

std::vector<Run> ClientOffsets::mapped_runs() const {
  std::vector<Run> runs;
  for (const MapEntry& entry : map_.entries()) runs.push_back(entry.run);
  return runs;
}

std::vector<Run> ClientOffsets::runs_before(Offset end) const {
  std::vector<Run> runs = mapped_runs();
  if (end > base_) runs.push_back({SourceOffset{base_.value}, TargetOffset{era_start_.value}, end - base_});
  return runs;
}

ClientOffsets hand_over(const OffsetHandover& handover) {
  const Run start{SourceOffset{0}, TargetOffset{0}, 0};
  const Run end{SourceOffset{handover.base.value}, TargetOffset{handover.era_start.value}, 0};
  std::vector<Run> copies = compose(handover.left.runs_before(handover.base), handover.copies);
  for (Run& copy : copies) copy = part_between(copy, start, end);
  std::erase_if(copies, [](const Run& copy) { return copy.count == 0; });
  copies.push_back(end);

  std::vector<Run> runs{start};
  auto earlier = handover.earlier.begin();
  for (const Run& copy : copies) {
    for (; earlier != handover.earlier.end() && earlier->target < copy.target; ++earlier) {
      if (const Run kept = part_between(*earlier, runs.back(), copy); kept.count > 0) runs.push_back(kept);
      if (earlier->target_end() > copy.target) break;
    }
    runs.push_back(copy);
  }
  return {runs, handover.era_start, handover.base};
}

}  // namespace twinlog::mirror
