#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct OffsetFetchResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    Offset committed_offset;
    LeaderEpoch committed_leader_epoch;
    std::optional<std::string> metadata;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.committed_offset);
      field(m.committed_leader_epoch, since(5));
      field(m.metadata);
      field(m.error_code);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  struct Group {
    std::string group_id;
    std::vector<Topic> topics;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) { each(field, m.group_id, m.topics, m.error_code); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;
  ErrorCode error_code{};
  std::vector<Group> groups;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(3));
    field(m.topics, until(7));
    field(m.error_code, between(2, 7));
    field(m.groups, since(8));
  }
};

struct OffsetFetchRequest {
  static constexpr Api api{.key = 9, .name = "OffsetFetch", .versions = {1, 9}, .flexible_since = 6};
  using Response = OffsetFetchResponse;

  using Topic = NameAndIndexes;

  struct Group {
    std::string group_id;
    std::optional<std::string> member_id;
    std::int32_t member_epoch = -1;
    std::optional<std::vector<Topic>> topics;  // Null means all.

    static void fields(auto& m, auto& field) {
      field(m.group_id);
      field(m.member_id, since(9));
      field(m.member_epoch, since(9));
      field(m.topics);
    }
  };

  std::string group_id;
  std::optional<std::vector<Topic>> topics;  // Null means all.
  std::vector<Group> groups;
  bool require_stable = false;

  static void fields(auto& m, auto& field) {
    field(m.group_id, until(7));
    field(m.topics, until(7));
    field(m.groups, since(8));
    field(m.require_stable, since(7));
  }
};

}  // namespace twinlog::protocol
