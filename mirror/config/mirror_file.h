#pragma once

// A MirrorMaker 2 properties file, resolved and checked.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/problem.h"
#include "mirror/config/embedded_engine.h"
#include "mirror/config/gateway_settings.h"
#include "mirror/config/http_settings.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

inline constexpr std::size_t max_sites = 64;

struct MirrorFile {
  std::vector<FlowSettings> flows;  // Those that get a worker: enabled, or only emitting heartbeats.
  std::vector<EmbeddedEngine> engines;
  std::vector<GatewaySettings> gateways;
  HttpSettings http;
  std::vector<Problem> problems;           // In the order of their lines.
  std::vector<std::string> unneeded_keys;  // Right, but tuning something that Twinlog does not have.
  std::string text;                        // May hold secrets.
  std::map<std::string, int> lines;        // Of each key, as the file spells it.

  // If so, `flows` and `engines` may be shown but must not be run.
  [[nodiscard]] bool has_errors() const;
};

// Keeps the flows into, and the engines of, the sites named in `clusters`; all of them if it is empty.
// Resolves only the secrets that those need. Contacts nothing and writes nothing.
// Whatever is wrong, an unreadable file included, comes back among the problems.
MirrorFile load_mirror_file(const std::string& path, const std::vector<std::string>& clusters);
MirrorFile parse_mirror_file(std::string_view text, const std::vector<std::string>& clusters);

class Document;
// Empty, with an error, if the file names no usable sites.
std::vector<std::string> read_sites(Document& document);

}  // namespace twinlog::mirror
