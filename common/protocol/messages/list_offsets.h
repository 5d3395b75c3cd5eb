#pragma once

#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

// Values of a request's `timestamp` that ask for a place rather than a time.
inline constexpr Timestamp latest_timestamp{Duration{-1}};
inline constexpr Timestamp earliest_timestamp{Duration{-2}};
inline constexpr Timestamp max_timestamp{Duration{-3}};             // Since version 7.
inline constexpr Timestamp earliest_local_timestamp{Duration{-4}};  // Since version 8.
inline constexpr Timestamp latest_tiered_timestamp{Duration{-5}};   // Since version 9.

struct ListOffsetsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};
    Timestamp timestamp = no_timestamp;
    Offset offset;
    LeaderEpoch leader_epoch;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.error_code);
      field(m.timestamp);
      field(m.offset);
      field(m.leader_epoch, since(4));
    }
  };

  using Topic = NameAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(2));
    field(m.topics);
  }
};

struct ListOffsetsRequest {
  static constexpr Api api{.key = 2, .name = "ListOffsets", .versions = {1, 10}, .flexible_since = 6};
  using Response = ListOffsetsResponse;

  struct Partition {
    std::int32_t partition_index = 0;
    LeaderEpoch current_leader_epoch;
    Timestamp timestamp = no_timestamp;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.current_leader_epoch, since(4));
      field(m.timestamp);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  BrokerId replica_id;
  IsolationLevel isolation_level{};
  std::vector<Topic> topics;
  std::int32_t timeout_ms = 0;

  static void fields(auto& m, auto& field) {
    field(m.replica_id);
    field(m.isolation_level, since(2));
    field(m.topics);
    field(m.timeout_ms, since(10));
  }
};

}  // namespace twinlog::protocol
