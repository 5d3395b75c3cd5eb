#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct OffsetCommitResponse {
  using Partition = PartitionError;
  using Topic = NameAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(3));
    field(m.topics);
  }
};

struct OffsetCommitRequest {
  static constexpr Api api{.key = 8, .name = "OffsetCommit", .versions = {2, 9}, .flexible_since = 8};
  using Response = OffsetCommitResponse;

  struct Partition {
    std::int32_t partition_index = 0;
    Offset committed_offset;
    LeaderEpoch committed_leader_epoch;
    std::optional<std::string> committed_metadata;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.committed_offset);
      field(m.committed_leader_epoch, since(6));
      field(m.committed_metadata);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  std::string group_id;
  std::int32_t generation_id_or_member_epoch = -1;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::int64_t retention_time_ms = -1;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.group_id);
    field(m.generation_id_or_member_epoch);
    field(m.member_id);
    field(m.group_instance_id, since(7));
    field(m.retention_time_ms, until(4));
    field(m.topics);
  }
};

}  // namespace twinlog::protocol
