#pragma once

#include "common/base/ids.h"

namespace twinlog::engine {

// The transactional batches that this producer wrote between the two offsets are aborted.
struct AbortedTransaction {
  ProducerId producer_id;
  Offset first_offset;
  Offset marker_offset;
  Offset stable_offset;  // No transaction that ends later began before it.

  static void fields(auto& m, auto& field) {
    field(m.producer_id);
    field(m.first_offset);
    field(m.marker_offset);
    field(m.stable_offset);
  }
};

}  // namespace twinlog::engine
