#include "tests/simulation/files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/simulation/runtime/network.h"

namespace twinlog::simulation {
namespace {

constexpr std::string_view plain_login = "org.apache.kafka.common.security.plain.PlainLoginModule required";

}  // namespace

std::string host_of(const SitePlan& site, int node) { return site.alias + std::to_string(node); }

std::map<std::string, std::string> node_properties(const Scenario& scenario, const SitePlan& site, int node) {
  const std::string host = host_of(site, node);
  std::map<std::string, std::string> keys{
      {"node.id", std::to_string(node)},
      {"log.dirs", "/data"},
      {"listeners", fmt::format("CLIENTS://{}:{}", host, client_port)},
      {"listener.security.protocol.map", fmt::format("CLIENTS:{},BROKERS:PLAINTEXT,CONTROLLER:PLAINTEXT",
                                                     scenario.has_logins ? "SASL_PLAINTEXT" : "PLAINTEXT")},
      {"auto.create.topics.enable", "false"},
      {"group.initial.rebalance.delay.ms", "0"},
      {"log.cleaner.backoff.ms", "3000"},
      {"log.cleaner.dedupe.buffer.size", "65536"},
      {"log.retention.check.interval.ms", "2000"},
      {"transaction.abort.timed.out.transaction.cleanup.interval.ms", "2000"}};
  if (scenario.has_logins) {
    keys["sasl.enabled.mechanisms"] = "PLAIN";
    keys["listener.name.clients.plain.sasl.jaas.config"] = fmt::format("{} user_me=\"me\";", plain_login);
    keys["connections.max.reauth.ms"] = "3000";
  }
  if (site.brokers == 1) return keys;
  keys["process.roles"] = node == 0 ? "controller" : "broker";
  keys["controller.quorum.voters"] = fmt::format("0@{}:9093", host_of(site, 0));
  keys["controller.listener.names"] = "CONTROLLER";
  keys["default.replication.factor"] = "3";
  keys["min.insync.replicas"] = "2";
  keys["replica.lag.time.max.ms"] = "5000";
  keys["offsets.topic.num.partitions"] = keys["transaction.state.log.num.partitions"] = "2";
  if (node == 0) {
    keys["listeners"] = fmt::format("CONTROLLER://{}:9093", host);
  } else {
    keys["listeners"] += fmt::format(",BROKERS://{}:9094", host);
    keys["inter.broker.listener.name"] = "BROKERS";
  }
  return keys;
}

std::map<std::string, std::string> topic_configs(Cleanup cleanup) {
  if (cleanup == Cleanup::keep) return {};
  if (cleanup == Cleanup::expire) return {{"retention.ms", "12000"}, {"segment.ms", "3000"}};
  return {{"cleanup.policy", "compact"},
          {"segment.ms", "3000"},
          {"min.cleanable.dirty.ratio", "0.01"},
          {"delete.retention.ms", "10000"}};
}

std::string mirror_file(const Scenario& scenario) {
  std::string text;
  for (const auto& [key, value] : scenario.keys) {
    if (!value.empty()) text += fmt::format("{} = {}\n", key, value);
  }
  const auto add = [&](const std::string& key, const auto& value) {
    if (!scenario.keys.contains(key)) text += fmt::format("{} = {}\n", key, value);
  };
  // Small fetches leave a backlog, which is read ahead from a distant site.
  const bool has_small_fetches =
      scenario.flow_memory < (std::size_t{1} << 20) && scenario.latency >= Duration{10};
  std::vector<std::string> aliases;
  for (const SitePlan& site : scenario.sites) {
    if (has_small_fetches) add(site.alias + ".consumer.fetch.max.bytes", 1000);
    aliases.push_back(site.alias);
    std::vector<std::string> addresses;
    for (int node = 1; node <= site.brokers; ++node)
      addresses.push_back(fmt::format("{}:{}", host_of(site, node), client_port));
    add(site.alias + ".bootstrap.servers", fmt::to_string(fmt::join(addresses, ",")));
    add(site.alias + ".request.timeout.ms", scenario.request_timeout.count());
    add(site.alias + ".session.timeout.ms", worker_session_timeout.count());
    add(site.alias + ".offset.storage.replication.factor", site.brokers);
    if (scenario.is_exactly_once) add(site.alias + ".exactly.once.source.support", "enabled");
    if (scenario.starts_at_latest) add(site.alias + ".consumer.auto.offset.reset", "latest");
    if (!scenario.has_logins) continue;
    add(site.alias + ".security.protocol", "SASL_PLAINTEXT");
    add(site.alias + ".sasl.mechanism", "PLAIN");
    add(site.alias + ".sasl.jaas.config", fmt::format(R"({} username="me" password="me";)", plain_login));
  }
  add("clusters", fmt::to_string(fmt::join(aliases, ", ")));
  for (const auto& [source, target] : scenario.flows)
    add(fmt::format("{}->{}.enabled", source, target), true);
  for (const char* prefix : {"", "checkpoints.topic.", "heartbeats.topic.", "offset-syncs.topic."})
    add(fmt::format("{}replication.factor", prefix), -1);
  add("sync.group.offsets.enabled", true);
  add("sync.group.offsets.interval.seconds", 2);
  add("emit.checkpoints.interval.seconds", 2);
  add("emit.heartbeats.enabled", scenario.emits_heartbeats);
  if (scenario.re_encodes) add("lane", "record");
  if (scenario.gateways > 0)
    add("A->B.gateway.listeners",
        fmt::format("{}PLAINTEXT://gateway:19000", scenario.has_logins ? "SASL_" : ""));
  if (scenario.keeps_names)
    add("replication.policy.class", "org.apache.kafka.connect.mirror.IdentityReplicationPolicy");
  return text;
}

}  // namespace twinlog::simulation
