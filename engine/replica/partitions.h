#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "engine/log/data_directory.h"
#include "engine/replica/high_watermarks.h"
#include "engine/replica/partition.h"
#include "engine/settings/broker_config.h"

namespace twinlog::engine {

// The partitions on this node. It belongs to one loop, though it may be filled before that runs.
//
// To start: construct it, open() each partition that the metadata names, call finish_loading(), and
// start_maintenance(). To stop: stop and abandon the loop, then call close().
class Partitions {
 public:
  using MarkerListener = std::function<void(std::int32_t partition, const records::Marker& marker)>;
  using ByName = std::map<TopicPartition, std::shared_ptr<Partition>>;

  // `config` must outlive this, and may change. Throws Error if two directories hold one partition.
  Partitions(Disk& disk, std::vector<DataDirectory> directories, const StorageConfig& config);

  // Recovers the partition from its directory, or creates it in the directory with the fewest. If it is
  // open already, it takes the new settings and epoch. A partition that the disk refuses is logged,
  // returns KAFKA_STORAGE_ERROR, and is tried again every second.
  void open(const PartitionSpec& spec);
  // Whether a log that open() loaded ends before what it had once committed, or could not be loaded.
  [[nodiscard]] bool has_lost_records() const;
  // What becomes of the directories that open() has not claimed. Unless they are removed, the log names them.
  enum class Strays : std::uint8_t { left, set_aside, removed };
  void finish_loading(Strays strays = Strays::left);
  // Its waiters wake with an error, and its files go in the background. An unknown name is ignored.
  void remove(const TopicPartition& name);

  // Null if there is none. Keep the pointer across a suspension: once removed, it refuses all calls.
  [[nodiscard]] std::shared_ptr<Partition> find(const TopicPartition& name) const;
  [[nodiscard]] std::vector<TopicPartition> led_of(std::string_view topic) const;
  [[nodiscard]] const ByName& all() const { return partitions_; }
  [[nodiscard]] const std::vector<DataDirectory>& directories() const { return directories_; }
  [[nodiscard]] Disk& disk() const { return *disk_; }

  // Appends the marker, and tells the topic's listener before anything else is appended.
  Appended append_marker(const TopicPartition& name, const records::Marker& marker, Timestamp now);
  // For the group coordinator. Markers from before the start are met in Partition::replay() instead.
  void listen_for_markers(std::string topic, MarkerListener listener);

  // Flushes, checkpoints, expires and compacts, for as long as the loop runs.
  void start_maintenance();
  // The part of that which syncs. Throws FatalError if a failed fsync has lost records.
  Task<> run_flusher();
  // Blocks until all is durable, so that the next start reads no log. False if the disk fails.
  bool close();

 private:
  void load(Partition& partition);
  std::size_t place(const TopicPartition& name);
  void discard_removed();

  Task<> run_retention();
  Task<> run_cleaner();
  Task<> run_housekeeping();
  Task<> run_watermark_checkpoints();
  // False if none has moved.
  bool gather_watermarks();

  Disk* disk_;
  std::vector<DataDirectory> directories_;
  const StorageConfig* config_;
  ByName partitions_;
  std::map<TopicPartition, std::size_t> locations_;  // The directory of every directory, open or not.
  std::vector<std::size_t> directory_counts_;        // For each directory.
  ByName removed_;                                   // Their directories are not renamed yet.
  std::vector<Path> trash_;
  Watermarks watermarks_;  // As last stored.
  std::map<std::string, MarkerListener> marker_listeners_;
};

}  // namespace twinlog::engine
