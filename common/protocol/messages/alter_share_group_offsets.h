#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AlterShareGroupOffsetsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) {
      each(field, m.partition_index, m.error_code, m.error_message);
    }
  };

  struct Topic {
    std::string topic_name;
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.topic_id, m.partitions); }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::vector<Topic> responses;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.error_message, m.responses);
  }
};

struct AlterShareGroupOffsetsRequest {
  static constexpr Api api{
      .key = 91, .name = "AlterShareGroupOffsets", .versions = {0, 0}, .flexible_since = 0};
  using Response = AlterShareGroupOffsetsResponse;

  struct Partition {
    std::int32_t partition_index = 0;
    Offset start_offset;

    static void fields(auto& m, auto& field) { each(field, m.partition_index, m.start_offset); }
  };

  struct Topic {
    std::string topic_name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.partitions); }
  };

  std::string group_id;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.group_id, m.topics); }
};

}  // namespace twinlog::protocol
