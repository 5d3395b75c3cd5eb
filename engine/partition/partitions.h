#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "engine/log/data_directory.h"
#include "engine/partition/partition.h"

namespace twinlog::engine {

// The broker settings that concern all partitions, with Kafka's defaults.
struct StorageSettings {
  std::vector<Path> directories;                                // log.dirs
  Duration retention_check_interval = std::chrono::minutes{5};  // log.retention.check.interval.ms
  Duration checkpoint_interval = std::chrono::minutes{1};       // log.flush.offset.checkpoint.interval.ms
  bool cleaner_enabled = true;                                  // log.cleaner.enable
  Duration cleaner_backoff = std::chrono::seconds{15};          // log.cleaner.backoff.ms
  std::int64_t cleaner_memory_bytes = std::int64_t{128} << 20;  // log.cleaner.dedupe.buffer.size
  Duration producer_id_expiration = std::chrono::days{1};       // producer.id.expiration.ms
};

// The partitions on this node. It belongs to one loop, though it may be filled before that runs.
//
// To start: construct it, open() each partition that the metadata names, call finish_loading(), and
// spawn maintain(). To stop: stop and abandon the loop, then call close().
class Partitions {
 public:
  using MarkerListener = std::function<void(std::int32_t partition, const Marker& marker)>;

  // Locks the directories. Throws Error if one is in use, is Apache Kafka's or has a newer format, so
  // make this before anything else is written there.
  Partitions(Disk& disk, StorageSettings settings);
  ~Partitions();

  // Recovers the partition from its folder, or creates it in the directory with the fewest. If it is
  // open already, it takes the new settings and epoch. A partition that the disk refuses is logged,
  // answers KAFKA_STORAGE_ERROR, and is tried again by maintain().
  void open(const PartitionSpec& spec);
  // Sets aside the folders that open() has not claimed, and finishes interrupted deletions.
  void finish_loading();
  // Its waiters wake with an error, and its files go in the background. An unknown name is passed over.
  void remove(const TopicPartition& name);

  // Null if there is none. A holder may keep it across a suspension: once removed, it refuses all calls.
  [[nodiscard]] std::shared_ptr<Partition> find(const TopicPartition& name) const;
  [[nodiscard]] const std::map<TopicPartition, std::shared_ptr<Partition>>& all() const {
    return partitions_;
  }
  [[nodiscard]] const std::vector<DataDirectory>& directories() const { return directories_; }
  [[nodiscard]] Disk& disk() const { return *disk_; }

  // Appends the marker, and tells the topic's listener before anything else is appended.
  Appended append_marker(const TopicPartition& name, const Marker& marker, Timestamp now);
  // For the group coordinator. Markers from before the start are met in Partition::replay() instead.
  void listen_for_markers(std::string topic, MarkerListener listener);

  // Applies all but the directories.
  void configure(StorageSettings settings);
  // Flushes, checkpoints, expires and compacts, for as long as the loop runs.
  Task<> maintain();
  // Blocks until all is durable, so that the next start reads no log.
  void close();

 private:
  Disk* disk_;
  StorageSettings settings_;
  std::vector<DataDirectory> directories_;
  std::map<TopicPartition, std::shared_ptr<Partition>> partitions_;
  std::map<std::string, MarkerListener> marker_listeners_;
};

}  // namespace twinlog::engine
