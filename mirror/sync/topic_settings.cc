#include "mirror/sync/topic_settings.h"

#include <algorithm>

#include "common/config/values.h"
#include "common/records/batch.h"
#include "mirror/sync/setting_order.h"

namespace twinlog::mirror {
namespace {

using protocol::ConfigSource;
using Owner = SyncedSetting::Owner;

const std::string compression_type = "compression.type";
const std::string remote_storage = "remote.storage.enable";
const std::string after_limit = "message.timestamp.after.max.ms";
const std::string difference_limit = "message.timestamp.difference.max.ms";

std::string value_of(const client::TopicConfigs& configs, const std::string& key) {
  const auto found = configs.find(key);
  return found == configs.end() ? "" : found->second.value.value_or("");
}

// Whether the source's value is copied as it is, whatever the target's default.
bool is_copied_as_is(const client::TopicConfig* config, const FlowSettings& flow) {
  return config != nullptr && config->value && !config->read_only && !config->sensitive &&
         (is_dynamic(config->source) ||
          (config->source == ConfigSource::default_value && flow.defaults_from_source));
}

bool is_synced(const std::string& key, const FlowSettings& flow) {
  return !records::is_engine_key(key) && flow.topic_configs.accepts(key);
}

// Null if the source has no such limit. The one limit from before Kafka 3.6 stands in for the two later ones.
const client::TopicConfig* timestamp_limit(const std::string& key, const client::TopicConfigs& source) {
  const std::string& own = key == difference_limit ? after_limit : key;
  const std::string older = value_of(source, difference_limit);
  const bool is_unset = !source.contains(own) || (value_of(source, own) == no_limit && older != no_limit);
  return find_in(source, is_unset && !older.empty() ? difference_limit : own);
}

// The limit that the copy needs, if it has less. A record is older when it is copied than when the source
// took it, and in a backlog by any amount, so the copy can have no limit on the past.
std::optional<std::string> wider_timestamp_limit(const std::string& key, const std::string& value,
                                                 const client::TopicConfigs& source,
                                                 const FlowSettings& flow) {
  const client::TopicConfig* limit = timestamp_limit(key, source);
  if (limit == nullptr || !limit->value || (flow.keeps_target_defaults && !is_dynamic(limit->source)))
    return std::nullopt;
  const std::string needed = key == after_limit ? *limit->value : std::string{no_limit};
  return setting_covers(key, value, needed) ? std::nullopt : std::optional{needed};
}

// Whether a copy with this value keeps or accepts all that the source does. A segment need only hold a batch.
bool is_enough(const std::string& key, const std::string& value, const client::TopicConfigs& source) {
  return setting_covers(key, value, value_of(source, key)) ||
         (key == "segment.bytes" && setting_covers(key, value, value_of(source, "max.message.bytes")));
}

class SettingsPlanner {
 public:
  SettingsPlanner(const CopyFacts& facts, const SettingValues& defaults, const FlowSettings& flow,
                  Timestamp now)
      : facts_(&facts), defaults_(&defaults), flow_(&flow), now_(now) {
    std::vector<client::TopicConfigs> feeds{facts.source};
    for (const SyncedTopic& other : facts.other_flows) feeds.push_back(last_source_settings(other));
    source_ = merge_settings(feeds);
    is_archive_ = has_own_longer("retention.ms") || has_own_longer("retention.bytes");
  }

