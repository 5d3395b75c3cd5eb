#pragma once

// What the files say, in Kafka Connect's terms, whatever their form.

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace twinlog::mirror {

using ConnectKeys = std::map<std::string, std::string>;

struct Connector {
  std::string name;
  ConnectKeys config;
  std::optional<ConnectKeys>
      worker;  // Of a Connect cluster that runs nothing but this resource's connectors.
};

struct Deployment {
  std::vector<Connector> connectors;
  ConnectKeys worker;                               // From a worker's own properties file.
  std::map<std::string, std::string> chart_values;  // As YAML, by their keys in the chart.
  std::vector<std::string> notes;
};

// A reference to a key of a Kubernetes secret, and the path of its file, as a connector's value may hold
// them.
inline constexpr const char* secret_provider = "strimzisecrets";
inline constexpr const char* secret_path_provider = "twinlogsecretpath";

inline std::string value_in(const ConnectKeys& keys, const std::string& key,
                            const std::string& otherwise = "") {
  const auto found = keys.find(key);
  return found == keys.end() ? otherwise : found->second;
}

}  // namespace twinlog::mirror
