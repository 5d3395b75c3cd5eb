#pragma once

// What a mirror file means, once every prefix and default is resolved.

#include <cstdint>
#include <optional>
#include <string>

#include "common/client/site_settings.h"
#include "common/records/compression.h"
#include "mirror/model/topic_policy.h"

namespace twinlog::mirror {

// Empty when the job is switched off.
using Interval = std::optional<Duration>;

struct ReplicationFactor {
  std::int16_t value = 3;  // -1 is the broker's default.
  bool stated = false;     // One that the file does not state becomes 1 on a standalone engine.

  friend bool operator==(const ReplicationFactor&, const ReplicationFactor&) = default;
};

// auto.offset.reset: where a link with no stored progress starts.
enum class StartAt : std::uint8_t { earliest, latest, none };

// Which sites a command may contact.
enum class Contact : std::uint8_t { both_sites, target_only };

// How to reach a schema registry. May hold secrets.
struct RegistrySettings {
  std::string alias;
  std::vector<std::string> urls;  // Empty if the site has none.
  std::vector<std::pair<std::string, std::string>> headers;
  security::ClientSecurity security;  // Its TLS, and a login if tokens are fetched.

  friend bool operator==(const RegistrySettings&, const RegistrySettings&) = default;
};

struct FlowSettings {
  std::string source_alias;  // As in `clusters`; `topics.naming` has the aliases used in names and records.
  std::string target_alias;
  bool enabled = false;  // A flow that is not enabled only emits heartbeats, and never contacts its source.

  client::SiteSettings source;  // The data consumer's.
  client::SiteSettings target;  // The data producer's.
  client::SiteSettings source_admin;
  client::SiteSettings target_admin;                // Also for the internal topics and the workers' group.
  std::vector<client::SiteSettings> other_targets;  // Of the file's other flows out of the source.

  TopicRules topics;
  NameFilter groups;
  NameFilter opposite_topics;  // What the opposite flow copies, if the file enables that.
  NameFilter topic_configs;    // Accepts the topic settings that are copied.
  bool defaults_from_source = false;
  bool keeps_target_defaults = false;  // The file states use.defaults.from=target.

  RegistrySettings source_registry;
  RegistrySettings target_registry;
  NameFilter subjects;

  bool re_encodes = false;  // lane=record
  bool read_committed = true;
  StartAt start_at = StartAt::earliest;
  std::optional<records::Codec> codec;  // Empty keeps each batch's own.
  bool skips_refused_records = false;   // errors.tolerance=all
  bool exactly_once = false;
  bool keeps_offsets = false;    // offsets=preserve
  bool is_reverse_only = false;  // The file does not enable it: it runs because its opposite is reversed.
  bool has_gateway = false;      // Or the flow that it reverses has.
  Duration transaction_timeout{60'000};
  std::int64_t throttle = 0;  // Bytes a second, for all workers together. Zero is no limit.
  std::size_t read_ahead_connections = 128;

  Interval refresh_topics = Duration{5'000};
  Interval sync_topic_configs = Duration{600'000};
  Interval sync_topic_acls = Duration{600'000};
  Interval sync_quotas;
  Interval sync_schemas;  // Also empty unless both sites have a registry.
  Duration shrink_delay = std::chrono::days{1};
  Interval refresh_groups = Duration{5'000};
  Interval emit_checkpoints = Duration{5'000};
  Interval checkpoint_active_groups;  // Those that have members, or have lately moved.
  Interval sync_group_offsets;
  Interval carry_back;  // The opposite flow's group sync, if it is enabled.
  Interval emit_heartbeats = Duration{1'000};
  Duration offset_flush{60'000};

  bool emits_offset_syncs = true;
  bool offset_syncs_on_target = false;

  ReplicationFactor topic_replicas{.value = 2};
  ReplicationFactor checkpoints_replicas;
  ReplicationFactor heartbeats_replicas;
  ReplicationFactor offset_syncs_replicas;
  ReplicationFactor offset_storage_replicas;  // Of the state topic too.
  ReplicationFactor reverse_state_replicas;   // On the source. Read only for a gateway.

  std::string connector_name = "MirrorSourceConnector";
  std::string offset_storage_topic;  // mm2-offsets.A.internal
  std::int32_t offset_storage_partitions = 25;
  std::string group_id;  // A-mm2
  Duration session_timeout{10'000};

  [[nodiscard]] std::string name() const { return source_alias + "->" + target_alias; }
  [[nodiscard]] std::pair<std::string, std::string> sites() const { return {source_alias, target_alias}; }
  // A worker's transactional id is this and its name.
  [[nodiscard]] std::string transactional_prefix() const { return group_id + "-"; }
  friend bool operator==(const FlowSettings&, const FlowSettings&) = default;
};

}  // namespace twinlog::mirror
