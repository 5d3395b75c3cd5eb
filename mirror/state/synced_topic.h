#pragma once

#include "common/protocol/field.h"

namespace twinlog::mirror {

// What config sync remembers of one target topic.
struct SyncedTopic {
  static void fields(auto& /*m*/, auto& /*field*/) {}
  friend bool operator==(const SyncedTopic&, const SyncedTopic&) = default;
};

}  // namespace twinlog::mirror
