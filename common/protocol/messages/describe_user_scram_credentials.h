#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeUserScramCredentialsResponse {
  struct Credential {
    std::int8_t mechanism = 0;
    std::int32_t iterations = 0;

    static void fields(auto& m, auto& field) { each(field, m.mechanism, m.iterations); }
  };

  struct Result {
    std::string user;
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::vector<Credential> credential_infos;

    static void fields(auto& m, auto& field) {
      each(field, m.user, m.error_code, m.error_message, m.credential_infos);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::vector<Result> results;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.error_message, m.results);
  }
};

struct DescribeUserScramCredentialsRequest {
  static constexpr Api api{
      .key = 50, .name = "DescribeUserScramCredentials", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeUserScramCredentialsResponse;

  struct User {
    std::string name;

    static void fields(auto& m, auto& field) { field(m.name); }
  };

  std::optional<std::vector<User>> users;  // Null or empty means all.

  static void fields(auto& m, auto& field) { field(m.users); }
};

}  // namespace twinlog::protocol
