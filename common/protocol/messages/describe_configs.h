#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeConfigsResponse {
  struct Synonym {
    std::string name;
    std::optional<std::string> value;
    ConfigSource source{};

    static void fields(auto& m, auto& field) { each(field, m.name, m.value, m.source); }
  };

  struct Config {
    std::string name;
    std::optional<std::string> value;
    bool read_only = false;
    ConfigSource config_source = ConfigSource::absent;
    bool is_sensitive = false;
    std::vector<Synonym> synonyms;
    ConfigType config_type{};
    std::optional<std::string> documentation;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.value);
      field(m.read_only);
      field(m.config_source);
      field(m.is_sensitive);
      field(m.synonyms);
      field(m.config_type, since(3));
      field(m.documentation, since(3));
    }
  };

  struct Result {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    ConfigResourceType resource_type{};
    std::string resource_name;
    std::vector<Config> configs;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.error_message, m.resource_type, m.resource_name, m.configs);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.results); }
};

struct DescribeConfigsRequest {
  static constexpr Api api{.key = 32, .name = "DescribeConfigs", .versions = {1, 4}, .flexible_since = 4};
  using Response = DescribeConfigsResponse;

  struct Resource {
    ConfigResourceType resource_type{};
    std::string resource_name;
    std::optional<std::vector<std::string>> configuration_keys;  // Null means all.

    static void fields(auto& m, auto& field) {
      each(field, m.resource_type, m.resource_name, m.configuration_keys);
    }
  };

  std::vector<Resource> resources;
  bool include_synonyms = false;
  bool include_documentation = false;

  static void fields(auto& m, auto& field) {
    field(m.resources);
    field(m.include_synonyms);
    field(m.include_documentation, since(3));
  }
};

}  // namespace twinlog::protocol
