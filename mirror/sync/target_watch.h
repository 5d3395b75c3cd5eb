#pragma once

#include "mirror/link/links.h"
#include "mirror/link/writer_check.h"

namespace twinlog::mirror {

// Looks at the target partitions of this worker's links, for lost records and for foreign writes.
class TargetWatch {
 public:
  TargetWatch(FlowContext& flow, Links& links) : flow_(&flow), links_(&links) {}

  // Both are Jobs. The second reads only what the links' acknowledgements and the first leave unexplained.
  Task<bool> list_offsets();
  Task<bool> check_writers();

 private:
  struct Listed {
    TargetOffset start;
    TargetOffset end;
    Timestamp listed_at;
    Uuid topic_id;
  };

  [[nodiscard]] bool is_watched(const TopicPartition& source) const;
  [[nodiscard]] TargetOffset end_to_check(const TopicPartition& source, const LinkPosition& position) const;
  void take(const WriterCheck& check, TargetOffset checked_before);

  FlowContext* flow_;
  Links* links_;
  std::map<TopicPartition, Listed> listed_;
  std::size_t rounds_ = 0;
};

}  // namespace twinlog::mirror
