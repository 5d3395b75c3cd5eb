#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>

#include "common/base/clock.h"
#include "common/records/compression.h"

namespace twinlog::engine {

// The topic settings that a partition obeys, with Kafka's defaults. Each is named after its key.
struct LogSettings {
  static constexpr Duration forever = Duration::max();
  static constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

  bool cleanup_delete = true;  // cleanup.policy
  bool cleanup_compact = false;
  Duration retention = std::chrono::days{7};
  std::int64_t retention_bytes = unlimited;

  std::int64_t segment_bytes = std::int64_t{1} << 30;
  Duration segment_time = std::chrono::days{7};
  Duration segment_jitter{0};
  std::int64_t segment_index_bytes = std::int64_t{10} << 20;
  std::int64_t index_interval_bytes = 4096;

  std::int64_t flush_messages = unlimited;
  Duration flush_time = forever;

  Duration delete_retention = std::chrono::days{1};
  Duration min_compaction_lag{0};
  Duration max_compaction_lag = forever;
  double min_cleanable_dirty_ratio = 0.5;

  std::int64_t max_message_bytes = 1'048'588;
  std::optional<records::Codec> codec;  // compression.type; nothing keeps the producer's.
  bool log_append_time = false;         // message.timestamp.type
  Duration timestamp_before_max = forever;
  Duration timestamp_after_max = std::chrono::hours{1};
  std::int64_t min_insync_replicas = 1;

  friend bool operator==(const LogSettings&, const LogSettings&) = default;
};

// Reads a topic's effective settings by Kafka's topic keys ("retention.ms"). Missing keys keep their
// defaults and other keys are passed over. Throws Error, naming the key, for a value of the wrong type.
LogSettings parse_log_settings(const std::map<std::string, std::string>& topic_config);

}  // namespace twinlog::engine
