#include "console/api/console_config.h"

#include <algorithm>

namespace twinlog::console {

ConsoleConfig console_config_of(const std::string& path, const mirror::MirrorFile& file,
                                const std::vector<std::string>& clusters) {
  ConsoleConfig config{.http = file.http, .problems = file.problems};
  for (const mirror::FlowSettings& flow : file.flows) {
    config.sites.emplace(flow.target_alias, flow.target_admin);
    if (flow.enabled) config.sites.emplace(flow.source_alias, flow.source_admin);
  }
  if (std::ranges::any_of(file.flows, &mirror::FlowSettings::enabled))
    config.file.emplace(path, file.text).limit_to_targets(clusters);
  return config;
}

}  // namespace twinlog::console
