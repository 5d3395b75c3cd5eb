#pragma once

#include <string>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AddOffsetsToTxnResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.error_code); }
};

struct AddOffsetsToTxnRequest {
  static constexpr Api api{.key = 25, .name = "AddOffsetsToTxn", .versions = {0, 4}, .flexible_since = 3};
  using Response = AddOffsetsToTxnResponse;

  std::string transactional_id;
  ProducerId producer_id;
  ProducerEpoch producer_epoch;
  std::string group_id;

  static void fields(auto& m, auto& field) {
    each(field, m.transactional_id, m.producer_id, m.producer_epoch, m.group_id);
  }
};

}  // namespace twinlog::protocol
