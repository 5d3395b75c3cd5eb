#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct FindCoordinatorResponse {
  struct Coordinator {
    std::string key;
    BrokerId node_id;
    std::string host;
    std::int32_t port = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) {
      each(field, m.key, m.node_id, m.host, m.port, m.error_code, m.error_message);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  BrokerId node_id;
  std::string host;
  std::int32_t port = 0;
  std::vector<Coordinator> coordinators;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(1));
    field(m.error_code, until(3));
    field(m.error_message, between(1, 3));
    field(m.node_id, until(3));
    field(m.host, until(3));
    field(m.port, until(3));
    field(m.coordinators, since(4));
  }
};

struct FindCoordinatorRequest {
  static constexpr Api api{.key = 10, .name = "FindCoordinator", .versions = {0, 6}, .flexible_since = 3};
  using Response = FindCoordinatorResponse;

  std::string key;
  CoordinatorType key_type{};
  std::vector<std::string> coordinator_keys;

  static void fields(auto& m, auto& field) {
    field(m.key, until(3));
    field(m.key_type, since(1));
    field(m.coordinator_keys, since(4));
  }
};

}  // namespace twinlog::protocol
