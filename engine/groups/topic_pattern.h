#pragma once

// Subscriptions by pattern. The protocol prescribes RE2's syntax, which matches in linear time.

#include <optional>
#include <string>
#include <vector>

namespace twinlog::engine {

// What is wrong with the pattern, if anything.
std::optional<std::string> pattern_error(const std::string& pattern);
// The names that the pattern matches in full.
std::vector<std::string> keep_matching(std::vector<std::string> names, const std::string& pattern);

}  // namespace twinlog::engine
