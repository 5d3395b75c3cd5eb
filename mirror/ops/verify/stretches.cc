#include "mirror/ops/verify/stretches.h"

namespace twinlog::mirror {
namespace {

// MirrorMaker 2's offset syncs are runs of one record, or of a few where they follow each other.
constexpr std::int64_t longest_run_of_syncs = 16;

}  // namespace

std::vector<Stretch> stretches_of(const std::vector<MapEntry>& entries, const LinkPosition& position,
                                  bool starts_at_latest) {
  using Offsets = BothSides<Offset>;
  const auto start_of = [&](std::size_t index) -> Offsets {
    if (index >= entries.size()) return {on_wire(position.source), on_wire(position.target)};
    return {on_wire(entries[index].run.source), on_wire(entries[index].run.target)};
  };
  const auto is_short = [&](std::size_t index) {
    return index < entries.size() && entries[index].run.count <= longest_run_of_syncs;
  };
  std::vector<Stretch> stretches;
  Offsets begin{Offset{0}, Offset{0}};
  for (std::size_t index = 0; index < entries.size();) {
    const auto& [run, hole_after] = entries[index++];
    const Offsets hole{on_wire(run.source_end()), on_wire(run.target_end())};
    // Syncs for all that lay before the takeover leave no hole in the map, whatever was copied after them.
    const bool has_copies_after_syncs = position.adopted_entry.known() &&
                                        run.source_end() == position.copied_from &&
                                        start_of(index).target > hole.target;
    if (!hole_after && !has_copies_after_syncs) continue;
    stretches.push_back({Stretch::Kind::mapped, begin, hole});
    // The link may have opened a hole of its own where it began.
    const bool ends_at_start = index == entries.size() || !entries[index].hole_after ||
                               entries[index].run.source == position.copied_from;
    const bool is_left_out =
        starts_at_latest && !position.adopted_entry.known() && hole.source == Offset{0} && ends_at_start;
    // A repeat can lie on either side of a sync, so syncs do not divide a hole.
    while (!is_left_out && is_short(index) && entries[index].hole_after) ++index;
    // No hole is marked after a sync for the very record before the takeover, though repeats may follow it.
    if (!is_left_out && is_short(index) && entries[index].run.count > 0) ++index;
    begin = start_of(index);
    stretches.push_back({is_left_out ? Stretch::Kind::left_out : Stretch::Kind::hole, hole, begin});
  }
  stretches.push_back({Stretch::Kind::mapped, begin, start_of(entries.size())});
  return stretches;
}

Stretch tail_after(const std::vector<Stretch>& stretches, const LinkPosition& position,
                   BothSides<Offset> end) {
  Stretch tail{Stretch::Kind::tail, {on_wire(position.source), on_wire(position.target)}, end};
  tail.follows_hole = std::ranges::any_of(stretches, [&](const Stretch& stretch) {
    return stretch.kind == Stretch::Kind::hole && stretch.end.target == tail.begin.target;
  });
  return tail;
}

}  // namespace twinlog::mirror
