#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ListTransactionsResponse {
  struct Transaction {
    std::string transactional_id;
    ProducerId producer_id;
    std::string transaction_state;

    static void fields(auto& m, auto& field) {
      each(field, m.transactional_id, m.producer_id, m.transaction_state);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::vector<std::string> unknown_state_filters;
  std::vector<Transaction> transaction_states;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.unknown_state_filters, m.transaction_states);
  }
};

struct ListTransactionsRequest {
  static constexpr Api api{.key = 66, .name = "ListTransactions", .versions = {0, 2}, .flexible_since = 0};
  using Response = ListTransactionsResponse;

  std::vector<std::string> state_filters;
  std::vector<ProducerId> producer_id_filters;
  std::int64_t duration_filter = -1;
  std::optional<std::string> transactional_id_pattern;

  static void fields(auto& m, auto& field) {
    field(m.state_filters);
    field(m.producer_id_filters);
    field(m.duration_filter, since(1));
    field(m.transactional_id_pattern, since(2));
  }
};

}  // namespace twinlog::protocol
