#include "mirror/sync/internal_settings.h"

#include "common/base/log.h"
#include "common/config/values.h"

namespace twinlog::mirror {
namespace {

// A reader that is away for longer than tombstones last would keep what they removed.
constexpr std::int64_t least_tombstone_ms = 3'600'000;

std::string setting_in(const client::TopicConfigs& configs, const std::string& key) {
  const client::TopicConfig* config = find_in(configs, key);
  return config == nullptr ? "" : config->value.value_or("");
}

Task<std::map<std::string, client::DescribedConfigs>> describe_internal_topics(FlowContext& flow) {
  const std::vector<std::string> topics{flow.store.partition().topic,
                                        flow.settings.topics.naming.checkpoints_topic()};
  auto described = co_await client::describe_configs(flow.target_admin, topics);
  std::erase_if(described, [](const auto& entry) {
    return entry.second.outcome.error == protocol::ErrorCode::unknown_topic_or_partition;
  });
  co_return described;
}

Risk risk_of(const FlowSettings& flow, const std::string& topic, const client::TopicConfigs& configs,
             const std::string& key, const std::string& value) {
  return {"internal topic", topic,
          fmt::format("{} on {} has {}={}, under which it loses records", topic, flow.target_alias, key,
                      setting_in(configs, key)),
          fmt::format("set {}={} on it, or grant the mirror ALTER_CONFIGS on it", key, value)};
}

}  // namespace

client::ConfigChanges changes_to_keep_records(const client::TopicConfigs& configs) {
  client::ConfigChanges changes;
  const std::string policy = setting_in(configs, "cleanup.policy");
  const bool keeps_all = policy.find("compact") != std::string::npos &&
                         setting_in(configs, "retention.ms") == "-1" &&
                         setting_in(configs, "retention.bytes") == "-1";
  if (policy.find("delete") != std::string::npos && !keeps_all) changes["cleanup.policy"] = "compact";
  if (properties::parse_integer(setting_in(configs, "delete.retention.ms")).value_or(least_tombstone_ms) <
      least_tombstone_ms)
    changes["delete.retention.ms"] = "86400000";
  return changes;
}

Task<std::vector<Risk>> find_internal_settings_risks(FlowContext& flow) {
  std::vector<Risk> risks;
  const auto topics = co_await describe_internal_topics(flow);
  for (const auto& [topic, described] : topics) {
    if (!described.outcome.ok() && topic == flow.store.partition().topic) {
      risks.push_back({Risk::not_checked, topic, "its settings cannot be read: " + described.outcome.text(),
                       "grant DESCRIBE_CONFIGS on it"});
    }
    for (const auto& [key, value] : changes_to_keep_records(described.configs))
      risks.push_back(risk_of(flow.settings, topic, described.configs, key, value.value_or("")));
  }
  co_return risks;
}

Task<> repair_internal_settings(FlowContext& flow) {
  const auto topics = co_await describe_internal_topics(flow);
  for (const auto& [topic, described] : topics) {
    const client::ConfigChanges changes = changes_to_keep_records(described.configs);
    for (const auto& change : changes) {
      const Risk risk =
          risk_of(flow.settings, topic, described.configs, change.first, change.second.value_or(""));
      const client::ConfigChanges one{change};
      const client::ApiError outcome = co_await client::alter_configs(flow.target_admin, topic, one);
      if (retriable(outcome.error))
        throw client::kafka_error(outcome.error, "changing the settings of " + topic);
      if (outcome.ok()) {
        log::warning("{}: {}; it is now {}", flow.settings.name(), risk.detail, change.second.value_or(""));
        continue;
      }
      const std::string text =
          fmt::format("{}, and that cannot be changed ({}); {}", risk.detail, outcome.text(), risk.cure);
      if (topic == flow.store.partition().topic && change.first == "cleanup.policy") throw Error("{}", text);
      log::trouble(fmt::format("{} of {}", change.first, topic), flow.settings.name() + ": " + text);
    }
  }
}

}  // namespace twinlog::mirror
