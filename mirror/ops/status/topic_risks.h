#pragma once

#include <vector>

#include "mirror/model/risk.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// Adds the risks in the settings of the pictured topics and their copies. The picture may lack the source.
Task<> add_settings_risks(FlowContext& flow, const Picture& picture, std::vector<Risk>& risks);

}  // namespace twinlog::mirror
