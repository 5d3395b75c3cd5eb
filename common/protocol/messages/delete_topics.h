#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DeleteTopicsResponse {
  struct Topic {
    std::optional<std::string> name;
    Uuid topic_id;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.topic_id, since(6));
      field(m.error_code);
      field(m.error_message, since(5));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> responses;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.responses); }
};

struct DeleteTopicsRequest {
  static constexpr Api api{.key = 20, .name = "DeleteTopics", .versions = {1, 6}, .flexible_since = 4};
  using Response = DeleteTopicsResponse;

  struct Topic {
    std::optional<std::string> name;
    Uuid topic_id;

    static void fields(auto& m, auto& field) { each(field, m.name, m.topic_id); }
  };

  std::vector<Topic> topics;
  std::vector<std::string> topic_names;
  std::int32_t timeout_ms = 0;

  static void fields(auto& m, auto& field) {
    field(m.topics, since(6));
    field(m.topic_names, until(5));
    field(m.timeout_ms);
  }
};

}  // namespace twinlog::protocol
