#pragma once

#include <cstdint>

#include "common/base/ids.h"

namespace twinlog::mirror {

using SourceOffset = Position<struct SourceOffsetTag>;
using TargetOffset = Position<struct TargetOffsetTag>;

// An offset as the wire carries it.
template <class Tag>
constexpr Offset on_wire(Position<Tag> offset) {
  return Offset{offset.value};
}

// `count` records that have consecutive offsets on both sites.
struct Run {
  SourceOffset source;
  TargetOffset target;
  std::int64_t count = 0;

  [[nodiscard]] SourceOffset source_end() const { return source + count; }
  [[nodiscard]] TargetOffset target_end() const { return target + count; }
  friend bool operator==(const Run&, const Run&) = default;
};

// The first offset at which the source's log was seen to have this leader epoch.
struct EpochStart {
  LeaderEpoch epoch;
  SourceOffset first;

  static void fields(auto& m, auto& field) {
    field(m.epoch);
    field(m.first);
  }
  friend bool operator==(const EpochStart&, const EpochStart&) = default;
};

}  // namespace twinlog::mirror
