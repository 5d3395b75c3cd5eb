#pragma once

#include "common/base/ids.h"
#include "common/protocol/field.h"

namespace twinlog::engine {

// The transactional batches that this producer wrote between the two offsets are aborted.
struct AbortedTransaction {
  ProducerId producer_id;
  Offset first_offset;
  Offset marker_offset;
  Offset stable_offset;  // No transaction that ends later began before it.

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.producer_id, m.first_offset, m.marker_offset, m.stable_offset);
  }
};

}  // namespace twinlog::engine
