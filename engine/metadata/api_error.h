#pragma once

#include <optional>
#include <string>

#include "common/protocol/error_code.h"
#include "engine/metadata/records.h"

namespace twinlog::engine {

// An error code and message for a client, or success.
struct ApiError {
  protocol::ErrorCode error{};
  std::optional<std::string> message;

  [[nodiscard]] bool ok() const { return error == protocol::ErrorCode::none; }
  static void fields(auto& m, auto& field) {
    field(m.error);
    field(m.message);
  }
};

// What the controller would do about a request. An error carries no records.
struct Decision {
  ApiError outcome;
  MetadataRecords records;
};

}  // namespace twinlog::engine
