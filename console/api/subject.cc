#include "console/api/subject.h"

#include <algorithm>

namespace twinlog::console {

Subject subject_of(const std::string& path, const mirror::MirrorFile& file,
                   const std::vector<std::string>& clusters) {
  Subject subject{.http = file.http, .problems = file.problems};
  for (const mirror::FlowSettings& flow : file.flows) {
    subject.sites.emplace(flow.target_alias, flow.target_admin);
    if (flow.enabled) subject.sites.emplace(flow.source_alias, flow.source_admin);
  }
  if (std::ranges::any_of(file.flows, &mirror::FlowSettings::enabled))
    subject.file.emplace(path, file.text).limit_to_targets(clusters);
  return subject;
}

}  // namespace twinlog::console
