#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AlterReplicaLogDirsResponse {
  using Partition = PartitionError;

  struct Topic {
    std::string topic_name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.partitions); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> results;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.results); }
};

struct AlterReplicaLogDirsRequest {
  static constexpr Api api{.key = 34, .name = "AlterReplicaLogDirs", .versions = {1, 2}, .flexible_since = 2};
  using Response = AlterReplicaLogDirsResponse;

  using Topic = NameAndPartitions<std::int32_t>;

  struct Dir {
    std::string path;
    std::vector<Topic> topics;

    static void fields(auto& m, auto& field) { each(field, m.path, m.topics); }
  };

  std::vector<Dir> dirs;

  static void fields(auto& m, auto& field) { field(m.dirs); }
};

}  // namespace twinlog::protocol
