#pragma once

#include "mirror/sync/jobs.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {

// A flow's records in the target's heartbeats topic.
class Heartbeats {
 public:
  explicit Heartbeats(FlowSites& flow);

  // `gate` makes a job that runs only on the one worker that is to emit them.
  void start(Jobs& jobs, const std::function<Job(Job)>& gate);

 private:
  Task<bool> create_topic();
  Task<bool> emit();

  FlowSites* flow_;
  InternalTopic topic_;
};

}  // namespace twinlog::mirror
