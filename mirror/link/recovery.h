#pragma once

// What a link reads from the sites before it starts. None of it writes.

#include <map>

#include "mirror/link/start_position.h"
#include "mirror/link/tail_matcher.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct LinkEnds {
  TopicPartition source;
  TopicPartition target;
  bool target_stamps_time = false;
};

// Whether the offsets from `first` to the end of the leader epoch that they were read in cannot all have held
// the committed originals of so many copies. It tells a loss from the cleaner's work.
Task<bool> lacks_originals(FlowContext& flow, const TopicPartition& source, SourceOffset first,
                           SourceOffset epoch_end, std::int64_t copies);

// Adds to the progress all that provably landed after its position. `has_jumped` is StartPosition::jumped.
Task<TailReport> recover_tail(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                              LinkProgress& progress, bool has_jumped = false);
// The same, but blind to batches from `limit` on, which a fetch may also return.
Task<TailReport> recover_tail_before(FlowContext& flow, const LinkEnds& link, PartitionOffsets offsets,
                                     LinkProgress& progress, TargetOffset limit);

// The same for copies by something else, such as a MirrorMaker 2 that was killed before it stored a position.
// Returns whether there are any. Partitions that several flows write to are left alone. If the link's own
// write from before a clean stop has landed, it only marks the progress as not resolved.
Task<bool> adopt_unrecorded_copies(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                                   LinkProgress& progress);

// Progress that has seen no epochs may have been carried past a clean election, which then looks like a loss.
// Moves the listed epoch end past all that the source still holds as it was copied.
Task<> confirm_divergence(FlowContext& flow, const LinkEnds& link, const LinkProgress* progress,
                          PartitionOffsets& offsets);

// Whether the source has this record, near the first that is as late. `stamped` is as for is_copy_of().
Task<bool> is_in_source(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                        const records::Record& copy, bool stamped);

// Whether the target partition's first or last record is also in the source partition.
Task<bool> holds_source_records(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets);

// MirrorMaker 2's offset syncs by source partition. None if their topic is missing or may not be read.
Task<std::map<TopicPartition, std::vector<Run>>> read_offset_syncs(FlowContext& flow);

}  // namespace twinlog::mirror
