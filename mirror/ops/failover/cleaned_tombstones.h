#pragma once

#include "mirror/ops/failover/table_repeats.h"

namespace twinlog::mirror {

// After a failover that outlasted delete.retention.ms, a site may have cleaned a tombstone that the other
// never got. This writes it to the flow's source again, from where the resumed flow copies it. A value
// that the source lacks because it lost a commit marker would look the same, and is written back first.
// `compacted` has the reverse links of compacted topics, which are drained, and whose tables are merged.
Task<> repeat_cleaned_tombstones(TableRepeats& repeats, FlowPair flows,
                                 const std::vector<const LinkSnapshot*>& compacted);

// The keys that the target has had and deleted, whatever has stayed on the source since. Each is given as the
// target has it, and as the source has it. It misses those whose earlier values the source has cleaned away.
Task<std::map<std::string, std::string>> find_keys_deleted_on_target(FlowPair flows,
                                                                     const LinkSnapshot& link);

// Where the tables of a reverse link differ, though no record is left to show it.
struct CleanedKeys {
  std::set<Offset> lost_by_target;             // The last records of their keys on the flow's source.
  std::vector<std::string> deleted_by_source;  // As its target has them.
};
Task<CleanedKeys> find_cleaned_keys(FlowPair flows, const LinkSnapshot& link);

}  // namespace twinlog::mirror
