#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ProduceResponse {
  struct RecordError {
    std::int32_t batch_index = 0;
    std::optional<std::string> batch_index_error_message;

    static void fields(auto& m, auto& field) { each(field, m.batch_index, m.batch_index_error_message); }
  };

  struct Partition {
    std::int32_t index = 0;
    ErrorCode error_code{};
    Offset base_offset;
    Timestamp log_append_time_ms = no_timestamp;
    Offset log_start_offset;
    std::vector<RecordError> record_errors;
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) {
      field(m.index);
      field(m.error_code);
      field(m.base_offset);
      field(m.log_append_time_ms);
      field(m.log_start_offset, since(5));
      field(m.record_errors, since(8));
      field(m.error_message, since(8));
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partition_responses;

    static void fields(auto& m, auto& field) { each(field, m.name, m.partition_responses); }
  };

  std::vector<Topic> responses;
  std::int32_t throttle_time_ms = 0;

  static void fields(auto& m, auto& field) { each(field, m.responses, m.throttle_time_ms); }
};

struct ProduceRequest {
  static constexpr Api api{.key = 0, .name = "Produce", .versions = {3, 12}, .flexible_since = 9};
  using Response = ProduceResponse;

  struct Partition {
    std::int32_t index = 0;
    Records records;

    static void fields(auto& m, auto& field) { each(field, m.index, m.records); }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partition_data;

    static void fields(auto& m, auto& field) { each(field, m.name, m.partition_data); }
  };

  std::optional<std::string> transactional_id;
  std::int16_t acks = 0;
  std::int32_t timeout_ms = 0;
  std::vector<Topic> topic_data;

  static void fields(auto& m, auto& field) {
    each(field, m.transactional_id, m.acks, m.timeout_ms, m.topic_data);
  }
};

}  // namespace twinlog::protocol
