#include "mirror/model/naming.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace twinlog::mirror {
namespace {

// Removes the outermost prefix from `topic` and returns its alias. With no separator there is none to see.
std::optional<std::string_view> take_alias(std::string_view& topic, std::string_view separator) {
  const std::size_t end = topic.find(separator);
  if (separator.empty() || end == std::string_view::npos) return std::nullopt;
  std::string_view rest = topic.substr(end);
  while (rest.starts_with(separator)) rest.remove_prefix(separator.size());
  if (rest.empty()) return std::nullopt;
  const std::string_view alias = topic.substr(0, end);
  topic.remove_prefix(end + separator.size());
  return alias;
}

// The identity policy still prefixes whatever looks like a heartbeat topic.
bool is_prefixed(const Naming& naming, std::string_view topic) {
  return naming.policy == NamingPolicy::prefixed || topic.ends_with(heartbeats_topic);
}

std::string_view internal_separator(const Naming& naming) {
  return naming.separator_in_internal_topics ? std::string_view{naming.separator} : ".";
}

std::string checkpoints_suffix(const Naming& naming) {
  return fmt::format("{0}checkpoints{0}internal", internal_separator(naming));
}

}  // namespace

std::string Naming::remote_topic(std::string_view topic) const {
  return is_prefixed(*this, topic) ? fmt::format("{}{}{}", source, separator, topic) : std::string{topic};
}

std::optional<Upstream> Naming::upstream(std::string_view topic, std::string_view alias) const {
  std::vector<std::string> hops;
  while (const std::optional<std::string_view> passed = take_alias(topic, separator)) {
    if (*passed == alias) return Upstream{std::string{alias}, std::string{topic}, std::move(hops)};
    hops.emplace_back(*passed);
  }
  return std::nullopt;
}

bool Naming::is_cycle(std::string_view topic) const {
  return is_prefixed(*this, topic) && upstream(topic, target);
}

bool Naming::is_reserved(std::string_view topic) const {
  constexpr auto of_brokers =
      std::to_array<std::string_view>({"__consumer_offsets", "__transaction_state", "__share_group_state",
                                       "__cluster_metadata", "__remote_log_metadata"});
  constexpr auto of_mirrors =
      std::to_array<std::string_view>({"mm2-offset", "mm2-config", "mm2-status", "mm2-twinlog"});
  if (!is_internal(topic)) return false;
  const std::string suffix = checkpoints_suffix(*this);
  return std::ranges::count(of_brokers, topic) > 0 || topic == source + suffix || topic == target + suffix ||
         std::ranges::any_of(of_mirrors, [&](std::string_view prefix) { return topic.starts_with(prefix); });
}

bool Naming::may_be_mirrors(std::string_view topic) const {
  if (topic.ends_with(heartbeats_topic)) return topic != heartbeats_topic && is_heartbeats(topic);
  return topic.ends_with("internal") && topic.ends_with(checkpoints_suffix(*this)) && !is_reserved(topic);
}

bool Naming::is_internal(std::string_view topic) const {
  if (topic.starts_with("__")) return true;
  if (topic.ends_with(checkpoints_suffix(*this))) return true;
  // The topics that hold progress keep their dots whatever the separator is.
  return topic.starts_with("mm2") && (topic.ends_with(".internal") ||
                                      topic.ends_with(fmt::format("{}internal", internal_separator(*this))));
}

bool Naming::is_heartbeats(std::string_view topic) const {
  // Its copies could not be told from it, and would go round for ever.
  if (separator.empty()) return false;
  while (take_alias(topic, separator)) {
  }
  return topic == heartbeats_topic;
}

std::string Naming::checkpoints_topic() const { return source + checkpoints_suffix(*this); }

std::string Naming::offset_syncs_topic(bool on_target) const {
  return fmt::format("mm2-offset-syncs{0}{1}{0}internal", internal_separator(*this),
                     on_target ? source : target);
}

}  // namespace twinlog::mirror
