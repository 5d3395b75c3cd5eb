#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/address.h"
#include "common/base/ids.h"

namespace twinlog::engine {

// Kafka's keys and their values.
using Properties = std::map<std::string, std::string>;

struct KeyProblem {
  std::string key;
  std::string reason;  // With the cure. Never holds a secret.
};

// Throws Error if there is any.
void throw_first(const std::vector<KeyProblem>& problems);

// Java's system property for a JAAS file, taken here as a broker key.
inline constexpr const char* jaas_file_key = "java.security.auth.login.config";

struct ListenerSettings {
  std::string name;  // In upper case.
  Address bound;
  Address advertised;  // An empty host stands for this machine's name, and port 0 for the bound one.
  bool tls = false;
  bool sasl = false;
  bool of_controller = false;
};

// "listener.name.<name>.", under which a security key applies to one listener alone.
std::string key_prefix(const ListenerSettings& listener);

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
Settings read_settings(Properties properties, std::vector<KeyProblem>& errors);

// Whether the key says who this node is or how it is reached, and so is read only at the start.
bool is_node_key(std::string_view key);
bool is_security_key(std::string_view key);

}  // namespace twinlog::engine
