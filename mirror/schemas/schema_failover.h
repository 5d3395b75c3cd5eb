#pragma once

// What a failover does to the target's registry. Only separate_ids() contacts the source.

#include "mirror/schemas/registry.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Begins the names of the subjects that Twinlog makes for itself.
inline constexpr std::string_view own_subject_prefix = "twinlog.";

// After a forced failover, or one of some topics, the source's registry may issue ids that the target does
// not know. A schema with a much higher id keeps the target from issuing them too. It is imported once.
Task<> reserve_schema_ids(FlowContext& flow, Registry& target);

// While applications use both sites, an imported id would make both registries issue the same next one. So
// the target gets a placeholder first. Throws Error if it cannot import, or has no higher ids.
Task<> separate_ids(FlowContext& flow, const Catalog& source, Registry& target);

// Lets producers register again. Returns a sentence for each mode of the operator's that it has changed.
Task<std::vector<std::string>> make_writable(FlowContext& flow, Registry& target,
                                             std::set<std::string> source_topics);

// Sentences that name the last records of the copies whose schemas the target lacks.
Task<std::vector<std::string>> find_records_without_schema(FlowContext& flow, Registry& target,
                                                           std::vector<TopicPartition> copies);

}  // namespace twinlog::mirror
