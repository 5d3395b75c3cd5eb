#pragma once

#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DeleteRecordsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    Offset low_watermark;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) {
      each(field, m.partition_index, m.low_watermark, m.error_code);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.topics); }
};

struct DeleteRecordsRequest {
  static constexpr Api api{.key = 21, .name = "DeleteRecords", .versions = {0, 2}, .flexible_since = 2};
  using Response = DeleteRecordsResponse;

  struct Partition {
    std::int32_t partition_index = 0;
    Offset offset;

    static void fields(auto& m, auto& field) { each(field, m.partition_index, m.offset); }
  };

  using Topic = NameAndPartitions<Partition>;

  std::vector<Topic> topics;
  std::int32_t timeout_ms = 0;

  static void fields(auto& m, auto& field) { each(field, m.topics, m.timeout_ms); }
};

}  // namespace twinlog::protocol
