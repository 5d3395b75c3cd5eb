#include "engine/settings/environment.h"

#include <algorithm>
#include <array>

#include "common/config/values.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {
namespace {

bool steers_the_jvm(std::string_view name) {
  constexpr auto others = std::to_array<std::string_view>({"VERSION", "HOME", "OPTS", "LOG", "DEBUG"});
  return name.ends_with("_OPTS") || name.starts_with("JMX_") ||
         name.find("LOG4J") != std::string_view::npos || std::ranges::count(others, name) > 0;
}

}  // namespace

std::optional<std::string> key_of_variable(std::string_view name) {
  constexpr std::string_view prefix = "KAFKA_";
  if (name == "CLUSTER_ID") return "cluster.id";
  if (!name.starts_with(prefix)) return {};
  name.remove_prefix(prefix.size());
  if (name.empty() || steers_the_jvm(name)) return {};

  constexpr std::string_view separators = "._-";  // For one, two and three underscores.
  std::string key;
  while (!name.empty()) {
    const std::size_t underscores = std::min({name.find_first_not_of('_'), name.size(), separators.size()});
    key += underscores == 0 ? name.front() : separators[underscores - 1];
    name.remove_prefix(std::max<std::size_t>(underscores, 1));
  }
  return properties::lower_case(key);
}

std::optional<std::string> jaas_file_in(std::string_view java_options) {
  const std::string option = std::string{"-D"} + jaas_file_key + '=';
  const std::size_t start = java_options.find(option);
  if (start == std::string_view::npos) return {};
  java_options.remove_prefix(start + option.size());
  return std::string{java_options.substr(0, java_options.find_first_of(" \t\n"))};
}

}  // namespace twinlog::engine
