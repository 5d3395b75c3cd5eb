#pragma once

// Turning a link round, so that its map goes on describing both partitions. No I/O.

#include "mirror/link/start_position.h"

namespace twinlog::mirror {

// Source offsets from `first` to before `end`.
struct SourceRange {
  SourceOffset first;
  SourceOffset end;

  friend bool operator==(const SourceRange&, const SourceRange&) = default;
};

// Forgets what a source that has lost its tail no longer holds, so that those records go home too.
void forget_lost_tail(Ledger& out, const Survey& survey);

// The ledger for the way home. It begins after the last copy, and writes after all that the source holds.
// `home_source` is the cluster id of the flow's target, and `home_topic` the name of its source topic.
Ledger turn_home(const Ledger& out, SourceOffset source_end, const std::string& home_source,
                 const std::string& home_topic);

// What the way home has not written on its target since it began: the records that the other site never got.
std::vector<SourceRange> stayed_behind(const Ledger& home);

// The ledger with which the flow goes on after a failback, from `target_end`.
// The other arguments are the cluster id of its source, and the name of its target topic.
Ledger turn_out(const Ledger& home, TargetOffset target_end, const std::string& out_source,
                const std::string& out_topic);

}  // namespace twinlog::mirror
