#pragma once

// When a group's position is passed on. No I/O.

#include <optional>

#include "mirror/state/mm2_formats.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

// A group's position on the target is ours while it equals what we committed, and then follows the
// source, rewinds included. Any other is the group's own progress, and is never lowered.
struct CommitChoice {
  OurCommit ours;  // Of what was remembered, all that still holds.
  bool commits = false;
};

// `current` is unknown if the group has no position on the target.
CommitChoice choose_commit(TargetOffset current, OurCommit remembered, TargetOffset translated);

// The checkpoint for `wanted.upstream`, or nothing if it would add nothing to the `last` one written.
std::optional<mm2::Checkpoint> next_checkpoint(mm2::Checkpoint wanted, const Ledger& ledger,
                                               const mm2::Checkpoint* last);

}  // namespace twinlog::mirror
