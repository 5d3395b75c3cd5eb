#include "engine/settings/cluster_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/config/values.h"

namespace twinlog::engine {
namespace {

using Errors = std::vector<Problem>;

constexpr const char* voters_key = "controller.quorum.voters";
constexpr const char* zookeeper_key = "zookeeper.connect";
constexpr std::uint16_t zookeeper_port = 2181;

std::string text_at(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : std::string{properties::trim(found->second)};
}

bool is_reachable(const std::optional<Address>& address) {
  return address && !address->host.empty() && address->host != "0.0.0.0" && address->port != 0;
}

ControllerAddresses read_voters(const Properties& properties, Errors& errors) {
  ControllerAddresses voters;
  for (const std::string& item : properties::parse_list(text_at(properties, voters_key))) {
    const std::size_t at = item.find('@');
    const std::optional<std::int64_t> id = properties::parse_integer(item.substr(0, at));
    const std::optional<Address> address = parse_address(item.substr(at + 1));
    if (at == std::string::npos || !id || *id < 0 || !std::in_range<std::int32_t>(*id) ||
        !is_reachable(address)) {
      errors.push_back({voters_key, fmt::format("\"{}\" is not a voter: write id@host:port, such as "
                                                "1@controller1:9093",
                                                item)});
    } else if (!voters.emplace(static_cast<std::int32_t>(*id), *address).second) {
      errors.push_back(
          {voters_key, fmt::format("names node {} twice: give each controller its own id", *id)});
    }
  }
  return voters;
}

void read_zookeeper(const Properties& properties, ClusterSettings& cluster, Errors& errors) {
  const std::string text = text_at(properties, zookeeper_key);
  if (text.empty()) return;
  const std::size_t slash = std::min(text.find('/'), text.size());
  std::vector<std::string> addresses = properties::parse_list(text.substr(0, slash));
  for (std::string& item : addresses) {
    if (item.find(':') == std::string::npos) item = to_string(Address{item, zookeeper_port});
  }
  cluster.zookeeper = fmt::to_string(fmt::join(addresses, ","));
  cluster.zookeeper_root = text.substr(slash, text.find_last_not_of('/') + 1 - slash);
  if (addresses.empty() || !std::ranges::all_of(addresses, is_reachable, parse_address) ||
      cluster.zookeeper_root.find_first_of(", ") != std::string::npos ||
      cluster.zookeeper_root.find("//") != std::string::npos) {
    errors.push_back(
        {zookeeper_key, "takes addresses and then at most one path, such as z1:2181,z2:2181/twinlog"});
  }
  if (!cluster.voters.empty())
    errors.push_back({zookeeper_key, fmt::format("cannot go with {}: remove one of them", voters_key)});
  for (const char* key : {"zookeeper.ssl.client.enable", "zookeeper.set.acl"}) {
    if (properties::parse_boolean(text_at(properties, key)) == true) {
      errors.push_back({key, fmt::format("the engine cannot secure its link to ZooKeeper; {} runs under the "
                                         "listeners' security",
                                         voters_key)});
    }
  }
}

void read_roles(const Properties& properties, BrokerId node, ClusterSettings& cluster, Errors& errors) {
  const std::string key = "process.roles";
  const std::vector<std::string> roles =
      properties::parse_list(properties::lower_case(text_at(properties, key)));
  const bool is_voter = cluster.voters.contains(node);
  cluster.is_broker = roles.empty() || std::ranges::count(roles, "broker") > 0;
  cluster.is_controller = roles.empty() ? is_voter : std::ranges::count(roles, "controller") > 0;
  if (!std::ranges::all_of(roles,
                           [](const auto& role) { return role == "broker" || role == "controller"; })) {
    errors.push_back({key, "takes broker, controller or both"});
  } else if (cluster.voters.empty()) {
    if (!cluster.is_broker)
      errors.push_back({key, fmt::format("must include broker, unless {} is set", voters_key)});
    cluster.is_controller = false;
  } else if (cluster.is_controller && !is_voter) {
    errors.push_back({voters_key, fmt::format("must name this controller: add {}@host:port", node.value)});
  } else if (is_voter && !cluster.is_controller) {
    errors.push_back({"node.id", fmt::format("is a controller's id in {}: give the broker its own, or take a "
                                             "retired controller out of that list",
                                             voters_key)});
  }
}

// Several nodes that each ran alone would look like one cluster, and split its data.
void check_dynamic_quorum(const Properties& properties, Errors& errors) {
  const std::string key = "controller.quorum.bootstrap.servers";
  const std::size_t count = properties::parse_list(text_at(properties, key)).size();
  if (count > 1 || (count == 1 && text_at(properties, "process.roles") == "broker")) {
    errors.push_back({key, fmt::format("the engine finds its controllers by {}: set that to id@host:port for "
                                       "each",
                                       voters_key)});
  }
}

}  // namespace

ClusterSettings read_cluster_settings(const Properties& properties, BrokerId node, Errors& errors) {
  const std::size_t earlier_errors = errors.size();
  ClusterSettings cluster{.voters = read_voters(properties, errors)};
  read_zookeeper(properties, cluster, errors);
  if (errors.size() > earlier_errors) return {};
  read_roles(properties, node, cluster, errors);
  if (cluster.is_standalone()) check_dynamic_quorum(properties, errors);
  const auto is_stated = [&](const char* key) {
    return properties::parse_integer(text_at(properties, key)).value_or(-1) >= 0;
  };
  if (!cluster.is_standalone() && !is_stated("node.id") && !is_stated("broker.id"))
    errors.push_back({"node.id", "must be set in a cluster, to a number that no other node has"});
  return errors.size() > earlier_errors ? ClusterSettings{} : cluster;
}

}  // namespace twinlog::engine
