#pragma once

#include "mirror/config/flow_keys.h"
#include "mirror/config/gateway_settings.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

// REQUIRES: the flow has a gateway.
GatewaySettings read_gateway(const FlowKeys& keys, const FlowSettings& flow);

}  // namespace twinlog::mirror
