#pragma once

#include <unordered_map>

#include "mirror/pipeline/pipeline_context.h"
#include "mirror/sync/lag_watch.h"

namespace twinlog::mirror {

// Finds the links that are behind, or may be, and whose stored progress stands still, whatever the cause.
// It asks nobody, so it works while both sites are silent.
class StallWatch {
 public:
  StallWatch(const StateStore& store, PipelineContext& context, Links& links, const LagWatch& lag)
      : store_(&store), context_(&context), links_(&links), lag_(&lag) {}

  void look(Instant now);

 private:
  struct Movement {
    SourceOffset stored;
    Instant since;  // When it last moved, or was known to have no lag.
  };

  [[nodiscard]] std::string reason_for(const TopicPartition& source, Instant now) const;
  void report(const std::map<std::string, std::vector<TopicPartition>>& by_reason);

  const StateStore* store_;
  PipelineContext* context_;
  Links* links_;
  const LagWatch* lag_;
  std::unordered_map<TopicPartition, Movement> movements_;
  std::set<std::string> reported_;  // Reasons.
};

}  // namespace twinlog::mirror
