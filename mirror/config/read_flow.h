#pragma once

#include <optional>

#include "mirror/config/flow_keys.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

// Whether the flow copies. Reads no site's keys.
bool is_enabled(const FlowKeys& keys);
bool states_topic_exclusions(const FlowKeys& keys);

// Nothing if the flow neither copies nor emits heartbeats. One that only emits them reads nothing of its
// source.
std::optional<FlowSettings> read_flow(const FlowKeys& keys);

FlowSettings read_as_enabled(const FlowKeys& keys, Contact contact);
// What the flow would copy, were it enabled. Reads no site's keys.
TopicRules read_topic_policy(const FlowKeys& keys);

}  // namespace twinlog::mirror
