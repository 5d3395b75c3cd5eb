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
};

// "listener.name.<name>.", under which a security key applies to one listener alone.
std::string key_prefix(const ListenerSettings& listener);

// What the broker was started with.
struct Settings {
  Properties properties;  // With `log.dirs` filled in, if it was missing.
  BrokerId node_id{1};
  std::optional<std::string> cluster_id;
  std::vector<ListenerSettings> listeners;  // Those that serve clients.
  std::vector<std::string> ignored_keys;
};

// Adds every mistake to `errors`. The result is only of use if there were none.
Settings read_settings(Properties properties, std::vector<KeyProblem>& errors);

// Whether the key says who this node is or how it is reached, and so is read only at the start.
bool is_node_key(std::string_view key);
bool is_security_key(std::string_view key);

}  // namespace twinlog::engine
