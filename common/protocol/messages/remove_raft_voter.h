#pragma once

#include <optional>
#include <string>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct RemoveRaftVoterResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.error_code, m.error_message); }
};

struct RemoveRaftVoterRequest {
  static constexpr Api api{.key = 81, .name = "RemoveRaftVoter", .versions = {0, 0}, .flexible_since = 0};
  using Response = RemoveRaftVoterResponse;

  std::optional<std::string> cluster_id;
  BrokerId voter_id;
  Uuid voter_directory_id;

  static void fields(auto& m, auto& field) { each(field, m.cluster_id, m.voter_id, m.voter_directory_id); }
};

}  // namespace twinlog::protocol
