#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/base/ids.h"

namespace twinlog::mirror {

// Offsets of one partition, from `first` to `last`, that differ in one way.
struct Difference {
  enum class Kind : std::uint8_t { missing, changed, extra, repeated, damaged };

  Kind kind{};
  bool on_target = false;  // Which site the offsets are of.
  Offset first;
  Offset last;
  std::int64_t records = 1;
  std::string note;

  friend bool operator==(const Difference&, const Difference&) = default;
};

inline std::string_view name(Difference::Kind kind) {
  constexpr std::array<std::string_view, 5> names{"missing", "changed", "extra", "repeated", "damaged"};
  return names.at(static_cast<std::size_t>(kind));
}

// What comparing one link has found.
struct Tally {
  static constexpr std::size_t most_ranges = 100;

  std::int64_t identical = 0;
  std::int64_t unopened = 0;   // Of those, in batches that were not unpacked.
  std::int64_t accounted = 0;  // On one site alone by retention, compaction, a transform or a failback.
  std::int64_t unchecked = 0;  // Copied by something else, so that the map cannot pair them.
  std::int64_t different = 0;
  std::vector<Difference> ranges;  // The first of them.
};

}  // namespace twinlog::mirror
