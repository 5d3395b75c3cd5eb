#pragma once

#include "mirror/link/links.h"
#include "mirror/sync/status_registry.h"

namespace twinlog::mirror {

// Measures how far this worker's links are behind, and finds the open transactions that hold them back.
class LagWatch {
 public:
  LagWatch(FlowContext& flow, Links& links) : flow_(&flow), links_(&links) {}

  // A Job. It asks the source alone.
  Task<bool> measure();
  // The links now, against the last measurement. It asks nobody.
  [[nodiscard]] std::vector<LinkStatus> statuses() const;
  // Puts the last measurement in the journal, for the time when the source is gone.
  void note_lag();

  // How far the source reached when it last responded, and when that was. Nothing if it never has.
  struct SeenEnd {
    SourceOffset next;
    SourceOffset end;
    Instant taken;
    std::optional<OpenTransaction> held_by;
  };
  [[nodiscard]] std::optional<SeenEnd> seen_end(const TopicPartition& source) const;
  // Why the last measurement failed, for all links or for some.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  struct Reading {
    SourceOffset next;  // The link's progress, or without any the source's start.
    SourceOffset end;
    Instant taken;
    Timestamp waiting_since;
    Instant stands_since;     // Behind, and at `next`.
    bool has_looked = false;  // At the record there.
    std::optional<OpenTransaction> cause;
    Timestamp asked = no_timestamp;
    // An end that the link has yet to reach, and when the source had it.
    SourceOffset goal;
    Timestamp goal_asked = no_timestamp;
  };
  using Readings = std::map<TopicPartition, Reading>;

  [[nodiscard]] Reading read(const TopicPartition& source, SourceOffset next, SourceOffset end) const;
  void track_goal(const TopicPartition& source, Reading& reading);
  Task<> date_backlogs(Readings& readings);
  Task<> find_transactions(Readings& readings);
  void report(const TopicPartition& source, const std::optional<OpenTransaction>& cause) const;

  FlowContext* flow_;
  Links* links_;
  Readings readings_;
  std::string failure_;
  Timestamp asked_ = no_timestamp;  // For the last measurement.
  Timestamp noted_ = no_timestamp;
  Timestamp round_noted_ = no_timestamp;
};

}  // namespace twinlog::mirror