  SettingsPlan plan() && {
    plan_.synced = {facts_->synced.topic_id, facts_->synced.is_created};
    for (const auto& [key, config] : facts_->copy) {
      if (!config.value || records::is_engine_key(key)) continue;
      SyncedSetting setting = observe(key);
      const SettingKind kind = kind_of_setting(key);
      const bool is_stated = is_copied_as_is(find_in(source_, key), *flow_);
      // Most settings are defaults on both sites, and matching a pattern costs more than all the rest.
      if (kind == SettingKind::other && !is_stated && !setting.is_override && key != compression_type)
        continue;
      review(setting);
      if (kind == SettingKind::timestamp) plan_timestamp(setting);
      if (kind == SettingKind::other) plan_other(setting);
      if (kind == SettingKind::retention || kind == SettingKind::size) plan_limit(setting);
      if (kind == SettingKind::retention || is_stated || setting.is_override || plan_.changes.contains(key))
        plan_.synced.settings.push_back(std::move(setting));
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] SyncedSetting observe(const std::string& key) const {
    const client::TopicConfig* own = find_in(facts_->source, key);
    SyncedSetting setting{.key = key,
                          .value = value_of(facts_->copy, key),
                          .is_override = facts_->copy.at(key).source == ConfigSource::dynamic_topic,
                          .source_value = value_of(facts_->source, key),
                          .source_is_dynamic = own != nullptr && is_dynamic(own->source)};
    setting.owner = setting.is_override ? owner_of_override(setting) : owner_of_default(setting);
    return setting;
  }

  // What was remembered of the setting, unless it has changed on the copy since.
  [[nodiscard]] static const SyncedSetting* unchanged(const SyncedTopic& synced, const SyncedSetting& now) {
    const SyncedSetting* before = synced.find(now.key);
    return before != nullptr && before->value == now.value && before->is_override == now.is_override
               ? before
               : nullptr;
  }

  [[nodiscard]] bool is_another_flows(const SyncedSetting& setting) const {
    return std::ranges::any_of(facts_->other_flows, [&](const SyncedTopic& other) {
      const SyncedSetting* theirs = unchanged(other, setting);
      return theirs != nullptr && theirs->owner == Owner::mirror;
    });
  }

  // An override that equals the source's is taken for the mirror's, as MirrorMaker 2 leaves them. One that
  // was once found to be the operator's stays so, or a passing change on the source would capture it.
  [[nodiscard]] Owner owner_of_override(const SyncedSetting& setting) const {
    if (is_another_flows(setting)) return Owner::mirror;
    const SyncedTopic& synced = facts_->synced;
    const bool is_equal = setting.value == value_of(source_, setting.key);
    const bool is_stated = is_copied_as_is(find_in(source_, setting.key), *flow_);
    if (const SyncedSetting* same = unchanged(synced, setting)) {
      const bool may_change_hands = facts_->is_two_way || kind_of_setting(setting.key) == SettingKind::other;
      return may_change_hands && is_equal && is_stated ? Owner::mirror : same->owner;
    }
    if (synced.settings.empty() && facts_->released_keys.contains(setting.key)) return Owner::mirror;
    const SyncedSetting* before = synced.find(setting.key);
    const bool was_wanted = before != nullptr && (before->owner == Owner::mirror || before->is_held());
    return is_equal && (is_stated || was_wanted || synced.is_new()) ? Owner::mirror : Owner::target;
  }

  [[nodiscard]] Owner owner_of_default(const SyncedSetting& setting) const {
    if (kind_of_setting(setting.key) != SettingKind::retention) return Owner::broker;
    if (const SyncedSetting* same = unchanged(facts_->synced, setting)) return same->owner;
    return keeps_more(setting) && setting.value != stock_value(setting.key) ? Owner::target : Owner::broker;
  }

  [[nodiscard]] bool keeps_more(const SyncedSetting& setting) const {
    const std::string original = value_of(source_, setting.key);
    return setting_covers(setting.key, setting.value, original) &&
           !setting_covers(setting.key, original, setting.value);
  }

  [[nodiscard]] bool has_own_longer(const std::string& key) const {
    if (!facts_->copy.contains(key)) return false;
    const SyncedSetting setting = observe(key);
    return setting.owner == Owner::target && keeps_more(setting) &&
           (setting.is_override || is_in_effect(key, source_));
  }

  // Notes where the copy falls short as it is now.
  void review(const SyncedSetting& setting) {
    const std::string& key = setting.key;
    const SettingKind kind = kind_of_setting(key);
    const client::TopicConfig* original =
        kind == SettingKind::timestamp ? timestamp_limit(key, source_) : find_in(source_, key);
    if (kind == SettingKind::other || original == nullptr || !original->value) return;
    const bool suffices = kind == SettingKind::timestamp
                              ? setting_covers(key, setting.value, *original->value)
                              : is_enough(key, setting.value, source_);
    if (suffices || !is_in_effect(key, facts_->copy)) return;
    // Compaction is no shorter retention: it takes records from the middle of the log.
    const bool compacts_alone =
        key == "cleanup.policy" && is_compacted(facts_->copy) && !is_compacted(source_);
    const bool is_overridden = setting.is_override && setting.owner == Owner::target && !compacts_alone &&
                               !(flow_->defaults_from_source && flow_->sync_topic_configs);
    if (is_overridden || !is_synced(key, *flow_) ||
        (flow_->keeps_target_defaults && !is_dynamic(original->source))) {
      plan_.chosen.insert(key);
    } else {
      plan_.shortfalls.push_back({key, setting.value, *original->value});
    }
  }

  void plan_timestamp(SyncedSetting& setting) {
    if (setting.owner == Owner::target) return;
    if (const auto needed = wider_timestamp_limit(setting.key, setting.value, source_, *flow_))
      change(setting, needed);
  }

  void plan_other(SyncedSetting& setting) {
    const std::string& key = setting.key;
    std::optional<std::string> wanted;
    if (is_copied_as_is(find_in(source_, key), *flow_)) {
      wanted = value_of(source_, key);
    } else if (key == compression_type &&
               (!setting.is_override || (setting.owner == Owner::mirror && setting.value == "producer"))) {
      wanted =
          "producer";  // A codec in the target broker's own settings would have it recompress every batch.
    }
    if (wanted == setting.value || (!wanted && setting.owner != Owner::mirror)) return;
    const bool suits_another_flow = std::ranges::any_of(facts_->other_flows, [&](const SyncedTopic& other) {
      const SyncedSetting* theirs = other.find(key);
      return theirs != nullptr && theirs->source_value == setting.value && setting.is_override &&
             (theirs->source_is_dynamic || flow_->defaults_from_source);
    });
    if (suits_another_flow) return;
    if (key == remote_storage && setting.value == "true") {
      shrink(setting, wanted, "false");  // Turning it off deletes the remote segments.
    } else {
      change(setting, wanted);
    }
  }

  // The value that the copy would have without its override, if that is known.
  [[nodiscard]] std::optional<std::string> inherited(const SyncedSetting& setting) const {
    if (!setting.is_override) return setting.value;
    if (const std::string* known = find_in(*defaults_, setting.key)) return *known;
    // A wrong guess about a size loses no record, and is mended in the next round.
    return kind_of_setting(setting.key) == SettingKind::size ? stock_value(setting.key) : std::nullopt;
  }

  void plan_limit(SyncedSetting& setting) {
    const std::string& key = setting.key;
    const std::string original = value_of(source_, key);
    const client::TopicConfig* config = find_in(source_, key);
    if (config == nullptr || !config->value) return;
    const bool is_stated = is_copied_as_is(config, *flow_);
    const std::optional<std::string> base = inherited(setting);
    const bool inherits =
        !is_stated && (flow_->keeps_target_defaults || (base && is_enough(key, *base, source_)));
    if (inherits ? !setting.is_override : setting.value == original) return;

    const std::optional<std::string> wanted = inherits ? std::nullopt : std::optional{original};
    const std::string result = inherits ? base.value_or("the target's default") : original;
    const bool widens = setting_covers(key, result, setting.value);
    if (setting.is_override && setting.owner == Owner::target && !(widens && flow_->defaults_from_source))
      return;
    if (kind_of_setting(key) == SettingKind::size) return change(setting, wanted);
    // A copy that was there before may be on a smaller site, which a default of the source must not fill.
    if (!is_stated && !setting.is_override && !facts_->synced.is_created) return;
    if (widens) return change(setting, wanted);
    if (setting.owner == Owner::target || (is_archive_ && setting.owner != Owner::mirror)) return;
    if (!is_in_effect(key, facts_->copy) && !is_in_effect(key, source_)) return change(setting, wanted);
    shrink(setting, wanted, result);
  }

  // Between two flows that sync one pair of topics, each passes on only the changes that began on its source.
  [[nodiscard]] bool is_left_to_the_opposite(const SyncedSetting& setting) const {
    if (!facts_->is_two_way) return false;
    if (facts_->synced.find(setting.key) == nullptr) return setting.is_override;
    const SyncedSetting* same = unchanged(facts_->synced, setting);
    return same == nullptr || (same->source_value == setting.source_value && !same->is_held() &&
                               same->source_is_dynamic == setting.source_is_dynamic && same->refusal.empty());
  }

  [[nodiscard]] bool may_change(const SyncedSetting& setting) const {
    return (flow_->sync_topic_configs || facts_->synced.is_new()) && is_synced(setting.key, *flow_) &&
           !is_left_to_the_opposite(setting);
  }

  void change(SyncedSetting& setting, const std::optional<std::string>& wanted) {
    if (!may_change(setting)) return;
    plan_.changes[setting.key] = wanted;
    if (const SyncedSetting* same = unchanged(facts_->synced, setting)) setting.refusal = same->refusal;
  }

  // The delay starts again whenever the source asks for another value.
  void shrink(SyncedSetting& setting, const std::optional<std::string>& wanted, const std::string& result) {
    if (!may_change(setting) || facts_->has_unknown_feeds) return;
    if (facts_->is_empty) return change(setting, wanted);
    const SyncedSetting* before = facts_->synced.find(setting.key);
    const bool goes_on = before != nullptr && before->is_held() && before->held_value == result;
    setting.held_value = result;
    setting.held_since = goes_on ? before->held_since : now_;
    if (now_ - setting.held_since >= flow_->shrink_delay) change(setting, wanted);
  }

  const CopyFacts* facts_;
  const SettingValues* defaults_;
  const FlowSettings* flow_;
  Timestamp now_;
  client::TopicConfigs source_;  // With those of the other flows.
  // It holds records that its source has dropped, which a limit of another kind would delete.
  bool is_archive_ = false;
  SettingsPlan plan_;
};

}  // namespace

void note_defaults(const client::TopicConfigs& topic, SettingValues& defaults) {
  for (const auto& [key, config] : topic) {
    if (config.value && config.source != ConfigSource::dynamic_topic &&
        kind_of_setting(key) != SettingKind::other)
      defaults[key] = *config.value;
  }
}

SettingValues settings_for_new_copy(const client::TopicConfigs& source, const SettingValues& defaults,
                                    const FlowSettings& flow) {
  SettingValues overrides;
  for (const auto& [key, config] : source) {
    if (!config.value || kind_of_setting(key) == SettingKind::timestamp) continue;
    const std::string* known = find_in(defaults, key);
    const std::optional<std::string> base = known != nullptr ? *known : stock_value(key);
    const bool falls_short = base && !flow.keeps_target_defaults && !is_enough(key, *base, source);
    if (falls_short || is_copied_as_is(&config, flow)) overrides[key] = *config.value;
  }
  for (const auto& [key, value] : defaults) {
    if (kind_of_setting(key) != SettingKind::timestamp) continue;
    if (const auto needed = wider_timestamp_limit(key, value, source, flow)) overrides[key] = *needed;
  }
  std::erase_if(overrides, [&](const auto& setting) { return !is_synced(setting.first, flow); });
  return overrides;
}

bool SettingsPlan::holds_a_change() const {
  return std::ranges::any_of(synced.settings, &SyncedSetting::is_held);
}

void SettingsPlan::note_change(const std::string& key, const client::ApiError& outcome) {
  SyncedSetting& setting = *std::ranges::find(synced.settings, key, &SyncedSetting::key);
  setting.refusal = outcome.ok() ? "" : outcome.text();
  if (!outcome.ok()) return;
  const std::optional<std::string>& value = changes.at(key);
  setting.value = value.value_or("");
  setting.is_override = value.has_value();
  setting.owner = value ? Owner::mirror : Owner::broker;
  setting.held_value.clear();
  setting.held_since = no_timestamp;
}

SettingsPlan plan_settings(const CopyFacts& facts, const SettingValues& defaults, const FlowSettings& flow,
                           Timestamp now) {
  return SettingsPlanner{facts, defaults, flow, now}.plan();
}

client::TopicConfigs last_source_settings(const SyncedTopic& synced) {
  client::TopicConfigs source;
  for (const SyncedSetting& setting : synced.settings) {
    if (setting.source_value.empty()) continue;
    source[setting.key] = {setting.source_value, setting.source_is_dynamic ? ConfigSource::dynamic_topic
                                                                           : ConfigSource::static_broker};
  }
  return source;
}

bool retention_was_chosen(const client::TopicConfigs& source, const client::TopicConfigs& target,
                          const std::string& target_topic, const State& state, const FlowSettings& flow) {
  const CopyFacts facts{source, target, state.synced_topic(target_topic), state.our_configs(target_topic)};
  const SettingsPlan plan = plan_settings(facts, {}, flow, no_timestamp);
  return std::ranges::any_of(plan.chosen, [](const std::string& key) {
    return key == "retention.ms" || key == "retention.bytes" || key == "cleanup.policy";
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
