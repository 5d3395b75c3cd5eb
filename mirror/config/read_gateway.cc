#include "mirror/config/read_gateway.h"

#include <Poco/String.h>

#include <algorithm>

#include "common/base/require.h"
#include "common/server/listener_security.h"
#include "mirror/config/read_flow.h"

namespace twinlog::mirror {
namespace {

std::optional<server::ListenerSettings> read_listener(const FlowKeys& keys, std::string_view key) {
  const std::string text = keys.text(key);
  const std::string protocol = Poco::toUpper(text.substr(0, text.find("://")));
  const std::optional<Address> address =
      text.find(',') == std::string::npos ? parse_address(text) : std::nullopt;
  const bool tls = protocol == "SSL" || protocol == "SASL_SSL";
  const bool sasl = protocol == "SASL_PLAINTEXT" || protocol == "SASL_SSL";
  if (address && address->port != 0 && (tls || sasl || protocol == "PLAINTEXT"))
    return {{.name = protocol, .bound = *address, .advertised = *address, .tls = tls, .sasl = sasl}};
  keys.document().fail(*keys.entry(key),
                       "write one listener, such as PLAINTEXT://host:19000, with PLAINTEXT, SSL, "
                       "SASL_PLAINTEXT or SASL_SSL");
  return std::nullopt;
}

// Why clients could not follow a switch of this flow. Empty if they could.
std::string objection_to(const FlowKeys& keys, const FlowSettings& flow) {
  const TopicRules& topics = flow.topics;
  const auto routes = [](const Transform& each) { return std::holds_alternative<RegexRouter>(each.action); };
  if (topics.naming.policy != NamingPolicy::identity || !topics.renames.empty() ||
      std::ranges::any_of(topics.transforms, routes))
    return "needs unchanged topic names; use IdentityReplicationPolicy, and no topics.rename or RegexRouter";
  if (topics.translates_schema_ids)
    return "needs schemas.ids = keep, since running applications cache schema ids";
  if (!flow.read_committed) return "needs isolation.level = read_committed, or aborted records would show";
  if (is_enabled({keys.document(), keys.target(), keys.source()}))
    return fmt::format("needs one live site; remove {}->{}.enabled", keys.target(), keys.source());
  return "";
}

std::string objection_to(const client::SiteSettings& site, const server::ListenerSettings& listener) {
  const security::ClientSecurity& security = site.security;
  if (security.sasl && !listener.sasl)
    return fmt::format("{} takes SASL logins, so use SASL_PLAINTEXT or SASL_SSL here", site.alias);
  if (!security.sasl && listener.sasl)
    return fmt::format("{} takes no SASL login that the gateway could pass on; use PLAINTEXT or SSL",
                       site.alias);
  if (security.sasl || !security.tls || !security.tls->keys.given()) return "";
  return fmt::format(
      "{} knows its clients by their certificates, which a gateway cannot pass on; give its "
      "bootstrap.servers a listener with SASL",
      site.alias);
}

void read_tls_keys(const FlowKeys& keys, GatewaySettings& gateway) {
  Document& document = keys.document();
  const std::string prefix = keys.prefix() + "gateway.";
  for (const Entry* entry : document.with_prefix(prefix + "ssl.")) {
    const std::string key = entry->key.substr(prefix.size());
    if (!gateway.listener.tls)
      document.warn(*entry, "has no effect, since the gateway's listener has no TLS");
    if (find_key(key) == nullptr && key != "ssl.client.auth") document.warn(*entry, "Kafka has no such key");
    if (const std::optional<std::string>& value = document.value(*entry, type::secret))
      gateway.tls_keys[key] = *value;
  }
  server::ListenerSettings without_login = gateway.listener;
  without_login.sasl = false;
  std::vector<Problem> problems;
  server::read_listener_security(without_login, gateway.tls_keys, problems);
  for (const Problem& problem : problems) {
    const Entry* entry = document.find(prefix + problem.key);
    document.fail(
        entry != nullptr ? *entry : *keys.entry("gateway.listeners"),
        entry != nullptr ? problem.message : fmt::format("{}{}: {}", prefix, problem.key, problem.message));
  }
}

}  // namespace

GatewaySettings read_gateway(const FlowKeys& keys, const FlowSettings& flow) {
  require(flow.has_gateway);
  const auto number = [&](const char* key) { return static_cast<std::int32_t>(keys.integer(key)); };
  GatewaySettings gateway{.flow = flow.name(),
                          .limits = {.max_request_bytes = number("gateway.socket.request.max.bytes"),
                                     .max_connections = number("gateway.max.connections"),
                                     .max_connections_per_ip = number("gateway.max.connections.per.ip"),
                                     .max_idle = Duration{number("gateway.connections.max.idle.ms")}},
                          .broker_ports = number("gateway.broker.ports"),
                          .broker_hosts = Poco::toLower(keys.text("gateway.broker.hosts")),
                          .accepts_host_acls = keys.boolean("gateway.accept.host.acls")};
  const Entry& entry = *keys.entry("gateway.listeners");
  const std::optional<server::ListenerSettings> listener = read_listener(keys, "gateway.listeners");
  if (!listener) return gateway;
  gateway.listener = *listener;
  if (!keys.text("gateway.advertised.listeners").empty())
    gateway.listener.advertised =
        read_listener(keys, "gateway.advertised.listeners").value_or(*listener).advertised;
  const Address& advertised = gateway.listener.advertised;
  if (advertised.host == "0.0.0.0" || advertised.host == "::") {
    keys.document().fail(
        entry, fmt::format("clients cannot connect to {}; give its name in {}gateway.advertised.listeners",
                           advertised.host, keys.prefix()));
  }
  const bool has_names = !gateway.broker_hosts.empty();
  if (!has_names && std::max(advertised.port, listener->bound.port) + gateway.broker_ports > UINT16_MAX)
    keys.document().fail(entry,
                         "the brokers' ports would pass 65535; lower the port or gateway.broker.ports");
  if (has_names && !listener->tls) {
    keys.document().fail(*keys.entry("gateway.broker.hosts"),
                         "only TLS tells a gateway which name a client dialled; use SSL or SASL_SSL");
  } else if (has_names && gateway.broker_hosts.find(broker_id_mark) == std::string::npos) {
    keys.document().fail(*keys.entry("gateway.broker.hosts"),
                         "write {id} for the broker's id, as in broker-{id}.kafka.example.com");
  }
  for (const std::string& objection : {objection_to(keys, flow), objection_to(flow.source_admin, *listener),
                                       objection_to(flow.target_admin, *listener)}) {
    if (!objection.empty()) keys.document().fail(entry, objection);
  }
  read_tls_keys(keys, gateway);
  return gateway;
}

}  // namespace twinlog::mirror
