#include <array>

#include "common/records/batch.h"
#include "engine/settings/keys.h"

namespace twinlog::engine {
namespace {

constexpr std::int64_t minutes = 60'000;
constexpr std::int64_t hours = 60 * minutes;

constexpr Synonym inert(std::string_view topic_key, std::string_view broker_key) {
  return {.topic_key = topic_key, .broker_key = broker_key, .obeyed = false};
}

constexpr auto all_synonyms = std::to_array<Synonym>({
    {"cleanup.policy", "log.cleanup.policy"},
    {"compression.type", "compression.type"},
    {"delete.retention.ms", "log.cleaner.delete.retention.ms"},
    {"flush.messages", "log.flush.interval.messages"},
    {"flush.ms", "log.flush.interval.ms"},
    {"index.interval.bytes", "log.index.interval.bytes"},
    {"max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms"},
    {"max.message.bytes", "message.max.bytes"},
    {"message.timestamp.after.max.ms", "log.message.timestamp.after.max.ms"},
    {"message.timestamp.before.max.ms", "log.message.timestamp.before.max.ms"},
    {"message.timestamp.type", "log.message.timestamp.type"},
    {"min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio"},
    {"min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms"},
    {"min.insync.replicas", "min.insync.replicas"},
    {"retention.bytes", "log.retention.bytes"},
    {"retention.ms", "log.retention.ms"},
    {"retention.ms", "log.retention.minutes", minutes},
    {"retention.ms", "log.retention.hours", hours},
    {"segment.bytes", "log.segment.bytes"},
    {"segment.index.bytes", "log.index.size.max.bytes"},
    {"segment.jitter.ms", "log.roll.jitter.ms"},
    {"segment.jitter.ms", "log.roll.jitter.hours", hours},
    {"segment.ms", "log.roll.ms"},
    {"segment.ms", "log.roll.hours", hours},
    {"unclean.leader.election.enable", "unclean.leader.election.enable"},
    inert("compression.gzip.level", "compression.gzip.level"),
    inert("compression.lz4.level", "compression.lz4.level"),
    inert("compression.zstd.level", "compression.zstd.level"),
    inert("file.delete.delay.ms", "log.segment.delete.delay.ms"),
    inert("preallocate", "log.preallocate"),
});

}  // namespace

std::span<const Synonym> synonyms() { return all_synonyms; }

bool is_retired_topic_key(std::string_view name) {
  return name == "message.format.version" || name == "message.downconversion.enable" ||
         name == "message.timestamp.difference.max.ms";
}

std::vector<Key> topic_keys(AllTopicConfig& config) {
  auto& [obeyed, inert] = config;
  return {
      {"cleanup.policy", &obeyed.cleanup_policy},
      {"compression.type", &obeyed.compression},
      {"delete.retention.ms", &obeyed.delete_retention, at_least(0)},
      {"flush.messages", &obeyed.flush_messages, at_least(1)},
      {"flush.ms", &obeyed.flush_time, at_least(0)},
      {"index.interval.bytes", &obeyed.index_interval_bytes, at_least(0)},
      {"max.compaction.lag.ms", &obeyed.max_compaction_lag, at_least(1)},
      {"max.message.bytes", &obeyed.max_message_bytes, at_least(0)},
      {"message.timestamp.after.max.ms", &obeyed.timestamp_after_max, at_least(0)},
      {"message.timestamp.before.max.ms", &obeyed.timestamp_before_max, at_least(0)},
      {"message.timestamp.type", &obeyed.timestamp_type},
      {"min.cleanable.dirty.ratio", &obeyed.min_cleanable_dirty_ratio, {0, 1}},
      {"min.compaction.lag.ms", &obeyed.min_compaction_lag, at_least(0)},
      {"min.insync.replicas", &obeyed.min_insync_replicas, at_least(1)},
      {"retention.bytes", &obeyed.retention_bytes},
      {"retention.ms", &obeyed.retention_time, at_least(-1)},
      {"segment.bytes", &obeyed.segment_bytes, at_least(14)},  // Kafka 3's floor; Kafka 4 has 1 MiB.
      {"segment.index.bytes", &obeyed.segment_index_bytes, at_least(4)},
      {"segment.jitter.ms", &obeyed.segment_jitter, at_least(0)},
      {"segment.ms", &obeyed.segment_time, at_least(1)},
      {"unclean.leader.election.enable", &obeyed.unclean_election},
      {records::keeps_offsets_key, &obeyed.keeps_offsets},
      {records::fenced_key, &obeyed.is_fenced},

      {"compression.gzip.level", &inert.gzip_level, {-1, 9}},
      {"compression.lz4.level", &inert.lz4_level, {1, 17}},
      {"compression.zstd.level", &inert.zstd_level, {-131'072, 22}},
      {"file.delete.delay.ms", &inert.file_delete_delay, at_least(0)},
      {"follower.replication.throttled.replicas", &inert.follower_throttled_replicas},
      {"leader.replication.throttled.replicas", &inert.leader_throttled_replicas},
      {"local.retention.bytes", &inert.local_retention_bytes, at_least(-2)},
      {"local.retention.ms", &inert.local_retention_time, at_least(-2)},
      {"preallocate", &inert.preallocate},
      {"remote.log.copy.disable", &inert.remote_copy_disabled},
      {"remote.log.delete.on.disable", &inert.remote_delete_on_disable},
      {"remote.storage.enable", &inert.remote_storage},
  };
}

}  // namespace twinlog::engine
