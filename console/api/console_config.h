#pragma once

#include "mirror/config/flow_loader.h"
#include "mirror/config/mirror_file.h"

namespace twinlog::console {

// The sites and flows that the console shows, and how it is served. A reload replaces it whole.
struct ConsoleConfig {
  mirror::HttpSettings http;
  std::optional<mirror::FlowLoader> file;  // A broker has none.
  std::vector<Problem> problems;
  std::map<std::string, client::SiteSettings> sites;
};

// The flows and sites that a worker with these --clusters runs.
ConsoleConfig console_config_of(const std::string& path, const mirror::MirrorFile& file,
                                const std::vector<std::string>& clusters);

}  // namespace twinlog::console
