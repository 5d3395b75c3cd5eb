#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeShareGroupOffsetsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    Offset start_offset;
    LeaderEpoch leader_epoch;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) {
      each(field, m.partition_index, m.start_offset, m.leader_epoch, m.error_code, m.error_message);
    }
  };

  struct Topic {
    std::string topic_name;
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.topic_id, m.partitions); }
  };

  struct Group {
    std::string group_id;
    std::vector<Topic> topics;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) {
      each(field, m.group_id, m.topics, m.error_code, m.error_message);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Group> groups;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.groups); }
};

struct DescribeShareGroupOffsetsRequest {
  static constexpr Api api{
      .key = 90, .name = "DescribeShareGroupOffsets", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeShareGroupOffsetsResponse;

  struct Topic {
    std::string topic_name;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.partitions); }
  };

  struct Group {
    std::string group_id;
    std::optional<std::vector<Topic>> topics;  // Null means all.

    static void fields(auto& m, auto& field) { each(field, m.group_id, m.topics); }
  };

  std::vector<Group> groups;

  static void fields(auto& m, auto& field) { field(m.groups); }
};

}  // namespace twinlog::protocol
