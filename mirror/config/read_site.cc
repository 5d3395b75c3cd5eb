#include "mirror/config/read_site.h"

#include <algorithm>
#include "common/config/values.h"
#include "common/login/read_security.h"

namespace twinlog::mirror {
namespace {

Duration milliseconds(const client::SiteSettings& site, const std::string& name) {
  return Duration{properties::parse_integer(client_value(site, name)).value_or(0)};
}

// Returns false if a value was wrong or could not be resolved.
bool read_properties(const FlowKeys& keys, ClientRole role, client::SiteSettings& site) {
  bool complete = true;
  for (const Key* key : all_keys()) {
    const Entry* entry = is_client_key(*key) ? keys.client_entry(role, key->name) : nullptr;
    if (entry == nullptr) continue;
    const std::optional<std::string>& value = keys.document().value(*entry, key->type);
    if (value) site.properties.emplace(key->name, *value);
    complete = complete && value.has_value();
  }
  return complete;
}

void read_security(const FlowKeys& keys, ClientRole role, client::SiteSettings& site) {
  std::vector<Problem> problems;
  site.security = login::read_client_security(site.properties, problems);
  for (const Problem& problem : problems) {
    const Severity severity = problem.severity;
    if (const Entry* entry = keys.client_entry(role, problem.key)) {
      keys.document().report({entry->key, problem.message, severity, entry->line});
    } else {  // The key is missing, so point to the line that calls for it.
      keys.document().report({site.alias + '.' + problem.key, problem.message, severity,
                              keys.client_entry(role, "security.protocol")->line});
    }
  }
}

// A login for all sites may be meant for only those that have a SASL protocol.
void warn_of_unused_login(const FlowKeys& keys, ClientRole role, const client::SiteSettings& site) {
  const Entry* login = keys.client_entry(role, "sasl.jaas.config");
  if (login == nullptr || site.security.sasl) return;
  const auto asks_for_sasl = [](const Entry& entry) {
    return entry.key.ends_with("security.protocol") &&
           properties::lower_case(entry.value).starts_with("sasl");
  };
  if (login->key == "sasl.jaas.config" && std::ranges::any_of(keys.document().entries(), asks_for_sasl))
    return;
  keys.document().warn(
      *login,
      fmt::format("has no effect without {}.security.protocol = SASL_SSL or SASL_PLAINTEXT", site.alias));
}

}  // namespace

std::string client_value(const client::SiteSettings& site, const std::string& name) {
  const auto found = site.properties.find(name);
  return found == site.properties.end() ? std::string{known_key(name).fallback} : found->second;
}

client::SiteSettings read_site(const FlowKeys& keys, ClientRole role) {
  const bool on_source = role == ClientRole::consumer || role == ClientRole::source_admin;
  client::SiteSettings site{.alias = on_source ? keys.source() : keys.target()};
  if (read_properties(keys, role, site)) {
    read_security(keys, role, site);
    warn_of_unused_login(keys, role, site);
  }

  if (keys.client_entry(role, "bootstrap.servers") == nullptr) {
    const std::string key = site.alias + ".bootstrap.servers";
    const Entry* clusters = keys.document().find("clusters");
    keys.document().report({key,
                            fmt::format("the site {} has no address; add {} = host:port", site.alias, key),
                            Severity::error, clusters == nullptr ? 0 : clusters->line});
  }
  for (const std::string& item : properties::parse_list(client_value(site, "bootstrap.servers"))) {
    if (const std::optional<Address> address = parse_address(item)) site.bootstrap.push_back(*address);
  }
  site.client_id = client_value(site, "client.id");
  site.connect_timeout = milliseconds(site, "socket.connection.setup.timeout.ms");
  site.request_timeout = milliseconds(site, "request.timeout.ms");
  return site;
}

}  // namespace twinlog::mirror
