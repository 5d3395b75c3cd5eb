#include "mirror/sync/settings_risks.h"

#include <fmt/chrono.h>

#include "mirror/sync/jobs.h"
#include "mirror/sync/setting_order.h"

namespace twinlog::mirror {
namespace {

Risk held_change(const MirroredTopic& topic, const SyncedSetting& setting, const FlowSettings& flow) {
  const auto due = std::chrono::ceil<std::chrono::seconds>(setting.held_since + flow.shrink_delay);
  return {
      "held change", topic.target,
      fmt::format("a change to {} on {} would delete records on {}, so {} stays {} and does not become {} "
                  "before {:%FT%TZ}",
                  topic.source, flow.source_alias, flow.target_alias, setting.key, setting.value,
                  setting.held_value, fmt::gmtime(std::chrono::system_clock::to_time_t(due))),
      fmt::format("if it is a mistake, undo it on {}; to apply it at once, make the same change to {} on {}",
                  flow.source_alias, topic.target, flow.target_alias)};
}

Risk falling_short(const CopySettings& copy, const Shortfall& shortfall, const FlowSettings& flow) {
  const MirroredTopic& topic = copy.topics.front();
  const auto& [key, value, source_value] = shortfall;
  const bool keeps_less = kind_of_setting(key) == SettingKind::retention;
  Risk risk{keeps_less ? "shorter retention" : "narrower limit", topic.target,
            fmt::format("{} is {} on {} and {} on {}, so the copy {} records that {} {}", key, value,
                        flow.target_alias, source_value, flow.source_alias, keeps_less ? "drops" : "refuses",
                        topic.source, keeps_less ? "keeps" : "accepts")};
  const std::string accept =
      fmt::format("list {} in config.properties.exclude to accept the difference", key);
  const SyncedSetting* setting = copy.plan.synced.find(key);
  if (setting != nullptr && !setting->refusal.empty()) {
    risk.kind = "refused setting";
    risk.detail += fmt::format("; {} refuses the change: {}", flow.target_alias, setting->refusal);
    risk.cure = fmt::format("have {} allow it and grant ALTER_CONFIGS on {}, or {}", flow.target_alias,
                            topic.target, accept);
  } else if (copy.plan.changes.contains(key)) {
    risk.cure =
        fmt::format("wait for the next config sync, or set {}={} on {} now", key, source_value, topic.target);
  } else {
    risk.cure = fmt::format("set {}={} on {} if {} has room for it, or {}", key, source_value, topic.target,
                            flow.target_alias, accept);
  }
  return risk;
}

Task<bool> add_round(FlowContext& flow, const std::vector<MirroredTopic>& topics, Contact contact,
                     std::vector<Risk>& risks) {
  const CopiesSettings copies = co_await read_copy_settings(flow, topics, contact);
  for (const auto& [name, copy] : copies) {
    if (!copy.is_known()) {
      risks.push_back(
          {Risk::not_checked, name, "its settings cannot be compared: " + copy.failure(), copy.cure()});
    }
    for (Risk& risk : risks_in(copy, flow.settings, flow.topics)) risks.push_back(std::move(risk));
  }
  co_return true;
}

}  // namespace

std::vector<Risk> risks_in(const CopySettings& copy, const FlowSettings& flow, const TopicPolicy& policy) {
  const MirroredTopic& topic = copy.topics.front();
  std::vector<Risk> risks;
  for (const SyncedSetting& setting : copy.plan.synced.settings) {
    if (setting.is_held()) risks.push_back(held_change(topic, setting, flow));
  }
  // What a failback writes to is the original, whose settings are not the mirror's concern.
  if (policy.is_overridden(topic.source)) return risks;
  if (copy.is_known() && stamps_time(copy.facts.copy) && !stamps_time(copy.facts.source) &&
      copy.facts.copy.at("message.timestamp.type").source != protocol::ConfigSource::dynamic_topic) {
    risks.push_back(
        {"timestamps replaced", topic.target,
         fmt::format("the brokers of {} use LogAppendTime, so copies lose their timestamps",
                     flow.target_alias),
         fmt::format("set message.timestamp.type on {}: to CreateTime, or to LogAppendTime to accept that",
                     topic.target)});
  }
  for (const Shortfall& shortfall : copy.plan.shortfalls) {
    const SyncedSetting* setting = copy.plan.synced.find(shortfall.key);
    if (setting == nullptr || !setting->is_held() || !setting->refusal.empty())
      risks.push_back(falling_short(copy, shortfall, flow));
  }
  return risks;
}

Task<std::vector<Risk>> read_settings_risks(FlowContext& flow, std::vector<MirroredTopic> topics,
                                            Contact contact) {
  std::vector<Risk> risks;
  const std::vector<std::vector<MirroredTopic>> rounds = in_rounds(std::move(topics));
  for (const std::vector<MirroredTopic>& round : rounds) {
    const Job read = [&] { return add_round(flow, round, contact, risks); };
    co_await with_retries(read);
  }
  co_return risks;
}

}  // namespace twinlog::mirror
