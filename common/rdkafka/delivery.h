#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/ids.h"

namespace twinlog::rdkafka {

enum class DeliveryStatus : std::uint8_t {
  stored,
  withdrawn,  // Its producer failed or was told to give up. Nothing is wrong with the record.
  too_large,  // It, or the batch that it was in.
  refused,    // It, or another record of its batch, is invalid on this topic.
  denied,     // Nothing can be written here until the operator acts.
  failed,     // For a reason that may pass.
};

// What became of one record that was given to a producer.
struct Delivery {
  DeliveryStatus fate = DeliveryStatus::stored;
  Offset offset;           // If stored.
  bool in_doubt = false;   // It may be on the broker although `fate` says otherwise.
  std::string_view cause;  // If not stored. Static text.
};

}  // namespace twinlog::rdkafka
