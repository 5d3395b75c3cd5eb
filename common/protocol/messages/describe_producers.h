#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/api.h"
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
      field(m.producer_id);
      field(m.producer_epoch);
      field(m.last_sequence);
      field(m.last_timestamp);
      field(m.coordinator_epoch);
      field(m.current_txn_start_offset);
    }
  };

  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::vector<Producer> active_producers;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.error_code);
      field(m.error_message);
      field(m.active_producers);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.partitions);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.topics);
  }
};

struct DescribeProducersRequest {
  static constexpr Api api{.key = 61, .name = "DescribeProducers", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeProducersResponse;

  struct Topic {
    std::string name;
    std::vector<std::int32_t> partition_indexes;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.partition_indexes);
    }
  };

  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { field(m.topics); }
};

}  // namespace twinlog::protocol
