#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeProducersResponse {
  struct Producer {
    ProducerId producer_id;
    std::int32_t producer_epoch = 0;  // Wider here than in any other message.
    Sequence last_sequence;
    Timestamp last_timestamp = no_timestamp;
    std::int32_t coordinator_epoch = 0;
    Offset current_txn_start_offset;

    static void fields(auto& m, auto& field) {
      each(field, m.producer_id, m.producer_epoch, m.last_sequence, m.last_timestamp, m.coordinator_epoch,
           m.current_txn_start_offset);
    }
  };

  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::vector<Producer> active_producers;

    static void fields(auto& m, auto& field) {
      each(field, m.partition_index, m.error_code, m.error_message, m.active_producers);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.topics); }
};

struct DescribeProducersRequest {
  static constexpr Api api{.key = 61, .name = "DescribeProducers", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeProducersResponse;

  using Topic = NameAndIndexes;

  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { field(m.topics); }
};

}  // namespace twinlog::protocol
