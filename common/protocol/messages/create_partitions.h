#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct CreatePartitionsResponse {
  struct Result {
    std::string name;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) { each(field, m.name, m.error_code, m.error_message); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.results); }
};

struct CreatePartitionsRequest {
  static constexpr Api api{.key = 37, .name = "CreatePartitions", .versions = {0, 3}, .flexible_since = 2};
  using Response = CreatePartitionsResponse;

  struct Assignment {
    std::vector<BrokerId> broker_ids;

    static void fields(auto& m, auto& field) { field(m.broker_ids); }
  };

  struct Topic {
    std::string name;
    std::int32_t count = 0;
    std::optional<std::vector<Assignment>> assignments;

    static void fields(auto& m, auto& field) { each(field, m.name, m.count, m.assignments); }
  };

  std::vector<Topic> topics;
  std::int32_t timeout_ms = 0;
  bool validate_only = false;

  static void fields(auto& m, auto& field) { each(field, m.topics, m.timeout_ms, m.validate_only); }
};

}  // namespace twinlog::protocol
