#pragma once

// A source can lose the tail of a log and keep the offsets that groups had committed in it. Those then count
// records that the groups have never read.

#include <map>
#include <optional>
#include <set>

#include "common/io/mutex.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// For links that start together. It reads the groups at most once.
class StaleCommitFinder {
 public:
  explicit StaleCommitFinder(FlowContext& flow) : flow_(&flow) {}

  // Notes the offsets that groups have committed past the start of a loss. If the groups cannot be read, it
  // notes all of the lost ones.
  Task<> find(TopicPartition source, LostRange lost, LinkPosition& position);

 private:
  Task<> read_groups();

  FlowContext* flow_;
  io::Mutex reading_;
  bool has_tried_ = false;
  std::optional<std::map<TopicPartition, std::set<Offset>>> committed_;
};

}  // namespace twinlog::mirror
