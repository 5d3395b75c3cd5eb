#include "engine/groups/topic_pattern.h"

#include <re2/re2.h>

namespace twinlog::engine {

std::optional<std::string> pattern_error(const std::string& pattern) {
  const RE2 compiled{pattern, RE2::Quiet};
  if (compiled.ok()) return std::nullopt;
  return compiled.error();
}

std::vector<std::string> keep_matching(std::vector<std::string> names, const std::string& pattern) {
  const RE2 compiled{pattern, RE2::Quiet};
  std::erase_if(names, [&](const std::string& name) { return !RE2::FullMatch(name, compiled); });
  return names;
}

}  // namespace twinlog::engine
