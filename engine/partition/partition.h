#pragma once

#include <functional>

#include "common/io/task.h"
#include "common/protocol/error_code.h"
#include "engine/log/log_settings.h"
#include "engine/log/marker.h"

namespace twinlog::engine {

// What the metadata says of one partition.
struct PartitionSpec {
  TopicPartition name;
  Uuid topic_id;
  LeaderEpoch leader_epoch{0};
  LogSettings settings;
};

// Where a batch was stored, or why it was not.
struct Appended {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Offset base_offset;
  Offset end_offset;
};

// One partition, as its leader sees it. It belongs to one loop.
class Partition {
 public:
  [[nodiscard]] const PartitionSpec& spec() const;
  [[nodiscard]] Offset start_offset() const;
  [[nodiscard]] Offset end_offset() const;
  [[nodiscard]] Offset high_watermark() const;
  [[nodiscard]] Offset last_stable_offset() const;

  // Appends a coordinator's batch, made by records::BatchBuilder, without suspending. A transactional
  // one carries its producer's id and epoch, and no sequence. Answer the client only after committed().
  // Refusals: MESSAGE_TOO_LARGE, RECORD_LIST_TOO_LARGE, INVALID_PRODUCER_EPOCH, KAFKA_STORAGE_ERROR, and
  // NOT_LEADER_OR_FOLLOWER once removed.
  Appended append_internal(records::Batch batch, Timestamp now);
  // Waits until all before `end` is below the high watermark, and on disk if the flush settings ask.
  Task<protocol::ErrorCode> committed(Offset end, Instant deadline);
  // Blocks while it shows every batch in order, markers and aborted ones too (see read_marker()).
  // Damage is logged and passed over. Throws DiskError.
  void replay(const std::function<void(const records::Batch&)>& visit);
};

}  // namespace twinlog::engine
