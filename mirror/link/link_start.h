#pragma once

#include <optional>
#include <vector>

#include "mirror/link/mirrored_topic.h"
#include "mirror/link/rejected_record.h"
#include "mirror/pipeline/pipeline.h"
#include "mirror/state/link_progress.h"

namespace twinlog::mirror {

// One link's way through prepare_starts().
struct LinkStart {
  LinkId id;
  MirroredTopic topic;
  std::int32_t partition = 0;
  bool idempotent = true;  // Whether the target takes batches under a producer id.
  bool needs_new_epoch = false;
  // The target has refused this stamp for longer than a retriable error would explain.
  std::optional<records::ProducerStamp> stuck_at;
  // Writes up to here must be below the high watermark before the link bumps its epoch. Kept between tries.
  std::optional<TargetOffset> awaited_end;
  std::optional<TargetOffset> target_lost_from;
  std::optional<RejectedRecord> rejected;
  const bool* outdated = nullptr;  // Once it is set, the progress is left alone.
  std::vector<ClusterTopic> new_upstream;
  ProducerId transaction_producer;  // Under exactly-once.

  // One of these is set afterwards, unless the start is outdated.
  std::optional<LinkAssignment> assignment;
  std::optional<LinkStop> failure;
  SourceOffset recovered_gap;  // The first in the source among the unrecorded copies that it has found.
  bool announces = false;      // The other flows must get time to read what it has stored.
};

}  // namespace twinlog::mirror
