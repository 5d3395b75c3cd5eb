#include "mirror/import/mirror_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/config/properties.h"
#include "common/config/values.h"
#include "mirror/config/mirror_file.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

enum class ConnectorKind : std::uint8_t { source, checkpoint, heartbeat, other };

ConnectorKind kind_of(const Connector& connector) {
  std::string name = simple_class_name(value_in(connector.config, "connector.class"));
  if (!name.ends_with("Connector")) name += "Connector";
  if (name == "MirrorSourceConnector") return ConnectorKind::source;
  if (name == "MirrorCheckpointConnector") return ConnectorKind::checkpoint;
  return name == "MirrorHeartbeatConnector" ? ConnectorKind::heartbeat : ConnectorKind::other;
}

// The connector whose value of a key counts.
ConnectorKind owner_of(std::string_view key) {
  if (key.starts_with("emit.heartbeats.") || key.starts_with("heartbeats.topic."))
    return ConnectorKind::heartbeat;
  const bool is_of_groups =
      key.find("group") != std::string_view::npos || key.find("checkpoints.") != std::string_view::npos;
  return is_of_groups && find_key(key) != nullptr ? ConnectorKind::checkpoint : ConnectorKind::source;
}

bool strip_prefix(std::string& key, std::string_view prefix) {
  if (!key.starts_with(prefix)) return false;
  key.erase(0, prefix.size());
  return true;
}

bool has_scope(std::string_view name, std::initializer_list<Scope> scopes) {
  const Key* key = find_key(name);
  return key != nullptr && std::ranges::count(scopes, key->scope) > 0;
}

std::set<std::string> brokers_in(const std::string& servers) {
  const std::vector<std::string> list = properties::parse_list(servers);
  return {list.begin(), list.end()};
}

bool share_a_broker(const std::string& left, const std::string& right) {
  const std::set<std::string> known = brokers_in(left);
  return std::ranges::any_of(brokers_in(right),
                             [&](const std::string& broker) { return known.contains(broker); });
}

std::string alias_in(const Connector& connector, const std::string& side) {
  return value_in(connector.config, side + ".cluster.alias", side);
}

struct ImportedSite {
  std::string name;
  std::string alias;
  std::string servers;
};

struct ImportedFlow {
  std::string source;
  std::string target;
  const Connector* connector = nullptr;
  std::map<ConnectorKind, const Connector*> helpers;

  [[nodiscard]] std::string prefix() const { return source + "->" + target + '.'; }
};

class MirrorTextWriter {
 public:
  MirrorTextWriter(Deployment& deployment, SecretReferences& secrets)
      : deployment_(&deployment), secrets_(&secrets) {}

  std::string write() {
    for (const Connector& connector : deployment_->connectors) {
      if (kind_of(connector) == ConnectorKind::source) add_flow(connector);
    }
    for (const Connector& connector : deployment_->connectors) {
      if (kind_of(connector) != ConnectorKind::source) attach(connector);
    }
    if (flows_.empty()) {
      std::set<std::string> classes;
      for (const Connector& connector : deployment_->connectors)
        classes.insert(fmt::format("'{:.100}'", printable(value_in(connector.config, "connector.class"))));
      throw Error("these files hold no MirrorSourceConnector{}{}; add the file that has it",
                  classes.empty() ? "" : ", only ", fmt::join(classes, ", "));
    }
    for (const ImportedFlow& flow : flows_) carry_flow(flow);
    if (!unneeded_.empty())
      deployment_->notes.push_back(
          fmt::format("left out, since Twinlog needs none of them: {}", fmt::join(unneeded_, ", ")));
    return text();
  }

 private:
  [[nodiscard]] const ConnectKeys& worker_of(const Connector& connector) const {
    return connector.worker ? *connector.worker : deployment_->worker;
  }

  void note(const Connector& connector, std::string_view text) {
    deployment_->notes.push_back(fmt::format("{}: {}", connector.name, text));
  }

