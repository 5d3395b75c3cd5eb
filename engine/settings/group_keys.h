#pragma once

// The settings that one consumer or streams group may have for itself, on top of the broker's.

#include "engine/settings/layers.h"

namespace twinlog::engine {

// Values that do not pass their check are ignored.
GroupConfig resolve_group(GroupConfig broker, const Properties& overrides);
// In the order of their keys.
std::vector<Description> describe_group(const GroupConfig& broker, const Properties& overrides);
// What is wrong with the value, if anything.
std::optional<std::string> check_group_value(std::string_view key, std::string_view value);

}  // namespace twinlog::engine
