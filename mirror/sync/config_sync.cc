#include "mirror/sync/config_sync.h"

#include <algorithm>

#include "common/base/log.h"
#include "mirror/sync/preserved_offsets.h"
#include "mirror/sync/settings_risks.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {

Task<std::vector<MirroredTopic>> ConfigSync::sync(std::vector<MirroredTopic> topics) {
  std::vector<MirroredTopic> known;
  if (topics.empty()) co_return known;
  const auto lock = co_await syncing_.lock();
  const std::vector<std::vector<MirroredTopic>> rounds = in_rounds(std::move(topics));
  for (const std::vector<MirroredTopic>& round : rounds) {
    CopiesSettings copies = co_await read_copy_settings(*flow_, round, Contact::both_sites);
    for (auto& entry : copies) {
      CopySettings& copy = entry.second;
      if (retriable(copy.source_outcome.error) || retriable(copy.copy_outcome.error)) continue;
      co_await sync_copy(copy);
      known.insert(known.end(), copy.topics.begin(), copy.topics.end());
    }
  }
  if (is_leader()) co_await flow_->store.store_notes();
  co_return known;
}

bool ConfigSync::is_due(const std::string& target_topic) const {
  if (!is_leader()) return false;
  const SyncedTopic synced = flow_->journal().synced_topic(target_topic);
  const Timestamp now = wall_now();
  const auto has_waited = [&](const SyncedSetting& setting) {
    return setting.is_held() && setting.refusal.empty() &&
           now - setting.held_since >= flow_->settings.shrink_delay;
  };
  return synced.is_new() || std::ranges::any_of(synced.settings, has_waited);
}

Task<> ConfigSync::sync_copy(CopySettings& copy) {
  const FlowSettings& flow = flow_->settings;
  const MirroredTopic& topic = copy.topics.front();
  const auto is_promoted = [&](const MirroredTopic& feed) {
    return flow_->topics.judge(feed.source) == TopicVerdict::promoted;
  };
  if (std::ranges::any_of(copy.topics, is_promoted)) co_return;
  const bool preserves = flow_->preserves(topic.source);
  if (copy.copy_outcome.ok() &&
      preserves != copy.facts.copy.contains(std::string{records::keeps_offsets_key}))
    co_await reserve_topic(flow_->target_admin, topic.target, preserves);
  if (!is_leader()) co_return;
  if (copy.is_known()) {
    co_await apply(topic.target, copy.plan);
    if (is_leader()) flow_->journal().set_synced_topic(topic.target, copy.plan.synced);
    log_risks(copy);
  } else if (flow.sync_topic_configs || copy.facts.synced.is_new()) {
    log::trouble(fmt::format("{} topic {}", flow.name(), topic.target),
                 fmt::format("{}: cannot sync the settings of {}: {}; {}", flow.name(), topic.source,
                             copy.failure(), copy.cure()));
  }
}

Task<> ConfigSync::apply(const std::string& topic, SettingsPlan& plan) {
  if (plan.changes.empty()) co_return;
  const client::ApiError together = co_await client::alter_configs(flow_->target_admin, topic, plan.changes);
  for (const auto& change : plan.changes) {
    client::ApiError outcome = together;
    if (!together.ok() && !retriable(together.error) && plan.changes.size() > 1) {
      const client::ConfigChanges one{change};
      outcome = co_await client::alter_configs(flow_->target_admin, topic, one);
    }
    if (retriable(outcome.error))
      throw client::kafka_error(outcome.error, "changing the settings of " + topic);
    plan.note_change(change.first, outcome);
    if (!outcome.ok()) {
      report_refused_setting(flow_->target_admin, topic, change.first, outcome);
      continue;
    }
    std::erase_if(plan.shortfalls, [&](const Shortfall& shortfall) { return shortfall.key == change.first; });
    log::info("{}: set {} of {} to {}", flow_->settings.name(), change.first, topic,
              change.second.value_or("the target's default"));
  }
}

void ConfigSync::log_risks(const CopySettings& copy) const {
  const std::string flow = flow_->settings.name();
  const std::string& topic = copy.topics.front().target;
  const std::string subject = fmt::format("{} settings of {}", flow, topic);
  std::string text;
  for (const Risk& risk : risks_in(copy, flow_->settings, flow_->topics))
    text += fmt::format("{} {}: {}; {}", text.empty() ? "" : ". Also", risk.kind, risk.detail, risk.cure);
  if (text.empty()) {
    log::resolved(subject, fmt::format("{}: the settings of {} are no risk any more", flow, topic));
  } else {
    log::trouble(subject, fmt::format("{} {}:{}", flow, topic, text));
  }
}

}  // namespace twinlog::mirror