  [[nodiscard]] std::string servers_of(const Connector& connector, const std::string& side) const {
    std::string servers = value_in(connector.config, side + ".cluster.bootstrap.servers");
    if (!servers.empty() || side == "source") return servers;
    return value_in(connector.config, "producer.override.bootstrap.servers",
                    value_in(worker_of(connector), "bootstrap.servers"));
  }

  // A flow has one connector's name, so a second connector between two sites gets a source site of its own.
  std::string site_for(const Connector& connector, const std::string& side, const std::string& target) {
    ImportedSite site{.alias = alias_in(connector, side), .servers = servers_of(connector, side)};
    if (site.servers.empty())
      throw Error("{} has no {}.cluster.bootstrap.servers; add it", connector.name, side);
    for (const ImportedSite& known : sites_) {
      const bool is_taken =
          known.name == target ||
          std::ranges::count(flows_, known.name + "->" + target + '.', &ImportedFlow::prefix) > 0;
      if (known.alias == site.alias && share_a_broker(known.servers, site.servers) && !is_taken)
        return known.name;
    }
    if (sites_.size() == max_sites) throw Error("a mirror file may have {} sites at most", max_sites);
    const bool is_usable =
        !site.alias.empty() && site.alias.find_first_of(" \t\r\n=;#,$") == std::string::npos;
    const std::string stem = is_usable ? site.alias : side;
    site.name = stem;
    for (int number = 2; std::ranges::count(sites_, site.name, &ImportedSite::name) > 0; ++number)
      site.name = fmt::format("{}-{}", stem, number);
    sites_.push_back(site);
    return site.name;
  }

  void add_flow(const Connector& connector) {
    const std::string target = site_for(connector, "target", "");
    flows_.push_back({site_for(connector, "source", target), target, &connector});
  }

  void attach(const Connector& connector) {
    const ConnectorKind kind = kind_of(connector);
    if (kind == ConnectorKind::other)
      return note(connector, "left out, since it is no connector of MirrorMaker 2");
    bool is_attached = false;
    for (ImportedFlow& flow : flows_) {
      const auto is_same = [&](const std::string& side) {
        const std::string servers = servers_of(connector, side);
        return alias_in(connector, side) == alias_in(*flow.connector, side) &&
               (servers.empty() || share_a_broker(servers, servers_of(*flow.connector, side)));
      };
      if (is_same("source") && is_same("target"))
        is_attached |= flow.helpers.try_emplace(kind, &connector).second;
    }
    if (!is_attached)
      note(connector,
           "left out, since a flow needs a MirrorSourceConnector between the same clusters, and takes one "
           "connector of each kind");
  }

  // The first value of a key stays.
  void put(const Connector& connector, const std::string& section, const std::string& key,
           const std::string& value) {
    const std::string rewritten = secrets_->rewrite(value, worker_of(connector));
    if (sections_[section].try_emplace(key, rewritten).first->second != rewritten)
      note(connector,
           fmt::format("its value for {}{} is not carried over, since another stands there", section, key));
  }

  // Returns false if it is no key of that client.
  bool put_client_key(const Connector& connector, const std::string& section, const std::string& qualifier,
                      const std::string& name, const std::string& value) {
    const Scope own = qualifier.find("consumer") != std::string::npos   ? Scope::consumer
                      : qualifier.find("producer") != std::string::npos ? Scope::producer
                                                                        : Scope::client;
    if (!has_scope(name, {Scope::connection, Scope::client, own})) return false;
    if (known_key(name).effect == Effect::unneeded) {
      unneeded_.insert(name);
    } else {
      put(connector, section, qualifier + name, value);
    }
    return true;
  }

