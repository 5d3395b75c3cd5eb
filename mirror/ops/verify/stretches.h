#pragma once

// The parts of a link that are each compared in one way. No I/O.

#include "mirror/ops/verify/link_rules.h"

namespace twinlog::mirror {

// Offsets of both partitions that hold the same records.
struct Stretch {
  enum class Kind : std::uint8_t {
    mapped,
    hole,      // Something else copied it, and may have repeated records and copied aborted ones.
    left_out,  // It lies before the start that auto.offset.reset chose.
    tail,      // It lies past the stored progress.
  };

  Kind kind{};
  BothSides<Offset> begin;
  BothSides<Offset> end;
  bool is_by_mirror_maker = false;  // Said of a tail; it is taken for granted in a hole.
  bool follows_hole = false;        // Said of a tail, whose first copies may then be of the hole's originals.

  // Whether the target may hold records from before the link began, here.
  [[nodiscard]] bool is_first() const { return begin.source == Offset{0} && may_hold_repeats(); }
  [[nodiscard]] bool may_hold_repeats() const { return kind == Kind::hole || is_by_mirror_maker; }
};

// All that lies before the progress, in order. `starts_at_latest` is what auto.offset.reset says.
std::vector<Stretch> stretches_of(const std::vector<MapEntry>& entries, const LinkPosition& position,
                                  bool starts_at_latest);
Stretch tail_after(const std::vector<Stretch>& stretches, const LinkPosition& position,
                   BothSides<Offset> end);

}  // namespace twinlog::mirror
