#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct OffsetDeleteResponse {
  using Partition = PartitionError;
  using Topic = NameAndPartitions<Partition>;

  ErrorCode error_code{};
  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.error_code, m.throttle_time_ms, m.topics); }
};

struct OffsetDeleteRequest {
  static constexpr Api api{.key = 47, .name = "OffsetDelete", .versions = {0, 0}};
  using Response = OffsetDeleteResponse;

  struct Partition {
    std::int32_t partition_index = 0;

    static void fields(auto& m, auto& field) { field(m.partition_index); }
  };

  using Topic = NameAndPartitions<Partition>;

  std::string group_id;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.group_id, m.topics); }
};

}  // namespace twinlog::protocol
