#pragma once

#include <vector>

#include "common/base/ids.h"
#include "common/protocol/field.h"

namespace twinlog::engine {

struct EpochEnd {
  LeaderEpoch epoch;
  Offset end_offset;

  friend bool operator==(const EpochEnd&, const EpochEnd&) = default;
};

// Where each leader began to write. Consumers and followers use it to detect a log truncation.
class LeaderEpochs {
 public:
  // Notes that `epoch` writes at `offset`, which is the log's end.
  void note(LeaderEpoch epoch, Offset offset);
  // For a log that has been cut back to `end`.
  void forget_from(Offset end);
  // The epoch that wrote `offset`, or would.
  [[nodiscard]] LeaderEpoch at(Offset offset) const;
  // The greatest epoch up to `wanted`, and where the next began. Unknown for one not reached yet.
  [[nodiscard]] EpochEnd end_of(LeaderEpoch wanted, Offset log_end) const;

  static void fields(auto& m, auto& field) { field(m.starts_); }

 private:
  struct Start {
    LeaderEpoch epoch;
    Offset offset;

    static void fields(auto& m, auto& field) { protocol::each(field, m.epoch, m.offset); }
  };

  std::vector<Start> starts_;  // Rising in both members.
};

}  // namespace twinlog::engine
