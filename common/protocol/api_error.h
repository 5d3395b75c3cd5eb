#pragma once

#include <optional>
#include <string>

#include "common/protocol/error_code.h"
#include "common/protocol/field.h"

namespace twinlog::protocol {

// An error code with the broker's message, or success.
struct ApiError {
  ErrorCode error{};
  std::optional<std::string> message;

  [[nodiscard]] bool ok() const { return error == ErrorCode::none; }
  [[nodiscard]] std::string text() const {
    return std::string{name(error)} + (message && !message->empty() ? " (" + *message + ")" : "");
  }
  static void fields(auto& m, auto& field) { each(field, m.error, m.message); }
};

}  // namespace twinlog::protocol
