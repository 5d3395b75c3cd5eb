#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct SaslHandshakeResponse {
  ErrorCode error_code{};
  std::vector<std::string> mechanisms;

  static void fields(auto& m, auto& field) { each(field, m.error_code, m.mechanisms); }
};

struct SaslHandshakeRequest {
  static constexpr Api api{.key = 17, .name = "SaslHandshake", .versions = {0, 1}};
  using Response = SaslHandshakeResponse;

  std::string mechanism;

  static void fields(auto& m, auto& field) { field(m.mechanism); }
};

}  // namespace twinlog::protocol
