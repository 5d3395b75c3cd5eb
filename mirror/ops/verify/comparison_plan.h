#pragma once

#include "common/client/topics.h"
#include "mirror/ops/status/snapshot.h"
#include "mirror/ops/verify/stretches.h"

namespace twinlog::mirror {

// All that is known of a link before its records are read.
struct ComparisonPlan {
  LinkEnds ends;
  PartitionOffsets offsets;
  LinkProgress progress;
  SharedPartition shared;
  LinkRules rules;
  std::vector<MapEntry> entries;
  std::vector<Stretch> stretches;
  std::optional<std::int64_t> source_retention_bytes;
};

struct ComparisonScope {
  SourceOffset goal;
  // Where each log's records from the time asked for begin. Unknown if it has none, and 0 for no such limit.
  BothSides<Offset> since{Offset{0}, Offset{0}};
  Timestamp now;
};

// Does no I/O. The flow must have read its neighbours and mm2-offsets since the link's offsets were listed.
ComparisonPlan plan_comparison(FlowContext& flow, const LinkSnapshot& link,
                               BothSides<const client::TopicConfigs*> configs, const ComparisonScope& scope);

}  // namespace twinlog::mirror
