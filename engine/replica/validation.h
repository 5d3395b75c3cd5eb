#pragma once

// The checks on a client's batch that need no state, with the responses that Apache Kafka gives.

#include <string>
#include <variant>
#include <vector>

#include "common/protocol/error_code.h"
#include "common/records/batch.h"
#include "engine/settings/topic_config.h"

namespace twinlog::engine {

// A batch may unpack to this much, or to max.message.bytes if that is more.
inline constexpr std::size_t unpacked_batch_limit = std::size_t{128} << 20;

struct BatchError {
  struct RecordError {
    std::int32_t index = 0;
    std::string reason;
  };

  protocol::ErrorCode error = protocol::ErrorCode::none;
  std::string reason;
  std::vector<RecordError> records;  // The first thousand.
};

using CheckedBatch = std::variant<records::Batch, BatchError>;

// The one batch that a produce request must hold for a partition.
CheckedBatch single_batch(const Bytes& records, bool zstd_allowed);

// Checks the batch and each record, and gives it the topic's timestamps and codec. It may change the
// bytes in place. A payload that does not unpack within `unpacked_limit` is UNKNOWN_SERVER_ERROR.
CheckedBatch validate(records::Batch batch, const TopicConfig& config, Timestamp now,
                      std::size_t unpacked_limit);

}  // namespace twinlog::engine
