#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/address.h"
#include "common/base/ids.h"
#include "common/server/settings.h"

namespace twinlog::engine {

using server::jaas_file_key;

using server::ListenerSettings;
using server::Properties;

using ControllerAddresses = std::map<BrokerId, Address>;

// How a node finds the others.
struct ClusterSettings {
  bool is_broker = true;
  bool is_controller = false;
  ControllerAddresses voters;
  std::string zookeeper;       // Its addresses, separated by commas.
  std::string zookeeper_root;  // Empty, or a path with no final slash.
  // The listeners through which this node reaches others. It need not have the controllers' itself.
  std::optional<ListenerSettings> to_brokers;
  std::optional<ListenerSettings> to_controllers;

  [[nodiscard]] bool is_standalone() const { return voters.empty() && zookeeper.empty(); }
  // Whether it needs no other node, though others may join it.
  [[nodiscard]] bool is_alone() const {
    return is_standalone() || (voters.size() == 1 && is_controller && is_broker);
  }
};

// What the node was started with.
struct Settings {
  Properties properties;  // With `log.dirs` filled in, if it was missing.
  BrokerId node_id{1};
  std::optional<std::string> cluster_id;
  std::vector<ListenerSettings> listeners;  // Those for clients come first.
  ClusterSettings cluster;
  std::vector<std::string> ignored_keys;
};

// Adds every mistake to `errors`. The result is only of use if there were none.
Settings read_settings(Properties properties, std::vector<Problem>& errors);

// Whether the key says who this node is or how it is reached, and so is read only at the start.
bool is_node_key(std::string_view key);
bool is_security_key(std::string_view key);

}  // namespace twinlog::engine
