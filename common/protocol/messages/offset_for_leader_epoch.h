#pragma once

#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct OffsetForLeaderEpochResponse {
  struct Partition {
    ErrorCode error_code{};
    std::int32_t partition = 0;
    LeaderEpoch leader_epoch;
    Offset end_offset;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.partition, m.leader_epoch, m.end_offset);
    }
  };

  using Topic = TopicAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.topics); }
};

struct OffsetForLeaderEpochRequest {
  static constexpr Api api{
      .key = 23, .name = "OffsetForLeaderEpoch", .versions = {2, 4}, .flexible_since = 4};
  using Response = OffsetForLeaderEpochResponse;

  struct Partition {
    std::int32_t partition = 0;
    LeaderEpoch current_leader_epoch;
    LeaderEpoch leader_epoch;

    static void fields(auto& m, auto& field) {
      each(field, m.partition, m.current_leader_epoch, m.leader_epoch);
    }
  };

  using Topic = TopicAndPartitions<Partition>;

  BrokerId replica_id = BrokerId{-2};
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.replica_id, since(3));
    field(m.topics);
  }
};

}  // namespace twinlog::protocol
