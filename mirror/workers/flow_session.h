#pragma once

#include <memory>

#include "mirror/links/links.h"
#include "mirror/sync/group_sync.h"
#include "mirror/sync/jobs.h"
#include "mirror/sync/mm2_reporter.h"
#include "mirror/sync/topic_sync.h"
#include "mirror/workers/membership.h"

namespace twinlog::mirror {

// One flow from joining its group until it stops or its memory cannot be trusted; it then stops the
// loop that it runs on. REQUIRES: it is made on that loop, and outlives the loop's tasks.
class FlowSession {
 public:
  FlowSession(FlowSettings settings, std::size_t memory_budget);

  // Takes on what applies_in_place() allows.
  void update(const FlowSettings& settings);
  // Waits for writes in flight and stores progress, within a time limit.
  Task<> stop();

 private:
  struct Copying {
    Copying(FlowContext& flow, Links::LaneMaker make_lane);

    Links links;
    TopicSync topics;
    GroupSync groups;
    Mm2Reporter reporter;
  };

  void group_formed(bool active);
  Task<> start_copying();
  Task<bool> load_state();
  Task<bool> store_and_follow();
  Task<bool> emit_heartbeat();
  void start_heartbeats();
  Task<> finish();
  void start_over(std::string_view reason);

  FlowContext flow_;
  std::size_t memory_budget_;
  Interval report_interval_;
  Jobs jobs_;
  Membership membership_;
  InternalTopic state_topic_;
  InternalTopic heartbeats_topic_;
  bool active_ = false;
  bool stopping_ = false;
  std::unique_ptr<Copying> copying_;
};

// Whether only filters, intervals and the like differ, so that links need not stop.
bool applies_in_place(const FlowSettings& running, const FlowSettings& wanted);

}  // namespace twinlog::mirror
