#pragma once

#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AddPartitionsToTxnResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode partition_error_code{};

    static void fields(auto& m, auto& field) { each(field, m.partition_index, m.partition_error_code); }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> results_by_partition;

    static void fields(auto& m, auto& field) { each(field, m.name, m.results_by_partition); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> results_by_topic_v3_and_below;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.results_by_topic_v3_and_below);
  }
};

struct AddPartitionsToTxnRequest {
  static constexpr Api api{.key = 24, .name = "AddPartitionsToTxn", .versions = {0, 3}, .flexible_since = 3};
  using Response = AddPartitionsToTxnResponse;

  using Topic = NameAndPartitions<std::int32_t>;

  std::string v3_and_below_transactional_id;
  ProducerId v3_and_below_producer_id;
  ProducerEpoch v3_and_below_producer_epoch;
  std::vector<Topic> v3_and_below_topics;

  static void fields(auto& m, auto& field) {
    each(field, m.v3_and_below_transactional_id, m.v3_and_below_producer_id, m.v3_and_below_producer_epoch,
         m.v3_and_below_topics);
  }
};

}  // namespace twinlog::protocol
