#pragma once

#include <cstdint>
#include <string>

#include "common/base/clock.h"
#include "common/base/ids.h"

namespace twinlog::mirror {

// A topic that is to be copied, and that exists on both sites.
struct MirroredTopic {
  std::string source;
  std::string target;
  std::int32_t partitions = 0;  // Those that both sites have.
  Uuid source_id;
  Uuid target_id;
  bool source_compacted = true;  // Assumed while its settings are unknown, which is the safe side.
  bool target_stamps_time = false;
  bool is_purged = false;  // Its application deletes the records that it has read, which is no loss.
  Duration tombstones_last = std::chrono::days{1};  // The source's delete.retention.ms.

  friend bool operator==(const MirroredTopic&, const MirroredTopic&) = default;
};

}  // namespace twinlog::mirror
