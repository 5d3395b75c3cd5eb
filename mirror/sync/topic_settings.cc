#include "mirror/sync/topic_settings.h"

#include "common/properties/values.h"
#include "common/records/batch.h"

namespace twinlog::mirror {
namespace {

using protocol::ConfigSource;

const std::string compression_type = "compression.type";

std::string value_of(const client::TopicConfigs& configs, const std::string& key) {
  const auto found = configs.find(key);
  return found == configs.end() ? "" : found->second.value.value_or("");
}

bool is_copied_from(ConfigSource source, const FlowSettings& flow) {
  return source == ConfigSource::dynamic_topic || source == ConfigSource::dynamic_broker ||
         source == ConfigSource::dynamic_default_broker ||
         (source == ConfigSource::default_value && flow.defaults_from_source);
}

// A codec in the target broker's own settings would have it recompress every batch.
bool must_keep_codecs(const client::TopicConfigs& target, const std::set<std::string>& ours,
                      const FlowSettings& flow) {
  const auto codec = target.find(compression_type);
  if (codec == target.end() || !flow.topic_configs.accepts(compression_type)) return false;
  if (codec->second.source != ConfigSource::dynamic_topic) return codec->second.value != "producer";
  return ours.contains(compression_type) && codec->second.value == "producer";
}

}  // namespace

std::map<std::string, std::string> settings_to_copy(const client::TopicConfigs& source,
                                                    const FlowSettings& flow) {
  std::map<std::string, std::string> copied;
  for (const auto& [key, config] : source) {
    if (config.value && !config.read_only && !config.sensitive && is_copied_from(config.source, flow) &&
        flow.topic_configs.accepts(key) && key != records::keeps_offsets_key) {
      copied[key] = *config.value;
    }
  }
  return copied;
}

SettingsPlan plan_settings(const client::TopicConfigs& source, const client::TopicConfigs& target,
                           const std::set<std::string>& ours, const FlowSettings& flow) {
  std::map<std::string, std::string> wanted = settings_to_copy(source, flow);
  if (must_keep_codecs(target, ours, flow)) wanted.try_emplace(compression_type, "producer");

  SettingsPlan plan;
  for (const auto& [key, config] : target) {
    const bool overridden = config.source == ConfigSource::dynamic_topic;
    if (const auto value = wanted.find(key); value != wanted.end()) {
      if (config.value != value->second) plan.changes[key] = value->second;
      if (overridden || plan.changes.contains(key)) plan.ours.insert(key);
    } else if (overridden && ours.contains(key) && flow.topic_configs.accepts(key)) {
      plan.changes[key] = std::nullopt;
    }
  }
  return plan;
}

bool retention_was_chosen(const client::TopicConfigs& source, const client::TopicConfigs& target,
                          const std::string& target_topic, const State& state, const FlowSettings& flow) {
  return std::ranges::any_of(
      std::array<std::string, 2>{"retention.ms", "retention.bytes"}, [&](const std::string& key) {
        const client::TopicConfig* there = find_in(target, key);
        if (there == nullptr || value_of(source, key) == value_of(target, key)) return false;
        return !flow.topic_configs.accepts(key) || (there->source == ConfigSource::dynamic_topic &&
                                                    !state.our_configs(target_topic).contains(key));
      });
}

std::optional<std::int64_t> number_in(const client::TopicConfigs& configs, const std::string& key) {
  return properties::parse_integer(value_of(configs, key));
}

bool is_compacted(const client::TopicConfigs& configs) {
  return value_of(configs, "cleanup.policy").find("compact") != std::string::npos;
}

bool stamps_time(const client::TopicConfigs& configs) {
  return value_of(configs, "message.timestamp.type") == "LogAppendTime";
}

}  // namespace twinlog::mirror
