#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct OffsetDeleteResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.error_code);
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

  ErrorCode error_code{};
  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.error_code);
    field(m.throttle_time_ms);
    field(m.topics);
  }
};

struct OffsetDeleteRequest {
  static constexpr Api api{.key = 47, .name = "OffsetDelete", .versions = {0, 0}};
  using Response = OffsetDeleteResponse;

  struct Partition {
    std::int32_t partition_index = 0;

    static void fields(auto& m, auto& field) { field(m.partition_index); }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.partitions);
    }
  };

  std::string group_id;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.group_id);
    field(m.topics);
  }
};

}  // namespace twinlog::protocol
