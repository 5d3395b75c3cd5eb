#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "common/base/clock.h"
#include "common/records/compression.h"

namespace twinlog::engine {

struct CleanupPolicy {
  bool remove = true;  // Kafka's "delete".
  bool compact = false;

  friend bool operator==(CleanupPolicy, CleanupPolicy) = default;
};

enum class TimestampType : std::uint8_t { create_time, log_append_time };

// The settings of a topic that the engine obeys, with Kafka's defaults. topic_keys.cc names the key of each.
// A duration may be Duration::max(): compare ages with it, and never add it to a time.
struct TopicConfig {
  CleanupPolicy cleanup_policy;
  std::optional<records::Codec> compression;  // Nothing keeps the producer's.
  std::int32_t max_message_bytes = 1'048'588;
  std::int32_t min_insync_replicas = 1;
  bool unclean_election = false;
  bool keeps_offsets = false;  // See records::keeps_offsets_key.
  bool is_fenced = false;      // See records::fenced_key.

  TimestampType timestamp_type = TimestampType::create_time;
  Duration timestamp_before_max = Duration::max();
  Duration timestamp_after_max = std::chrono::hours{1};

  std::int32_t segment_bytes = 1 << 30;
  Duration segment_time = std::chrono::days{7};
  Duration segment_jitter{0};
  std::int32_t segment_index_bytes = 10 << 20;
  std::int32_t index_interval_bytes = 4096;

  std::int64_t flush_messages = std::numeric_limits<std::int64_t>::max();
  Duration flush_time = Duration::max();

  Duration retention_time = std::chrono::days{7};  // Negative for no limit.
  std::int64_t retention_bytes = -1;               // Negative for no limit.

  Duration delete_retention = std::chrono::days{1};
  Duration min_compaction_lag{0};
  Duration max_compaction_lag = Duration::max();
  double min_cleanable_dirty_ratio = 0.5;

  friend bool operator==(const TopicConfig&, const TopicConfig&) = default;
};

}  // namespace twinlog::engine
