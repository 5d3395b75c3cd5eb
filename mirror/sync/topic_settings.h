#pragma once

// Which of a source topic's settings its copy gets. No I/O.

#include <map>
#include <set>
#include <string>

#include "common/client/topics.h"
#include "mirror/config/settings.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

std::map<std::string, std::string> settings_to_copy(const client::TopicConfigs& source,
                                                    const FlowSettings& flow);

struct SettingsPlan {
  client::ConfigChanges changes;
  std::set<std::string> ours;  // The overrides that are ours once the changes are made.
};

// Changes only what differs, and removes only overrides that are `ours`.
SettingsPlan plan_settings(const client::TopicConfigs& source, const client::TopicConfigs& target,
                           const std::set<std::string>& ours, const FlowSettings& flow);

bool is_compacted(const client::TopicConfigs& configs);
bool stamps_time(const client::TopicConfigs& configs);
// Whether the operator, and not a default or a fault, has the copy keep less than its source.
bool retention_was_chosen(const client::TopicConfigs& source, const client::TopicConfigs& target,
                          const std::string& target_topic, const State& state, const FlowSettings& flow);
// Nothing if the setting is missing or is no number.
std::optional<std::int64_t> number_in(const client::TopicConfigs& configs, const std::string& key);

}  // namespace twinlog::mirror
