#pragma once

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// Judges, from one snapshot after another, whether a flow's writers have stopped and its links have drained.
// Does no I/O.
class DrainWatch {
 public:
  // Topics that fail `must_be_quiet` need only catch up with where they ended at the first look.
  DrainWatch(Duration quiet_for, TopicTest must_be_quiet)
      : quiet_for_(quiet_for), must_be_quiet_(std::move(must_be_quiet)) {}

  void look(const FlowSnapshot& snapshot, Instant now);

  [[nodiscard]] bool is_quiet() const { return written_.empty(); }
  [[nodiscard]] bool is_drained() const { return behind_.empty(); }
  // For how long links have been behind, and none of those has moved.
  [[nodiscard]] Duration standstill(Instant now) const;
  // What is still awaited.
  [[nodiscard]] std::string awaited() const;

 private:
  struct Seen {
    SourceOffset first_end;
    SourceOffset end;
    Instant grew;
    SourceOffset position;
  };

  Duration quiet_for_;
  TopicTest must_be_quiet_;
  std::map<TopicPartition, Seen> seen_;
  std::vector<std::string> written_;
  std::vector<std::string> behind_;
  std::int64_t lag_ = 0;
  Instant moved_;
};

}  // namespace twinlog::mirror
