#pragma once

#include <map>

#include "mirror/links/links.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {

// Publishes the links' progress where MirrorMaker 2 looks for it, so that it can take the flow back.
// Both calls are Jobs, and write only what has changed.
class Mm2Reporter {
 public:
  Mm2Reporter(FlowContext& flow, const Links& links);

  Task<bool> write_positions();
  Task<bool> write_offset_syncs();

 private:
  FlowContext* flow_;
  const Links* links_;
  InternalTopic positions_topic_;
  InternalTopic syncs_topic_;
  std::map<TopicPartition, SourceOffset> positions_;
  std::map<TopicPartition, Run> synced_;  // The run whose last record was the last sync.
};

}  // namespace twinlog::mirror
