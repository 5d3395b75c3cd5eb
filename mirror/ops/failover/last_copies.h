#pragma once

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// A promoted link, checked against the source that has come back.
struct LastCopies {
  LinkProgress progress;  // With what a killed worker had not stored, and without what the source has lost.
  // The source has lost records that were copied, so the copies past the progress must be copied back too.
  bool source_has_lost = false;
  TargetOffset end;  // Of the copies, whether or not the source still has their originals.
};

// Whether a worker that had not heard of the failover started the link, after applications had begun to fill
// the target's topic. Each of these REQUIRES: the link has progress.
bool has_started_after_failover(const FlowContext& out, const LinkSnapshot& link);
Task<LastCopies> find_last_copies(FlowContext& out, const LinkSnapshot& link, bool is_compacted);
// What a cut-off worker had sent, and has landed after those, perhaps among applications' records.
Task<std::vector<Run>> match_late_copies(FlowContext& out, const LinkSnapshot& link, LastCopies last);

}  // namespace twinlog::mirror
