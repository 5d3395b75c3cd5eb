#pragma once

#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeTransactionsResponse {
  using Topic = TopicAndPartitions<std::int32_t>;

  struct Transaction {
    ErrorCode error_code{};
    std::string transactional_id;
    std::string transaction_state;
    std::int32_t transaction_timeout_ms = 0;
    Timestamp transaction_start_time_ms = no_timestamp;
    ProducerId producer_id;
    ProducerEpoch producer_epoch;
    std::vector<Topic> topics;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.transactional_id, m.transaction_state, m.transaction_timeout_ms,
           m.transaction_start_time_ms, m.producer_id, m.producer_epoch, m.topics);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Transaction> transaction_states;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.transaction_states); }
};

struct DescribeTransactionsRequest {
  static constexpr Api api{
      .key = 65, .name = "DescribeTransactions", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeTransactionsResponse;

  std::vector<std::string> transactional_ids;

  static void fields(auto& m, auto& field) { field(m.transactional_ids); }
};

}  // namespace twinlog::protocol
