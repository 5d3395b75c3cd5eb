#pragma once

#include <map>
#include <string>

namespace twinlog::mirror {

// A site that runs inside the mirror's process.
struct EmbeddedEngine {
  std::string alias;
  std::map<std::string, std::string> keys;  // Kafka's broker keys, which engine::validate() has checked.

  friend bool operator==(const EmbeddedEngine&, const EmbeddedEngine&) = default;
};

}  // namespace twinlog::mirror
