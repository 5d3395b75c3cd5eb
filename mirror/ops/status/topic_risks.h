#pragma once

#include <vector>

#include "mirror/model/risk.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// Adds the risks in the settings of the snapshot's topics and their copies. The snapshot may lack the source.
Task<> add_settings_risks(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                          std::vector<Risk>& risks);

}  // namespace twinlog::mirror
