#pragma once

// Whether a source still holds what was copied from it. Leader epochs do not always tell: a cluster that is
// restored from a backup gives the same epochs and offsets to other records.

#include "mirror/link/recovery.h"

namespace twinlog::mirror {

struct CopiedLink {
  LinkEnds ends;
  PartitionOffsets offsets;
  LinkProgress progress;
  // One of these is set afterwards, if the source is found to differ or cannot be asked.
  std::optional<SourceOffset> diverges_at;  // It is never too late.
  std::optional<Error> failure;

  // Keeps a failure to read one of its partitions, unless the link can do without.
  void note_failure(const Error& of_read);
};

// Finds a record before each link's position that is newer than all it has read, and so was written since.
// `offsets.source_end` is then cut to that. It costs one ListOffsets request for each broker.
Task<> find_newer_records(client::Cluster& source_site, std::vector<CopiedLink>& links);

// The same for a key or value and for its copy.
std::size_t hash_without_schema_id(std::optional<std::string_view> bytes);

// Sets `offsets.target_lost_from` where the target's leader epochs show a loss. It needs no source.
Task<> check_target_epochs(FlowContext& flow, std::vector<CopiedLink>& links);

// As find_newer_records(), and compares each link's last copied record on both sites. Where those differ, it
// finds the first that does. It sets `offsets.target_lost_from` instead if another producer has written in
// the copy's place.
Task<> find_divergence(FlowContext& flow, std::vector<CopiedLink>& links);

}  // namespace twinlog::mirror
