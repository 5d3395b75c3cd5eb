#include "engine/settings/group_keys.h"

#include "engine/settings/key.h"

namespace twinlog::engine {
namespace {

std::vector<Key> group_keys(GroupConfig& config) {
  constexpr Bounds period{.least = 1, .most = std::numeric_limits<std::int32_t>::max()};
  return {
      {"consumer.heartbeat.interval.ms", &config.consumer_heartbeat_interval, period},
      {"consumer.session.timeout.ms", &config.consumer_session_timeout, period},
      {"streams.heartbeat.interval.ms", &config.streams_heartbeat_interval, period},
      {"streams.num.standby.replicas", &config.streams_standby_replicas, {.least = 0, .most = period.most}},
      {"streams.session.timeout.ms", &config.streams_session_timeout, period}};
}

}  // namespace

GroupConfig resolve_group(GroupConfig broker, const Properties& overrides) {
  const std::vector<Key> keys = group_keys(broker);
  for (const auto& [name, value] : overrides) {
    if (const Key* key = find_key(keys, name)) static_cast<void>(key->set(value));
  }
  return broker;
}

std::vector<Description> describe_group(const GroupConfig& broker, const Properties& overrides) {
  using enum protocol::ConfigSource;
  std::vector<Description> descriptions;
  GroupConfig config = resolve_group(broker, overrides);
  for (const Key& key : group_keys(config)) {
    const std::string name{key.name};
    descriptions.push_back(
        {.key = name,
         .value = key.text(),
         .type = protocol::ConfigType::int32,
         .origins = {{name, key.text(), overrides.contains(name) ? dynamic_group : default_value}}});
  }
  return descriptions;
}

std::optional<std::string> check_group_value(std::string_view key, std::string_view value) {
  GroupConfig scratch;
  const std::vector<Key> keys = group_keys(scratch);
  const Key* known = find_key(keys, key);
  if (known != nullptr) return known->set(value);
  std::string text = "is not among a group's settings";
  for (const Key& each : keys) text += ", " + std::string{each.name};
  return text;
}

}  // namespace twinlog::engine
