#pragma once

#include <vector>

#include "mirror/model/offset_map.h"

namespace twinlog::mirror {

// Tells where the map has rising offsets of one site, in constant time for each.
template <class Here, class There, Here Run::* here, There Run::* there>
class MapWalk {
 public:
  struct Place {
    enum class Kind : std::uint8_t { before_all, in_run, in_gap };

    Kind kind{};
    There counterpart;      // In a run.
    std::int64_t left = 0;  // Of that run, from here on.
  };

  explicit MapWalk(const std::vector<MapEntry>& entries) : entries_(&entries) {}

  Place find(Here offset) {
    while (next_ < entries_->size() && (*entries_)[next_].run.*here <= offset) ++next_;
    if (next_ == 0) return {Place::Kind::before_all};
    const Run& run = (*entries_)[next_ - 1].run;
    const std::int64_t step = offset - run.*here;
    if (step >= 0 && step < run.count) return {Place::Kind::in_run, run.*there + step, run.count - step};
    return {Place::Kind::in_gap};
  }

 private:
  const std::vector<MapEntry>* entries_;
  std::size_t next_ = 0;
};

using SourceWalk = MapWalk<SourceOffset, TargetOffset, &Run::source, &Run::target>;
using TargetWalk = MapWalk<TargetOffset, SourceOffset, &Run::target, &Run::source>;

}  // namespace twinlog::mirror
