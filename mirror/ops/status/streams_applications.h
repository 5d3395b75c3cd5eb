#pragma once

// Kafka Streams applications, known by their groups and the names of their internal topics. No I/O.

#include "mirror/model/risk.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Each application's internal topics. A topic belongs to the longest group that fits its name.
std::map<std::string, std::vector<std::string>> streams_applications(const std::set<std::string>& topics,
                                                                     const std::set<std::string>& groups);

// For each of the groups that would not find its internal topics on the target.
std::vector<Risk> find_streams_risks(const FlowContext& flow, const client::TopicLayouts& source,
                                     const std::set<std::string>& groups);

// What a forced failover of the topics may have left inconsistent: transactions over several partitions, and
// state stores that are newer than their group's offsets.
std::vector<Risk> find_forced_risks(const FlowContext& flow, const std::set<std::string>& topics,
                                    const std::set<std::string>& groups);

}  // namespace twinlog::mirror
