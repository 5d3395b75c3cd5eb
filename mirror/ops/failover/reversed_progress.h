#pragma once

// Reversing a link, so that its map goes on describing both partitions. No I/O.

#include "mirror/ops/status/inactive_site.h"

namespace twinlog::mirror {

// Forgets what a source that has lost its tail no longer holds, so that those records are copied back too.
void forget_lost_tail(LinkProgress& out, const PartitionOffsets& offsets);

// The progress for the reverse flow. It begins after the last copy, and writes after all that the source
// holds. `home_source` is the cluster id of the flow's target, and `home_topic` the name of its source topic.
LinkProgress reverse_progress(const LinkProgress& out, SourceOffset source_end,
                              const std::string& reverse_source, const std::string& home_topic);

// What the reverse flow has not written on its target since it began: the records that the other site never
// got.
std::vector<OffsetRange> stayed_behind(const LinkProgress& back);
// The ranges are in order.
bool lies_in(const std::vector<OffsetRange>& ranges, Offset offset);

// For a link that has gone back, so that none reaches past its position.
void end_failover_ranges(LinkPosition& position);
// The progress of a reverse link that is not to copy its source's records before `end`, since they are
// rescued.
LinkProgress pass_rescued(LinkProgress back, SourceOffset end);

// The progress with which the flow goes on after a failback, from `target_end`. `before` is what it had at
// the failover, if anything. The other arguments are the cluster id of its source, and the name of its target
// topic.
LinkProgress resume_progress(const LinkProgress& back, const LinkProgress* before, TargetOffset target_end,
                             const std::string& out_source, const std::string& out_topic);

// Every id that the link has written under, for its batches from `first` on.
std::vector<LinkProducer> producers_of(const LinkProgress& progress, TargetOffset first);

}  // namespace twinlog::mirror
