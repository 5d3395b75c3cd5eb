#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/field.h"

namespace twinlog::mirror {

// One setting of a target topic, as config sync last saw it on both sites.
struct SyncedSetting {
  enum class Owner : std::int8_t {
    broker = 0,  // A default of the target that nobody chose for this topic.
    mirror = 1,  // An override that follows the source.
    target = 2,  // The operator's override, or a broker-wide retention that is longer than the source's.
  };

  std::string key;
  std::string value;
  bool is_override = false;
  Owner owner = Owner::broker;
  std::string source_value;
  bool source_is_dynamic = false;  // As opposed to a static or built-in default.
  std::string held_value;          // A change that waits, because it would delete records.
  Timestamp held_since = no_timestamp;
  std::string refusal;  // The target's response to the change that is still wanted.

  [[nodiscard]] bool is_held() const { return held_since != no_timestamp; }

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.key, m.value, m.is_override, m.owner, m.source_value, m.source_is_dynamic,
                   m.held_value, m.held_since, m.refusal);
  }
  friend bool operator==(const SyncedSetting&, const SyncedSetting&) = default;
};

// What config sync remembers of one target topic.
struct SyncedTopic {
  Uuid topic_id;
  bool is_created = false;              // By this flow, with the source's effective settings.
  std::vector<SyncedSetting> settings;  // Empty until they are first compared.

  // Null if there is none.
  [[nodiscard]] const SyncedSetting* find(const std::string& key) const {
    const auto found = std::ranges::find(settings, key, &SyncedSetting::key);
    return found == settings.end() ? nullptr : &*found;
  }
  [[nodiscard]] bool is_new() const { return is_created && settings.empty(); }

  static void fields(auto& m, auto& field) { protocol::each(field, m.topic_id, m.is_created, m.settings); }
  friend bool operator==(const SyncedTopic&, const SyncedTopic&) = default;
};

}  // namespace twinlog::mirror
