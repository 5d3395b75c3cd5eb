#pragma once

// When a group's committed offset is passed on. No I/O.

#include <optional>

#include "mirror/model/topic_policy.h"
#include "mirror/state/mm2_formats.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

// The groups that a drill makes, which no flow follows.
inline constexpr std::string_view drill_group_prefix = "__twinlog-drill.";

// A group's committed offset on the target is ours while it equals what we committed, and then follows the
// source, rewinds included. Any other is the group's own progress, and is never lowered.
struct CommitChoice {
  OurCommit ours;  // Of what was remembered, all that still holds.
  bool commits = false;
};

// `current` is unknown if the group has no committed offset on the target.
CommitChoice choose_commit(TargetOffset current, OurCommit remembered, TargetOffset translated);

// Of a commit's refusal.
bool means_live_members(protocol::ErrorCode code);

// Where a group's own progress on the target puts it on the source. Nothing if it has made none.
std::optional<SourceOffset> carry_back(TargetOffset current, OurCommit remembered,
                                       const LinkProgress& progress);

// Whether raising a group on the source would pass records that `latest` or a reset kept from being copied.
bool passes_uncopied(SourceOffset from, SourceOffset to, const LinkProgress& progress, bool starts_at_latest);

// The checkpoint for `wanted.upstream`, or nothing if it would add nothing to the `last` one written. Give
// `validated` if the group would go on from another offset.
std::optional<mm2::Checkpoint> next_checkpoint(mm2::Checkpoint wanted, const LinkProgress& progress,
                                               const mm2::Checkpoint* last,
                                               std::optional<SourceOffset> validated = {});

// Whether a group at `current` has yet to read a reverse link's copies of an earlier topic of the same name.
// The group has not met those on the other site, so it must stay where it is.
bool is_before_earlier_topics_end(const TopicPolicy& policy, const TopicPartition& source,
                                  const LinkPosition& position, TargetOffset current);

}  // namespace twinlog::mirror
