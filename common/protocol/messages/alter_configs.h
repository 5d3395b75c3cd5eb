#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AlterConfigsResponse {
  struct Result {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    ConfigResourceType resource_type{};
    std::string resource_name;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.error_message, m.resource_type, m.resource_name);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> responses;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.responses); }
};

struct AlterConfigsRequest {
  static constexpr Api api{.key = 33, .name = "AlterConfigs", .versions = {0, 2}, .flexible_since = 2};
  using Response = AlterConfigsResponse;

  struct Config {
    std::string name;
    std::optional<std::string> value;

    static void fields(auto& m, auto& field) { each(field, m.name, m.value); }
  };

  struct Resource {
    ConfigResourceType resource_type{};
    std::string resource_name;
    std::vector<Config> configs;

    static void fields(auto& m, auto& field) { each(field, m.resource_type, m.resource_name, m.configs); }
  };

  std::vector<Resource> resources;
  bool validate_only = false;

  static void fields(auto& m, auto& field) { each(field, m.resources, m.validate_only); }
};

}  // namespace twinlog::protocol
