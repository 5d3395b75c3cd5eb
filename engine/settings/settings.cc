#include "engine/settings/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/error.h"
#include "common/config/values.h"
#include "engine/settings/cluster_keys.h"
#include "engine/settings/keys.h"
#include "engine/settings/layers.h"
#include "engine/settings/listeners.h"

namespace twinlog::engine {
namespace {

constexpr const char* default_log_dir = "twinlog-data";

using Errors = std::vector<Problem>;

bool is_older_address_key(std::string_view key) {
  return key == "host.name" || key == "port" || key == "advertised.host.name" || key == "advertised.port";
}

std::vector<std::string> list_at(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::vector<std::string>{} : properties::parse_list(found->second);
}

void resolve_log_dirs(Properties& properties, Errors& errors) {
  const std::string key = properties.contains("log.dirs") ? "log.dirs" : "log.dir";
  if (!properties.contains(key)) {
    properties["log.dirs"] = default_log_dir;
    return;
  }
  if (list_at(properties, key).empty()) errors.push_back({key, "is empty: name a directory for the data"});
  for (const std::string& directory : list_at(properties, key)) {
    // Each of these would put the data in a directory that nobody meant.
    if (directory.find_first_of("\"'~$") == 0 || directory.find(" #") != std::string::npos) {
      errors.push_back(
          {key, "takes plain paths: remove quotes, ~, variables and any comment after the value"});
    }
  }
  properties["log.dirs"] = properties[key];
}

BrokerId read_node_id(const Properties& properties, Errors& errors) {
  std::optional<std::int32_t> id;
  for (const char* name : {"node.id", "broker.id"}) {
    const auto found = properties.find(name);
    if (found == properties.end()) continue;
    std::int32_t number = 0;
    if (auto complaint = Key{name, &number, at_least(-1)}.set(found->second)) {
      errors.push_back({name, std::move(*complaint)});
    } else if (number >= 0) {  // -1 asks for one to be chosen.
      if (id && id != number) errors.push_back({name, "differs from node.id: remove one of them"});
      id = number;
    }
  }
  return id ? BrokerId{*id} : Settings{}.node_id;
}

std::optional<std::string> read_cluster_id(const Properties& properties, Errors& errors) {
  constexpr std::size_t max_size = 255;
  const auto found = properties.find("cluster.id");
  if (found == properties.end() || found->second.empty()) return {};
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view{"-_.=+/"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (found->second.size() > max_size || !std::ranges::all_of(found->second, is_plain)) {
    errors.push_back(
        {"cluster.id", fmt::format("must be at most {} letters, digits or any of - _ . = + /", max_size)});
  }
  return found->second;
}

// Coordinators follow these partitions, so a node that will not be alone starts with enough to spread.
void default_internal_partitions(Settings& settings) {
  if (settings.cluster.is_alone()) return;
  for (const char* key : {"offsets.topic.num.partitions", "transaction.state.log.num.partitions"})
    settings.properties.try_emplace(key, "50");
}

void check_together(const Properties& properties, Errors& errors) {
  const Layers layers{.started_with = &properties};
  const BrokerConfig config = resolve_broker(layers);
  if (config.groups.min_session_timeout > config.groups.max_session_timeout) {
    errors.push_back({"group.min.session.timeout.ms", "must not be above group.max.session.timeout.ms"});
  }
  if (config.groups.consumer_heartbeat_interval >= config.groups.consumer_session_timeout) {
    errors.push_back(
        {"group.consumer.heartbeat.interval.ms", "must be below group.consumer.session.timeout.ms"});
  }
  if (config.groups.streams_heartbeat_interval >= config.groups.streams_session_timeout)
    errors.push_back(
        {"group.streams.heartbeat.interval.ms", "must be below group.streams.session.timeout.ms"});
  const std::vector<std::string>& assignors = config.groups.consumer_assignors;
  const auto is_assignor = [](const std::string& name) { return name == "uniform" || name == "range"; };
  if (assignors.empty() || !std::ranges::all_of(assignors, is_assignor)) {
    errors.push_back({"group.consumer.assignors", "must list uniform, range or both"});
  }
  const std::string& selector = config.cluster.replica_selector;
  if (!selector.empty() && !config.cluster.selects_by_rack()) {
    errors.push_back({"replica.selector.class",
                      "the engine loads no Java classes: remove this key, or use "
                      "org.apache.kafka.common.replica.RackAwareReplicaSelector"});
  }
  // Another class would hold rules of its own, and running without them would let the wrong people in.
  const std::string& authorizer = config.access.authorizer;
  if (!authorizer.empty() && !authorizer.ends_with(".StandardAuthorizer") &&
      !authorizer.ends_with(".AclAuthorizer") && !authorizer.ends_with(".SimpleAclAuthorizer")) {
    errors.push_back({"authorizer.class.name",
                      "the engine loads no Java classes: for Kafka's ACLs, use "
                      "org.apache.kafka.metadata.authorizer.StandardAuthorizer"});
  }
}

bool secures(std::string_view key, const ListenerSettings& listener) {
  if (const std::string prefix = key_prefix(listener); key.starts_with(prefix))
    key.remove_prefix(prefix.size());
  if (key.starts_with("listener.name.")) return false;
  constexpr auto tls_keys = std::to_array<std::string_view>(
      {"ssl.key.password", "ssl.client.auth", "ssl.enabled.protocols", "ssl.cipher.suites",
       "ssl.principal.mapping.rules", "ssl.endpoint.identification.algorithm"});
  const bool of_tls = key.starts_with("ssl.keystore.") || key.starts_with("ssl.truststore.") ||
                      std::ranges::count(tls_keys, key) > 0;
  constexpr auto oauth_keys = std::to_array<std::string_view>(
      {"oauthbearer.jwks.endpoint.url", "oauthbearer.jwks.endpoint.refresh.ms",
       "oauthbearer.expected.audience", "oauthbearer.expected.issuer", "oauthbearer.sub.claim.name",
       "oauthbearer.clock.skew.seconds", "oauthbearer.sasl.server.callback.handler.class"});
  const bool of_sasl =
      key == "sasl.enabled.mechanisms" || key.starts_with("sasl.mechanism.") ||
      key.ends_with("sasl.jaas.config") ||
      std::ranges::any_of(oauth_keys, [&](std::string_view each) { return key.ends_with(each); }) ||
      key == jaas_file_key;
  return (listener.tls && of_tls) || (listener.sasl && of_sasl);
}

bool has_effect(const std::string& key, const Settings& settings) {
  if (is_older_address_key(key)) return list_at(settings.properties, "listeners").empty();
  const std::optional<ListenerSettings>& remote = settings.cluster.to_controllers;
  return is_node_key(key) || is_obeyed_broker_key(key) || (remote && secures(key, *remote)) ||
         std::ranges::any_of(settings.listeners,
                             [&](const auto& listener) { return secures(key, listener); });
}

}  // namespace

bool is_node_key(std::string_view key) {
  constexpr auto keys = std::to_array<std::string_view>(
      {"node.id", "broker.id", "cluster.id", "log.dir", "listeners", "advertised.listeners",
       "listener.security.protocol.map", "controller.listener.names", "process.roles",
       "controller.quorum.voters", "zookeeper.connect", "inter.broker.listener.name",
       "security.inter.broker.protocol"});
  return std::ranges::count(keys, key) > 0 || is_older_address_key(key);
}

bool is_security_key(std::string_view key) {
  return key.starts_with("ssl.") || key.starts_with("sasl.") || key.starts_with("listener.name.");
}

Settings read_settings(Properties properties, std::vector<Problem>& errors) {
  resolve_log_dirs(properties, errors);
  for (const auto& [key, value] : properties) {
    if (auto complaint = check_broker_value(key, value)) errors.push_back({key, std::move(*complaint)});
  }
  check_together(properties, errors);

  Settings settings{.node_id = read_node_id(properties, errors),
                    .cluster_id = read_cluster_id(properties, errors)};
  settings.cluster = read_cluster_settings(properties, settings.node_id, errors);
  settings.properties = std::move(properties);
  read_listeners(settings, errors);
  default_internal_partitions(settings);
  for (const auto& [key, value] : settings.properties) {
    if (!has_effect(key, settings)) settings.ignored_keys.push_back(key);
  }
  return settings;
}

}  // namespace twinlog::engine
