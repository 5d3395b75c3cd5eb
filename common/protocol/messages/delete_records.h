#pragma once

#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DeleteRecordsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    Offset low_watermark;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.low_watermark);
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

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.topics);
  }
};

struct DeleteRecordsRequest {
  static constexpr Api api{.key = 21, .name = "DeleteRecords", .versions = {0, 2}, .flexible_since = 2};
  using Response = DeleteRecordsResponse;

  struct Partition {
    std::int32_t partition_index = 0;
    Offset offset;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.offset);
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

  std::vector<Topic> topics;
  std::int32_t timeout_ms = 0;

  static void fields(auto& m, auto& field) {
    field(m.topics);
    field(m.timeout_ms);
  }
};

}  // namespace twinlog::protocol
