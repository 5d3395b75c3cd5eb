#pragma once

// A registry takes a given id only in import mode, in which producers cannot register.

#include "mirror/schemas/registry.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Stores the subject's mode first, so that any process can put it back.
Task<> enter_import_mode(FlowContext& flow, Registry& target, std::string subject);
// Of all subjects that have one stored.
Task<> restore_modes(FlowContext& flow, Registry& target);

}  // namespace twinlog::mirror
