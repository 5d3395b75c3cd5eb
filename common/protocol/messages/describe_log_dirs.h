#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeLogDirsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t partition_size = 0;
    std::int64_t offset_lag = 0;
    bool is_future_key = false;

    static void fields(auto& m, auto& field) {
      each(field, m.partition_index, m.partition_size, m.offset_lag, m.is_future_key);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  struct Result {
    ErrorCode error_code{};
    std::string log_dir;
    std::vector<Topic> topics;
    std::int64_t total_bytes = -1;
    std::int64_t usable_bytes = -1;

    static void fields(auto& m, auto& field) {
      field(m.error_code);
      field(m.log_dir);
      field(m.topics);
      field(m.total_bytes, since(4));
      field(m.usable_bytes, since(4));
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::vector<Result> results;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.error_code, since(3));
    field(m.results);
  }
};

struct DescribeLogDirsRequest {
  static constexpr Api api{.key = 35, .name = "DescribeLogDirs", .versions = {1, 4}, .flexible_since = 2};
  using Response = DescribeLogDirsResponse;

  using Topic = TopicAndPartitions<std::int32_t>;

  std::optional<std::vector<Topic>> topics;  // Null means all.

  static void fields(auto& m, auto& field) { field(m.topics); }
};

}  // namespace twinlog::protocol