  // Returns false if the key has no equivalent.
  bool carry_key(const ImportedFlow& flow, const Connector& connector, std::string key,
                 const std::string& value) {
    const std::string section = flow.prefix();
    if (const Key* known = find_key(key);
        known != nullptr && has_scope(key, {Scope::flow, Scope::flow_only})) {
      if (known->effect == Effect::missing) return value.empty();
      if (known->effect == Effect::unneeded || value.ends_with("ByteArrayConverter")) {
        unneeded_.insert(key);
      } else {
        put(connector, section, key, value);
      }
      return true;
    }
    for (const auto& [side, site] : {std::pair{"source", flow.source}, std::pair{"target", flow.target}}) {
      if (strip_prefix(key, fmt::format("{}.cluster.", side)))
        return has_scope(key, {Scope::connection}) && put_client_key(connector, site + '.', "", key, value);
    }
    for (const char* qualifier :
         {"producer.override.", "source.consumer.", "source.admin.", "target.admin."}) {
      if (strip_prefix(key, qualifier)) return put_client_key(connector, section, qualifier, key, value);
    }
    // These lose to the narrower spellings above, and beat the cluster's keys.
    const auto put_wide = [&](const std::string& qualifier) {
      return connector.config.contains(qualifier + key) ||
             put_client_key(connector, section, qualifier, key, value);
    };
    if (strip_prefix(key, "consumer.")) return put_wide("source.consumer.");
    return strip_prefix(key, "admin.") && put_wide("source.admin.") && put_wide("target.admin.");
  }

  void carry_connector(const ImportedFlow& flow, const Connector& connector) {
    std::vector<std::string> lost;
    for (const auto& [key, value] : connector.config) {
      if (key == "name" || key == "clusters" || key == "connector.class" || key.ends_with(".cluster.alias"))
        continue;
      const ConnectorKind owner = owner_of(key);
      if (owner == kind_of(connector)) {
        if (!carry_key(flow, connector, key, value)) lost.push_back(key);
        continue;
      }
      // Files often repeat one set of keys in all three connectors.
      const auto helper = flow.helpers.find(owner);
      const Connector* owners = owner == ConnectorKind::source ? flow.connector
                                : helper == flow.helpers.end() ? nullptr
                                                               : helper->second;
      const Key* known = find_key(key);
      const bool is_idle = known != nullptr && known->effect == Effect::unneeded;
      if (!is_idle && (owners == nullptr || value_in(owners->config, key) != value)) lost.push_back(key);
    }
    if (!lost.empty()) note(connector, fmt::format("not carried over: {}", fmt::join(lost, ", ")));
  }

  void carry_worker(const ImportedFlow& flow) {
    const Connector& connector = *flow.connector;
    const std::string site = flow.target + '.';
    const bool lends_login = !connector.config.contains("target.cluster.bootstrap.servers");
    std::vector<std::string> lost;
    for (const auto& [key, value] : worker_of(connector)) {
      const Key* known = find_key(key);
      if (key == "bootstrap.servers" || key == "offset.storage.topic" || key == "group.id" ||
          key.starts_with("config.providers"))
        continue;
      if (std::string name = key; strip_prefix(name, "producer.")) {
        if (!put_client_key(connector, site, "producer.", name, value)) lost.push_back(key);
      } else if (known != nullptr && known->effect == Effect::unneeded) {
        unneeded_.insert(key);
      } else if (key.ends_with(".converter")) {
        if (!connector.config.contains(key)) carry_key(flow, connector, key, value);
      } else if (has_scope(key, {Scope::connection})) {
        if (lends_login) put(connector, site, key, value);
      } else if (has_scope(key, {Scope::worker, Scope::site})) {
        put(connector, site, key, value);
      } else {
        lost.push_back(key);
      }
    }
    if (!lost.empty())
      deployment_->notes.push_back(
          fmt::format("the Connect worker: not carried over: {}", fmt::join(lost, ", ")));
  }

