#pragma once

#include <vector>

#include "mirror/state/risk.h"
#include "mirror/status/picture.h"

namespace twinlog::mirror {

// Adds the risks in the settings of the pictured topics and their copies. The picture may lack the source.
Task<> add_settings_risks(FlowContext& flow, const Picture& picture, std::vector<Risk>& risks);

}  // namespace twinlog::mirror
