#include "engine/cluster/etcd_version.h"

#include <fmt/format.h>

#include <charconv>

namespace twinlog::engine {

std::optional<EtcdVersion> parse_etcd_version(std::string_view text) {
  constexpr std::string_view label = "etcd Version:";
  if (text.find(label) == std::string_view::npos) return std::nullopt;
  text.remove_prefix(text.find(label) + label.size());
  EtcdVersion version{};
  for (int& number : version) {
    if (text.empty()) return std::nullopt;
    const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), number);
    if (error != std::errc{}) return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  }
  return version;
}

std::optional<std::string> etcd_version_problem(std::optional<EtcdVersion> last, EtcdVersion installed) {
  const std::string name = fmt::format("etcd {}", fmt::join(installed, "."));
  if (installed < EtcdVersion{3, 4, 0}) return name + " has no learners: install 3.4 or later";
  if (!last) return std::nullopt;
  const std::string fault = fmt::format("{} must not open the data of etcd {}", name, fmt::join(*last, "."));
  const auto [major, minor, patch] = *last;
  if (installed < EtcdVersion{major, minor, 0}) return fault + ", which is newer: install that one again";
  if (installed >= EtcdVersion{major, minor + 2, 0})
    return fmt::format("{}: run the latest {}.{} on every controller first", fault, major, minor + 1);
  // Those releases do not store a learner's promotion where 3.6 reads it.
  if (*last >= EtcdVersion{3, 5, 1} && *last <= EtcdVersion{3, 5, 19} && installed >= EtcdVersion{3, 6, 0})
    return fault + ", whose voters could become learners: run the latest 3.5 on every controller first";
  return std::nullopt;
}

}  // namespace twinlog::engine
