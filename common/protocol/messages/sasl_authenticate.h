#pragma once

#include <optional>
#include <string>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct SaslAuthenticateResponse {
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  Bytes auth_bytes;
  std::int64_t session_lifetime_ms = 0;

  static void fields(auto& m, auto& field) {
    field(m.error_code);
    field(m.error_message);
    field(m.auth_bytes);
    field(m.session_lifetime_ms, since(1));
  }
};

struct SaslAuthenticateRequest {
  static constexpr Api api{.key = 36, .name = "SaslAuthenticate", .versions = {0, 2}, .flexible_since = 2};
  using Response = SaslAuthenticateResponse;

  Bytes auth_bytes;

  static void fields(auto& m, auto& field) { field(m.auth_bytes); }
};

}  // namespace twinlog::protocol
