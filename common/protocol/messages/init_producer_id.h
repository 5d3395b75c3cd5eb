#pragma once

#include <optional>
#include <string>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct InitProducerIdResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  ProducerId producer_id;
  ProducerEpoch producer_epoch;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.producer_id, m.producer_epoch);
  }
};

struct InitProducerIdRequest {
  static constexpr Api api{.key = 22, .name = "InitProducerId", .versions = {0, 5}, .flexible_since = 2};
  using Response = InitProducerIdResponse;

  std::optional<std::string> transactional_id;
  std::int32_t transaction_timeout_ms = 0;
  ProducerId producer_id;
  ProducerEpoch producer_epoch;

  static void fields(auto& m, auto& field) {
    field(m.transactional_id);
    field(m.transaction_timeout_ms);
    field(m.producer_id, since(3));
    field(m.producer_epoch, since(3));
  }
};

}  // namespace twinlog::protocol
