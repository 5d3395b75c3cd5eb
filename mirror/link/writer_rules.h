#pragma once

// Who wrote the batches of a target partition that a link's offset map leaves out. No I/O.

#include "mirror/state/shared_partition.h"

namespace twinlog::mirror {

// Moves `checked` towards `end` for as long as the maps of this link and of the others account for each
// offset.
void pass_mapped_offsets(LinkProgress& own, const SharedPartition& shared, TargetOffset end);

// Whether the link sent the batch under an earlier producer epoch, and it landed unseen after the last
// failback.
bool is_late_after_failback(const LinkProgress& own, const records::BatchHeader& header);

struct SeenBatch {
  records::BatchHeader header;
  bool holds_records = false;  // It is no marker, and neither empty nor aborted.
  bool is_orphan = false;      // It is late, and the source has lost its originals.
};

// Moves `checked` past the batches, which begin at it, and counts the foreign ones. It stops at a batch of
// this link that is not acknowledged yet, and at `end`.
void check_batches(LinkProgress& own, const SharedPartition& shared, const std::vector<SeenBatch>& batches,
                   TargetOffset end);

}  // namespace twinlog::mirror
