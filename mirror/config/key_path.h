#pragma once

// A key as the file spells it, taken apart: "A->B." "producer.override." "linger.ms".

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mirror/config/keys.h"

namespace twinlog::mirror {

struct FlowName {
  std::string source;
  std::string target;

  [[nodiscard]] std::string prefix() const { return source + "->" + target + "."; }
};

// The sites of a file and all of its enabled flows, whichever of them this process runs.
struct Topology {
  std::vector<std::string> sites;
  std::vector<FlowName> enabled;

  [[nodiscard]] const FlowName* flow_from(std::string_view site) const;
  [[nodiscard]] const FlowName* flow_into(std::string_view site) const;
};

struct KeyPath {
  enum class Level : std::uint8_t { global, site, flow };

  Level level = Level::global;
  std::string site;       // At the site level.
  FlowName flow;          // At the flow level.
  std::string qualifier;  // Such as "source.consumer.".
  std::string name;
  const Key* key = nullptr;  // Null if the table lacks `name`.

  // All that stands before `name`.
  [[nodiscard]] std::string prefix() const;
};

KeyPath parse_key_path(std::string_view spelling, const Topology& topology);

// Whether a key spelt so reaches anything. REQUIRES: path.key is not null.
bool has_effect(const KeyPath& path);
// The spelling that does what the writer of this one most likely meant. REQUIRES: path.key is not null.
std::string working_spelling(const KeyPath& path, const Topology& topology);

}  // namespace twinlog::mirror
