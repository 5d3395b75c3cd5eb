#include "common/config/problem.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/config/values.h"

namespace twinlog {

std::string_view to_string(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

std::string to_string(const std::string& path, const Problem& problem) {
  const std::string place = problem.line > 0 ? fmt::format("{}:{}", path, problem.line) : path;
  const std::string key = problem.key.empty() ? "" : problem.key + ": ";
  return printable(fmt::format("{}: {}: {}{}", place, to_string(problem.severity), key, problem.message));
}

bool may_hold_secret(std::string_view text) {
  constexpr std::array<std::string_view, 4> signs = {"password", "secret", "jaas", "keystore.key"};
  const std::string lower = properties::lower_case(text);
  return std::ranges::any_of(signs, [&](std::string_view sign) {
    for (std::size_t at = lower.find(sign); at != std::string::npos; at = lower.find(sign, at)) {
      at = lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz. \t", at);
      if (at != std::string::npos && (lower[at] == '=' || lower[at] == ':')) return true;
    }
    return false;
  });
}

}  // namespace twinlog
