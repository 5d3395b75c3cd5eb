#include "mirror/sync/setting_order.h"

#include <algorithm>
#include <array>
#include <limits>

#include "common/base/require.h"
#include "common/config/values.h"

namespace twinlog::mirror {
namespace {

struct OrderedSetting {
  std::string_view key;
  SettingKind kind;
  std::string_view stock;
  std::string_view policy;  // The cleanup.policy that reads it, if only one does.
};

constexpr auto ordered_settings = std::to_array<OrderedSetting>({
    {"cleanup.policy", SettingKind::retention, "delete"},
    {"retention.ms", SettingKind::retention, "604800000", "delete"},
    {"retention.bytes", SettingKind::retention, "-1", "delete"},
    {"delete.retention.ms", SettingKind::retention, "86400000", "compact"},
    {"min.compaction.lag.ms", SettingKind::retention, "0", "compact"},
    {"max.compaction.lag.ms", SettingKind::retention, no_limit, "compact"},
    {"max.message.bytes", SettingKind::size, "1048588"},
    {"segment.bytes", SettingKind::size, "1073741824"},
    {"message.timestamp.after.max.ms", SettingKind::timestamp},
    {"message.timestamp.before.max.ms", SettingKind::timestamp},
    {"message.timestamp.difference.max.ms", SettingKind::timestamp},
});

const OrderedSetting* find_ordered(const std::string& key) {
  const auto* found = std::ranges::find(ordered_settings, key, &OrderedSetting::key);
  return found == ordered_settings.end() ? nullptr : found;
}

bool names_policy(const std::string& list, std::string_view policy) {
  return list.find(policy) != std::string::npos;
}

// A negative retention has no limit.
std::optional<std::int64_t> limit_in(const std::string& value) {
  const std::optional<std::int64_t> number = properties::parse_integer(value);
  return number && *number < 0 ? std::numeric_limits<std::int64_t>::max() : number;
}

void merge_setting(const std::string& key, const client::TopicConfig& other, client::TopicConfigs& merged) {
  client::TopicConfig& kept = merged.try_emplace(key, other).first->second;
  const bool is_enough = kept.value && setting_covers(key, *kept.value, *other.value);
  const bool is_covered = !kept.value || setting_covers(key, *other.value, *kept.value);
  if (is_covered && (!is_enough || is_dynamic(other.source))) kept = other;
}

}  // namespace

SettingKind kind_of_setting(const std::string& key) {
  const OrderedSetting* setting = find_ordered(key);
  return setting == nullptr ? SettingKind::other : setting->kind;
}

bool setting_covers(const std::string& key, const std::string& value, const std::string& other) {
  if (key == "cleanup.policy") {
    return std::ranges::all_of(std::array{"compact", "delete"}, [&](std::string_view policy) {
      return !names_policy(value, policy) || names_policy(other, policy);
    });
  }
  const auto left = limit_in(value);
  const auto right = limit_in(other);
  return left && right ? *left >= *right : value == other;
}

bool is_in_effect(const std::string& key, const client::TopicConfigs& topic) {
  const OrderedSetting* setting = find_ordered(key);
  const auto policy = topic.find("cleanup.policy");
  return setting == nullptr || policy == topic.end() || !policy->second.value ||
         names_policy(*policy->second.value, setting->policy);
}

std::optional<std::string> stock_value(const std::string& key) {
  const OrderedSetting* setting = find_ordered(key);
  if (setting == nullptr || setting->stock.empty()) return std::nullopt;
  return std::string{setting->stock};
}

bool is_dynamic(protocol::ConfigSource source) {
  using enum protocol::ConfigSource;
  return source == dynamic_topic || source == dynamic_broker || source == dynamic_default_broker;
}

client::TopicConfigs merge_settings(const std::vector<client::TopicConfigs>& topics) {
  require(!topics.empty());
  client::TopicConfigs merged = topics.front();
  if (topics.size() == 1) return merged;
  for (const client::TopicConfigs& topic : topics) {
    for (const auto& [key, config] : topic) {
      if (config.value && find_ordered(key) != nullptr) merge_setting(key, config, merged);
    }
  }
  // Only a topic that never deletes keeps all that both a compacted topic and an uncompacted one do.
  const auto expires = [](const client::TopicConfigs& topic) { return is_in_effect("retention.ms", topic); };
  const auto compacts = [](const client::TopicConfigs& topic) {
    return is_in_effect("delete.retention.ms", topic);
  };
  if (!std::ranges::all_of(topics, expires) && !std::ranges::all_of(topics, compacts)) {
    merged["cleanup.policy"] = {"delete", protocol::ConfigSource::dynamic_topic};
    merged["retention.ms"] = merged["retention.bytes"] = {"-1", protocol::ConfigSource::dynamic_topic};
  }
  return merged;
}

}  // namespace twinlog::mirror
