#pragma once

// The topic settings that decide what a topic keeps or accepts, and which of two values allows more. No I/O.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/client/topics.h"

namespace twinlog::mirror {

enum class SettingKind : std::uint8_t {
  other,
  retention,  // Lowering it deletes records.
  size,
  timestamp,
};

SettingKind kind_of_setting(const std::string& key);

// Whether a topic with `value` keeps and accepts all that one with `other` does. Of two cleanup policies,
// neither need cover the other.
bool setting_covers(const std::string& key, const std::string& value, const std::string& other);

// False for a setting that the topic's cleanup.policy ignores.
bool is_in_effect(const std::string& key, const client::TopicConfigs& topic);

// Apache Kafka's own default for a retention or size setting.
std::optional<std::string> stock_value(const std::string& key);

// Whether config sync takes a value of this origin for the source operator's own choice.
bool is_dynamic(protocol::ConfigSource source);

// The settings of a topic that keeps and accepts all that these do. Of other settings, the first topic's
// count. REQUIRES: there is at least one.
client::TopicConfigs merge_settings(const std::vector<client::TopicConfigs>& topics);

inline constexpr std::string_view no_limit = "9223372036854775807";

}  // namespace twinlog::mirror
