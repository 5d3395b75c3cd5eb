#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/protocol/enums.h"
#include "engine/settings/topic_config.h"

namespace twinlog::engine {

// Whether a broker key may be changed while running. Topic keys always may.
enum class Mutability : std::uint8_t { fixed, dynamic };

struct Bounds {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

constexpr Bounds at_least(double least) { return {.least = least}; }

// One setting, tied to the member that holds its value. The member's type gives the syntax.
struct Key {
  using Member = std::variant<bool*, std::int32_t*, std::int64_t*, double*, Duration*, std::chrono::minutes*,
                              std::string*, std::vector<std::string>*, CleanupPolicy*, TimestampType*,
                              std::optional<records::Codec>*>;

  std::string_view name;
  Member member;
  Bounds bounds;  // For numbers.
  Mutability mutability = Mutability::fixed;

  // Stores the value, or leaves the member alone and returns what is wrong with the text.
  [[nodiscard]] std::optional<std::string> set(std::string_view text) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] protocol::ConfigType type() const;
};

// Null if there is none.
const Key* find_key(const std::vector<Key>& keys, std::string_view name);

}  // namespace twinlog::engine
