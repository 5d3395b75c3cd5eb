#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct TxnOffsetCommitResponse {
  using Partition = PartitionError;
  using Topic = NameAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.topics); }
};

struct TxnOffsetCommitRequest {
  static constexpr Api api{.key = 28, .name = "TxnOffsetCommit", .versions = {0, 5}, .flexible_since = 3};
  using Response = TxnOffsetCommitResponse;

  struct Partition {
    std::int32_t partition_index = 0;
    Offset committed_offset;
    LeaderEpoch committed_leader_epoch;
    std::optional<std::string> committed_metadata;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.committed_offset);
      field(m.committed_leader_epoch, since(2));
      field(m.committed_metadata);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  std::string transactional_id;
  std::string group_id;
  ProducerId producer_id;
  ProducerEpoch producer_epoch;
  std::int32_t generation_id = -1;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.transactional_id);
    field(m.group_id);
    field(m.producer_id);
    field(m.producer_epoch);
    field(m.generation_id, since(3));
    field(m.member_id, since(3));
    field(m.group_instance_id, since(3));
    field(m.topics);
  }
};

}  // namespace twinlog::protocol
