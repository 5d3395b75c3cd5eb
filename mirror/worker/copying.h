#pragma once

#include "mirror/access/acl_sync.h"
#include "mirror/schemas/schema_sync.h"
#include "mirror/switches/switch_watch.h"
#include "mirror/sync/flow_meter.h"
#include "mirror/sync/group_sync.h"
#include "mirror/sync/lag_watch.h"
#include "mirror/sync/mm2_reporter.h"
#include "mirror/sync/stall_watch.h"
#include "mirror/sync/state_cleanup.h"
#include "mirror/sync/target_watch.h"
#include "mirror/sync/topic_sync.h"
#include "mirror/worker/committer.h"
#include "mirror/worker/heartbeats.h"
#include "mirror/worker/verdict_watch.h"
#include "mirror/worker/worker_fencing.h"

namespace twinlog::mirror {

// The parts of an enabled flow, and their schedules.
class Copying {
 public:
  Copying(FlowContext& flow, WorkerIdentity self, std::size_t memory_budget, StatusRegistry& statuses);

  void start();
  WorkerFencing& fencing() { return fencing_; }
  // Call after the flow's settings have changed.
  void reschedule();
  // Waits for writes in flight, stores progress and frees the slots.
  Task<> stop();

 private:
  // For the jobs that cost in proportion to the links.
  struct Pace {
    Interval lag;
    Interval offset_syncs;
    Interval target_review;
    Interval leaders;
    Duration between_posts;

    static Pace of(std::size_t links);
  };

  void schedule_own_links();
  void schedule_leader_jobs();
  Job if_leader(Job job);
  Task<bool> run_if_leader(Job job);
  Task<> store_link_progress();
  Task<bool> store_progress();
  Task<bool> report_state_damage();
  Task<bool> acknowledge_commands();
  Task<bool> share_throttle();
  Task<> report_last_progress();
  Task<bool> warn_of_buffers();
  Task<bool> measure_lag();
  Task<bool> keep_status_fresh();
  void post_status();
  void post_sample(const std::vector<LinkStatus>& own);

  FlowContext* flow_;
  StatusRegistry* statuses_;
  PipelineContext pipeline_context_;
  Links links_;
  WorkerFencing fencing_;
  std::optional<Committer> committer_;
  TopicSync topics_;
  GroupSync groups_;
  AclSync acls_;
  SchemaSync schemas_;
  Mm2Reporter reporter_;
  LagWatch lag_;
  StallWatch stalls_;
  TargetWatch target_;
  StateCleanup cleanup_;
  SwitchWatch switches_;
  VerdictWatch verdict_;
  Heartbeats heartbeats_;
  FlowMeter meter_;
  Pace pace_;
  Instant post_due_;
  Interval report_interval_;
  Interval group_sync_interval_;
  Interval cleanup_interval_;
  Offset commands_acknowledged_{0};
  Offset foreign_reported_;
  Offset damage_reported_;
  Jobs jobs_;
  Jobs commits_;  // These go on while the flow stops.
};

}  // namespace twinlog::mirror
