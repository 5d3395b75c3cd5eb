#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ListConfigResourcesResponse {
  struct Resource {
    std::string resource_name;
    ConfigResourceType resource_type = ConfigResourceType::client_metrics;

    static void fields(auto& m, auto& field) {
      field(m.resource_name);
      field(m.resource_type, since(1));
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::vector<Resource> config_resources;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.config_resources);
  }
};

struct ListConfigResourcesRequest {
  static constexpr Api api{.key = 74, .name = "ListConfigResources", .versions = {0, 1}, .flexible_since = 0};
  using Response = ListConfigResourcesResponse;

  std::vector<ConfigResourceType> resource_types;

  static void fields(auto& m, auto& field) { field(m.resource_types, since(1)); }
};

}  // namespace twinlog::protocol
