#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"
#include "common/protocol/quota_entity.h"

namespace twinlog::protocol {

struct DescribeClientQuotasResponse {
  struct Value {
    std::string key;
    double value = 0;

    static void fields(auto& m, auto& field) { each(field, m.key, m.value); }
  };

  struct Entry {
    std::vector<QuotaEntityPart> entity;
    std::vector<Value> values;

    static void fields(auto& m, auto& field) { each(field, m.entity, m.values); }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::optional<std::vector<Entry>> entries;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.error_message, m.entries);
  }
};

struct DescribeClientQuotasRequest {
  static constexpr Api api{
      .key = 48, .name = "DescribeClientQuotas", .versions = {0, 1}, .flexible_since = 1};
  using Response = DescribeClientQuotasResponse;

  struct Component {
    std::string entity_type;
    QuotaMatch match_type{};
    std::optional<std::string> match;

    static void fields(auto& m, auto& field) { each(field, m.entity_type, m.match_type, m.match); }
  };

  std::vector<Component> components;
  bool strict = false;

  static void fields(auto& m, auto& field) { each(field, m.components, m.strict); }
};

}  // namespace twinlog::protocol
