#pragma once

#include <vector>

#include "mirror/config/flow_keys.h"
#include "mirror/model/transform.h"

namespace twinlog::mirror {

// The flow's chain of transforms. One that is wrong is reported and left out.
std::vector<Transform> read_transforms(const FlowKeys& keys);

}  // namespace twinlog::mirror
