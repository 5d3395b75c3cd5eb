#pragma once

#include <vector>

#include "mirror/model/risk.h"
#include "mirror/sync/copy_settings.h"

namespace twinlog::mirror {

// The ways in which a copy's settings lose records, or are about to. No I/O.
std::vector<Risk> risks_in(const CopySettings& copy, const FlowSettings& flow, const TopicPolicy& policy);

// Those of all the topics, for a command. A copy whose settings cannot be read is not checked.
Task<std::vector<Risk>> read_settings_risks(FlowContext& flow, std::vector<MirroredTopic> topics,
                                            Contact contact);

}  // namespace twinlog::mirror
