#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ReadShareGroupStateResponse {
  struct StateBatch {
    Offset first_offset;
    Offset last_offset;
    std::int8_t delivery_state = 0;
    std::int16_t delivery_count = 0;

    static void fields(auto& m, auto& field) {
      each(field, m.first_offset, m.last_offset, m.delivery_state, m.delivery_count);
    }
  };

  struct Partition {
    std::int32_t partition = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::int32_t state_epoch = 0;
    Offset start_offset;
    std::vector<StateBatch> state_batches;

    static void fields(auto& m, auto& field) {
      each(field, m.partition, m.error_code, m.error_message, m.state_epoch, m.start_offset, m.state_batches);
    }
  };

  struct Topic {
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_id, m.partitions); }
  };

  std::vector<Topic> results;

  static void fields(auto& m, auto& field) { field(m.results); }
};

struct ReadShareGroupStateRequest {
  static constexpr Api api{.key = 84, .name = "ReadShareGroupState", .versions = {0, 0}, .flexible_since = 0};
  using Response = ReadShareGroupStateResponse;

  struct Partition {
    std::int32_t partition = 0;
    LeaderEpoch leader_epoch;  // Without one, the coordinator changes nothing.

    static void fields(auto& m, auto& field) { each(field, m.partition, m.leader_epoch); }
  };

  struct Topic {
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_id, m.partitions); }
  };

  std::string group_id;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.group_id, m.topics); }
};

}  // namespace twinlog::protocol
