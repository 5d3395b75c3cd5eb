#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AlterReplicaLogDirsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.error_code);
    }
  };

  struct Topic {
    std::string topic_name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) {
      field(m.topic_name);
      field(m.partitions);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> results;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.results);
  }
};

struct AlterReplicaLogDirsRequest {
  static constexpr Api api{.key = 34, .name = "AlterReplicaLogDirs", .versions = {1, 2}, .flexible_since = 2};
  using Response = AlterReplicaLogDirsResponse;

  struct Topic {
    std::string name;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.partitions);
    }
  };

  struct Dir {
    std::string path;
    std::vector<Topic> topics;

    static void fields(auto& m, auto& field) {
      field(m.path);
      field(m.topics);
    }
  };

  std::vector<Dir> dirs;

  static void fields(auto& m, auto& field) { field(m.dirs); }
};

}  // namespace twinlog::protocol
