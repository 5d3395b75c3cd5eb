#pragma once

#include <map>
#include <vector>

#include "common/records/batch.h"

namespace twinlog::mirror {

// Puts the batches of a log that is read uncommitted in the order in which they took effect. Reading
// committed would not do: one frozen worker's open transaction would hide the claim that replaces it.
class CommitOrder {
 public:
  // Takes every batch in order. Returns those that take effect with it.
  std::vector<records::Batch> take(const records::Batch& batch);
  // Whether the batch at this offset was taken and still awaits its transaction's marker.
  [[nodiscard]] bool is_undecided(Offset offset) const;

 private:
  std::map<ProducerId, std::vector<records::Batch>> open_;
};

}  // namespace twinlog::mirror
