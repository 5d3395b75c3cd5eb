#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

// The feature by which Twinlog's engine is told from other brokers.
inline constexpr std::string_view engine_feature = "twinlog.engine";

struct ApiVersionsResponse {
  struct ApiVersion {
    std::int16_t api_key = 0;
    std::int16_t min_version = 0;
    std::int16_t max_version = 0;

    static void fields(auto& m, auto& field) { each(field, m.api_key, m.min_version, m.max_version); }
  };

  struct SupportedFeature {
    std::string name;
    std::int16_t min_version = 0;
    std::int16_t max_version = 0;

    static void fields(auto& m, auto& field) { each(field, m.name, m.min_version, m.max_version); }
  };

  struct FinalizedFeature {
    std::string name;
    std::int16_t max_version_level = 0;
    std::int16_t min_version_level = 0;

    static void fields(auto& m, auto& field) {
      each(field, m.name, m.max_version_level, m.min_version_level);
    }
  };

  ErrorCode error_code{};
  std::vector<ApiVersion> api_keys;
  std::int32_t throttle_time_ms = 0;
  std::vector<SupportedFeature> supported_features;
  std::int64_t finalized_features_epoch = -1;
  std::vector<FinalizedFeature> finalized_features;
  bool zk_migration_ready = false;

  static void fields(auto& m, auto& field) {
    field(m.error_code);
    field(m.api_keys);
    field(m.throttle_time_ms, since(1));
    field(m.supported_features, tagged(0));
    field(m.finalized_features_epoch, tagged(1));
    field(m.finalized_features, tagged(2));
    field(m.zk_migration_ready, tagged(3));
  }
};

struct ApiVersionsRequest {
  static constexpr Api api{.key = 18, .name = "ApiVersions", .versions = {0, 4}, .flexible_since = 3};
  using Response = ApiVersionsResponse;

  std::string client_software_name;
  std::string client_software_version;

  static void fields(auto& m, auto& field) {
    field(m.client_software_name, since(3));
    field(m.client_software_version, since(3));
  }
};

}  // namespace twinlog::protocol
