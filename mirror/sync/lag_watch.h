#pragma once

#include "mirror/links/links.h"
#include "mirror/sync/status_board.h"

namespace twinlog::mirror {

// Measures how far this worker's links are behind, and finds the open transactions that hold them back.
class LagWatch {
 public:
  LagWatch(FlowContext& flow, Links& links) : flow_(&flow), links_(&links) {}

  // A Job. It asks the source alone.
  Task<bool> measure();
  // The links now, against the last measurement. It asks nobody.
  [[nodiscard]] std::vector<LinkStatus> statuses() const;

 private:
  struct Reading {
    SourceOffset next;  // The link's progress, or without any the source's start.
    SourceOffset end;
    Instant taken;
    Timestamp waiting_since;
    Instant stands_since;     // Behind, and at `next`.
    bool has_looked = false;  // At the record there.
    std::optional<OpenTransaction> cause;
  };
  using Readings = std::map<TopicPartition, Reading>;

  [[nodiscard]] Reading read(const TopicPartition& source, SourceOffset next, SourceOffset end) const;
  Task<> date_backlogs(Readings& readings);
  Task<> find_transactions(Readings& readings);
  void report(const TopicPartition& source, const std::optional<OpenTransaction>& cause) const;

  FlowContext* flow_;
  Links* links_;
  Readings readings_;
};

}  // namespace twinlog::mirror
