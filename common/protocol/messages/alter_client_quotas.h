#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"
#include "common/protocol/quota_entity.h"

namespace twinlog::protocol {

struct AlterClientQuotasResponse {
  struct Entry {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::vector<QuotaEntityPart> entity;

    static void fields(auto& m, auto& field) { each(field, m.error_code, m.error_message, m.entity); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Entry> entries;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.entries); }
};

struct AlterClientQuotasRequest {
  static constexpr Api api{.key = 49, .name = "AlterClientQuotas", .versions = {0, 1}, .flexible_since = 1};
  using Response = AlterClientQuotasResponse;

  struct Op {
    std::string key;
    double value = 0;
    bool remove = false;

    static void fields(auto& m, auto& field) { each(field, m.key, m.value, m.remove); }
  };

  struct Entry {
    std::vector<QuotaEntityPart> entity;
    std::vector<Op> ops;

    static void fields(auto& m, auto& field) { each(field, m.entity, m.ops); }
  };

  std::vector<Entry> entries;
  bool validate_only = false;

  static void fields(auto& m, auto& field) { each(field, m.entries, m.validate_only); }
};

}  // namespace twinlog::protocol
