#pragma once

#include <string>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct EndTxnResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  ProducerId producer_id;
  ProducerEpoch producer_epoch;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.error_code);
    field(m.producer_id, since(5));
    field(m.producer_epoch, since(5));
  }
};

struct EndTxnRequest {
  static constexpr Api api{.key = 26, .name = "EndTxn", .versions = {0, 5}, .flexible_since = 3};
  using Response = EndTxnResponse;

  std::string transactional_id;
  ProducerId producer_id;
  ProducerEpoch producer_epoch;
  bool committed = false;

  static void fields(auto& m, auto& field) {
    each(field, m.transactional_id, m.producer_id, m.producer_epoch, m.committed);
  }
};

}  // namespace twinlog::protocol
