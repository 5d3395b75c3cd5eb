#pragma once

#include <unordered_map>

#include "mirror/link/links.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {

// Publishes the stored progress of this worker's links where MirrorMaker 2 looks for it, so that it can take
// the flow back. Both calls are Jobs, and write only what has changed.
class Mm2Reporter {
 public:
  Mm2Reporter(FlowContext& flow, const Links& links);

  Task<bool> write_mm2_offsets();
  Task<bool> write_offset_syncs();

 private:
  // What the topics are known to hold of a link. Another holder may have written more.
  struct Reported {
    Generation generation;
    SourceOffset mm2_offset;
    std::optional<Run> synced;  // The run whose last record was the last sync.
  };

  void for_each_link(
      const std::function<void(const TopicPartition&, const LinkProgress&, const Reported&)>& visit);

  FlowContext* flow_;
  const Links* links_;
  InternalTopic mm2_offsets_topic_;
  InternalTopic syncs_topic_;
  std::unordered_map<TopicPartition, Reported> reported_;
  io::Mutex writing_mm2_offsets_;  // An older position must not land after a newer one.
};

}  // namespace twinlog::mirror
