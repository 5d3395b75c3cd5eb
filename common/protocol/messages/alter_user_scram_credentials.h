#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AlterUserScramCredentialsResponse {
  struct Result {
    std::string user;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) { each(field, m.user, m.error_code, m.error_message); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.results); }
};

struct AlterUserScramCredentialsRequest {
  static constexpr Api api{
      .key = 51, .name = "AlterUserScramCredentials", .versions = {0, 0}, .flexible_since = 0};
  using Response = AlterUserScramCredentialsResponse;

  struct Deletion {
    std::string name;
    std::int8_t mechanism = 0;

    static void fields(auto& m, auto& field) { each(field, m.name, m.mechanism); }
  };

  struct Upsertion {
    std::string name;
    std::int8_t mechanism = 0;
    std::int32_t iterations = 0;
    Bytes salt;
    Bytes salted_password;

    static void fields(auto& m, auto& field) {
      each(field, m.name, m.mechanism, m.iterations, m.salt, m.salted_password);
    }
  };

  std::vector<Deletion> deletions;
  std::vector<Upsertion> upsertions;

  static void fields(auto& m, auto& field) { each(field, m.deletions, m.upsertions); }
};

}  // namespace twinlog::protocol
