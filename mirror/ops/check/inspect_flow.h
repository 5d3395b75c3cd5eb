#pragma once

#include <optional>

#include "common/io/task.h"
#include "mirror/model/settings.h"
#include "mirror/ops/check/findings.h"
#include "mirror/ops/check/preview.h"

namespace twinlog::mirror {

struct Reach {
  bool source = false;
  bool target = false;
};

// Looks at one flow on the sites that can be reached. Nothing if it copies nothing or its source is down.
// A site's failure becomes a finding.
Task<std::optional<FlowPreview>> inspect_flow(const FlowSettings& settings,
                                              const std::vector<FlowSettings>& all_flows, Reach reach,
                                              Findings& findings);

}  // namespace twinlog::mirror
