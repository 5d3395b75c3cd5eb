#pragma once

#include "mirror/links/links.h"
#include "mirror/sync/status_board.h"

namespace twinlog::mirror {

// Measures how far this worker's links are behind, and finds the open transactions that hold them back.
class LagWatch {
 public:
  LagWatch(FlowContext& flow, Links& links, StatusBoard& board)
      : flow_(&flow), links_(&links), board_(&board) {}
  ~LagWatch() { post({}); }
  LagWatch(const LagWatch&) = delete;
  LagWatch& operator=(const LagWatch&) = delete;

  // A Job.
  Task<bool> measure();

 private:
  // A link that is behind and does not move.
  struct Standstill {
    SourceOffset at;
    Instant since;
    std::optional<OpenTransaction> cause;
  };

  Task<> explain(std::map<TopicPartition, Standstill>& standing);
  Task<OpenTransaction> describe_transaction(const TopicPartition& source, Offset first);
  void report(const TopicPartition& source, const std::optional<OpenTransaction>& cause) const;
  void post(std::vector<LinkStatus> links);

  FlowContext* flow_;
  Links* links_;
  StatusBoard* board_;
  std::map<TopicPartition, Standstill> standing_;
};

}  // namespace twinlog::mirror
