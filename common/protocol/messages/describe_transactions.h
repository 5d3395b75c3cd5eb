#pragma once

#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeTransactionsResponse {
  struct Topic {
    std::string topic;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) {
      field(m.topic);
      field(m.partitions);
    }
  };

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
      field(m.error_code);
      field(m.transactional_id);
      field(m.transaction_state);
      field(m.transaction_timeout_ms);
      field(m.transaction_start_time_ms);
      field(m.producer_id);
      field(m.producer_epoch);
      field(m.topics);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Transaction> transaction_states;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.transaction_states);
  }
};

struct DescribeTransactionsRequest {
  static constexpr Api api{
      .key = 65, .name = "DescribeTransactions", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeTransactionsResponse;

  std::vector<std::string> transactional_ids;

  static void fields(auto& m, auto& field) { field(m.transactional_ids); }
};

}  // namespace twinlog::protocol
