#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct CreateTopicsResponse {
  struct Config {
    std::string name;
    std::optional<std::string> value;
    bool read_only = false;
    ConfigSource config_source = ConfigSource::absent;
    bool is_sensitive = false;

    static void fields(auto& m, auto& field) {
      each(field, m.name, m.value, m.read_only, m.config_source, m.is_sensitive);
    }
  };

  struct Topic {
    std::string name;
    Uuid topic_id;
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    ErrorCode topic_config_error_code{};
    std::int32_t num_partitions = -1;
    std::int16_t replication_factor = -1;
    std::optional<std::vector<Config>> configs;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.topic_id, since(7));
      field(m.error_code);
      field(m.error_message);
      field(m.topic_config_error_code, tagged(0));
      field(m.num_partitions, since(5));
      field(m.replication_factor, since(5));
      field(m.configs, since(5));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.topics); }
};

struct CreateTopicsRequest {
  static constexpr Api api{.key = 19, .name = "CreateTopics", .versions = {2, 7}, .flexible_since = 5};
  using Response = CreateTopicsResponse;

  struct Assignment {
    std::int32_t partition_index = 0;
    std::vector<BrokerId> broker_ids;

    static void fields(auto& m, auto& field) { each(field, m.partition_index, m.broker_ids); }
  };

  struct Config {
    std::string name;
    std::optional<std::string> value;

    static void fields(auto& m, auto& field) { each(field, m.name, m.value); }
  };

  struct Topic {
    std::string name;
    std::int32_t num_partitions = 0;
    std::int16_t replication_factor = 0;
    std::vector<Assignment> assignments;
    std::vector<Config> configs;

    static void fields(auto& m, auto& field) {
      each(field, m.name, m.num_partitions, m.replication_factor, m.assignments, m.configs);
    }
  };

  std::vector<Topic> topics;
  std::int32_t timeout_ms = 60000;
  bool validate_only = false;

  static void fields(auto& m, auto& field) { each(field, m.topics, m.timeout_ms, m.validate_only); }
};

}  // namespace twinlog::protocol
