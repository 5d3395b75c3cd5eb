#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include "common/protocol/field.h"

namespace twinlog::protocol {

// One part of whom a client quota applies to. No name means the default for its type.
struct QuotaEntityPart {
  std::string entity_type;
  std::optional<std::string> entity_name;

  static void fields(auto& m, auto& field) { each(field, m.entity_type, m.entity_name); }
};

inline constexpr const char* quota_user = "user";
inline constexpr const char* quota_client_id = "client-id";
inline constexpr const char* quota_ip = "ip";

enum class QuotaMatch : std::int8_t { exact_name = 0, default_name = 1, any_name = 2 };

}  // namespace twinlog::protocol
