#pragma once

// Which of a source topic's settings its copy gets, and when. No I/O.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/client/topics.h"
#include "mirror/model/settings.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

using SettingValues = std::map<std::string, std::string>;

// Adds the broker-wide values that a topic's description shows.
void note_defaults(const client::TopicConfigs& topic, SettingValues& defaults);

// The overrides to create a copy with. `defaults` are the target's, as far as they are known.
SettingValues settings_for_new_copy(const client::TopicConfigs& source, const SettingValues& defaults,
                                    const FlowSettings& flow);

// All that is known of one target topic.
struct CopyFacts {
  client::TopicConfigs source;  // Merged, if several of the flow's topics feed the copy.
  client::TopicConfigs copy;
  SyncedTopic synced;
  std::set<std::string> released_keys;   // The overrides that an `our_configs` record claims.
  std::vector<SyncedTopic> other_flows;  // What the other flows that feed it remember.
  bool has_unknown_feeds = false;        // It has other writers, and a state topic cannot be read.
  bool is_two_way = false;               // The opposite flow syncs the same pair of topics.
  bool is_empty = false;
};

// A setting by which the copy keeps or accepts less than its source, though nobody chose that.
struct Shortfall {
  std::string key;
  std::string value;
  std::string source_value;
};

struct SettingsPlan {
  client::ConfigChanges changes;
  SyncedTopic synced;  // Before the changes; see note_change().
  std::vector<Shortfall> shortfalls;
  // The settings by which the copy keeps less because the file or an override on the target says so.
  std::set<std::string> chosen;

  [[nodiscard]] bool holds_a_change() const;
  // Records the target's response to one of the changes.
  void note_change(const std::string& key, const client::ApiError& outcome);
};

SettingsPlan plan_settings(const CopyFacts& facts, const SettingValues& defaults, const FlowSettings& flow,
                           Timestamp now);

// The source's settings, as config sync last saw them.
client::TopicConfigs last_source_settings(const SyncedTopic& synced);

bool is_compacted(const client::TopicConfigs& configs);
bool stamps_time(const client::TopicConfigs& configs);
// Whether the operator, and not a default or a fault, has the copy keep less than its source.
bool retention_was_chosen(const client::TopicConfigs& source, const client::TopicConfigs& target,
                          const std::string& target_topic, const State& state, const FlowSettings& flow);
// Nothing if the setting is missing or is no number.
std::optional<std::int64_t> number_in(const client::TopicConfigs& configs, const std::string& key);

}  // namespace twinlog::mirror