  void carry_positions(const ImportedFlow& flow) {
    const Connector& connector = *flow.connector;
    const ConnectKeys& worker = worker_of(connector);
    const std::string key = flow.prefix() + "offsets.storage.topic";
    put(connector, flow.prefix(), "name", connector.name);
    // A Connect cluster that runs other connectors too would never leave its group.
    if (connector.worker && std::ranges::count(flows_, flow.target, &ImportedFlow::target) == 1) {
      put(connector, flow.target + '.', "group.id", value_in(worker, "group.id"));
    } else {
      note(connector, "stop it before Twinlog starts, which cannot tell that it runs");
    }
    const std::string own_servers = value_in(worker, "bootstrap.servers");
    const bool is_elsewhere =
        !own_servers.empty() && !share_a_broker(own_servers, servers_of(connector, "target"));
    if (is_elsewhere && !connector.config.contains("producer.override.bootstrap.servers"))
      note(connector, fmt::format("Connect wrote to its own cluster, whose address differs from that of {0}; "
                                  "Twinlog writes to {0}",
                                  flow.target));
    if (connector.config.contains("offsets.storage.topic")) return;
    if (worker.contains("offset.storage.topic")) {
      put(connector, flow.prefix(), "offsets.storage.topic", value_in(worker, "offset.storage.topic"));
      if (is_elsewhere)
        note(connector, fmt::format("its committed offsets are on Connect's cluster; unless that is {}, "
                                    "Twinlog cannot go on from them",
                                    flow.target));
    } else if (worker.contains("offset.storage.file.filename")) {
      note(connector,
           "its committed offsets are in a standalone worker's file, so Twinlog cannot go on from them; see "
           "`twinlog reset`");
    } else {
      note(connector, fmt::format("to go on from its committed offsets, import the Connect worker's "
                                  "properties too, or set {} to the worker's offset.storage.topic",
                                  key));
    }
  }

  void carry_flow(const ImportedFlow& flow) {
    const Connector& connector = *flow.connector;
    carry_connector(flow, connector);
    for (const auto& [kind, helper] : flow.helpers) carry_connector(flow, *helper);
    carry_worker(flow);
    carry_positions(flow);
    sections_[flow.target + '.'].try_emplace(
        "bootstrap.servers", secrets_->rewrite(servers_of(connector, "target"), worker_of(connector)));
    ConnectKeys& keys = sections_[flow.prefix()];
    keys.try_emplace("enabled", "true");
    if (alias_in(connector, "source") != flow.source)
      keys["source.cluster.alias"] = alias_in(connector, "source");
    if (alias_in(connector, "target") != flow.target)
      keys["target.cluster.alias"] = alias_in(connector, "target");
    if (flow.helpers.contains(ConnectorKind::heartbeat)) keys.try_emplace("emit.heartbeats.enabled", "true");
    if (!flow.helpers.contains(ConnectorKind::checkpoint)) {
      keys["emit.checkpoints.enabled"] = "false";
      note(connector,
           "no MirrorCheckpointConnector goes with it, so groups' offsets are neither emitted nor synced");
    }
    for (const auto& [key, value] : keys) {
      const Key* known = find_key(key);
      if (known == nullptr || known->type.kind != Type::Kind::java_class) continue;
      if (const auto fault = find_fault(known->type, value, true))
        note(connector, fmt::format("{}: {}", key, *fault));
    }
  }

  std::string text() {
    std::vector<std::string> names;
    std::vector<std::string> order;
    for (const ImportedFlow& flow : flows_) {
      for (const std::string& site : {flow.source, flow.target}) {
        if (std::ranges::count(names, site) > 0) continue;
        names.push_back(site);
        order.push_back(site + '.');
      }
    }
    for (const ImportedFlow& flow : flows_) order.push_back(flow.prefix());
    std::string text =
        properties::format_entry("clusters", join(names)) + "emit.heartbeats.enabled = false\n";
    for (const auto& [key, value] : secrets_->declarations()) text += properties::format_entry(key, value);
    for (const std::string& section : order) {
      text += '\n';
      for (const auto& [key, value] : sections_[section])
        text += properties::format_entry(section + key, value);
    }
    return text;
  }

  Deployment* deployment_;
  SecretReferences* secrets_;
  std::vector<ImportedSite> sites_;
  std::vector<ImportedFlow> flows_;
  std::map<std::string, ConnectKeys> sections_;  // By their prefixes.
  std::set<std::string> unneeded_;
};

}  // namespace

std::string mirror_text_of(Deployment& deployment, SecretReferences& secrets) {
  return MirrorTextWriter{deployment, secrets}.write();
}

}  // namespace twinlog::mirror
