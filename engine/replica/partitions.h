#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/base/throttle.h"
#include "common/io/scope.h"
#include "engine/log/data_directory.h"
#include "engine/replica/high_watermarks.h"
#include "engine/replica/partition.h"
#include "engine/replica/stray_partitions.h"
#include "engine/settings/broker_config.h"

namespace twinlog::engine {

// The partitions on this node. It belongs to one loop, though it may be filled before that runs.
//
// To start: construct it, open() each partition that the metadata names, call finish_opening(), await
// recover(), and call start_maintenance(). To stop: stop and abandon the loop, then call close().
class Partitions {
 public:
  using MarkerListener = std::function<void(std::int32_t partition, const records::Marker& marker)>;
  using ByName = std::map<TopicPartition, std::shared_ptr<Partition>>;
  // Whether the metadata says that this replica was deleted or moved away. Nothing else is ever deleted.
  using WasRemoved = std::function<bool(const DirectoryClaim& claim, std::int32_t partition)>;

  // A move between log directories that is waiting or under way.
  struct FutureReplica {
    std::size_t directory = 0;  // In directories().
    std::int64_t size = 0;
    Offset end{0};
  };

  // `config` must outlive this, and may change. Throws Error if two directories hold one partition.
  Partitions(Disk& disk, std::vector<DataDirectory> directories, const StorageConfig& config,
             WasRemoved was_removed);

  // Creates the partition in the directory with the fewest, or leaves its log for recover(). If it is
  // open already, it takes the new settings and epoch. A partition that the disk refuses is logged,
  // returns KAFKA_STORAGE_ERROR, and is tried again every second.
  void open(const PartitionSpec& spec);
  // After recover(): whether a log may lack records that it once had, or could not be loaded.
  [[nodiscard]] bool has_lost_records() const;
  // Deletes or sets aside the directories that open() has not claimed.
  void finish_opening();
  // Loads the logs that were there at the start, off the loop.
  Task<> recover();
  [[nodiscard]] bool has_new_strays() const { return has_new_strays_; }
  [[nodiscard]] const StrayPartitions& strays() const { return strays_; }
  // Neither retention nor the cleaner removes records until then.
  void keep_all_records_until(Instant time) { keeps_all_until_ = time; }
  // Its waiters wake with an error, and its directory is deleted in the background or set aside. An unknown
  // name is ignored.
  void remove(const TopicPartition& name);

  // Null if there is none. Keep the pointer across a suspension: once removed, it refuses all calls.
  [[nodiscard]] std::shared_ptr<Partition> find(const TopicPartition& name) const;
  [[nodiscard]] std::vector<TopicPartition> led_of(std::string_view topic) const;
  [[nodiscard]] const ByName& all() const { return partitions_; }
  [[nodiscard]] const std::vector<DataDirectory>& directories() const { return directories_; }
  [[nodiscard]] Disk& disk() const { return *disk_; }

  // Asks for a move, in place of any earlier one. If the partition is not here yet, it will be created there,
  // and the result is REPLICA_NOT_AVAILABLE.
  protocol::ErrorCode request_move(const TopicPartition& name, const Path& log_directory);
  [[nodiscard]] const std::map<TopicPartition, FutureReplica>& future_replicas() const { return futures_; }
  // Carries out the moves, one at a time. It is part of start_maintenance().
  Task<> run_moves();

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
  struct Removed {
    std::shared_ptr<Partition> partition;
    bool is_confirmed = false;  // By the metadata, at the time of its removal.
  };

  void claim_directory(const Partition& partition);
  [[nodiscard]] Offset stored_watermark(const PartitionSpec& spec) const;
  void load(Partition& partition, bool adopted);
  Task<> load_off_loop(std::shared_ptr<Partition> partition, bool adopted);
  bool adopt_stray(const PartitionSpec& spec);
  void delete_or_set_aside(const TopicPartition& name, const Path& directory);
  std::size_t place(const TopicPartition& name);
  void discard_removed();

  void recover_future_replicas();
  Task<> move(TopicPartition name);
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
  std::map<TopicPartition, Removed> removed_;        // Their directories are not renamed yet.
  std::vector<Path> trash_;
  std::map<TopicPartition, FutureReplica> futures_;
  std::map<TopicPartition, std::size_t> preferred_directories_;  // Of partitions that are not here yet.
  Throttle move_throttle_{Duration{0}};
  io::Event move_requested_;
  WasRemoved was_removed_;
  StrayPartitions strays_{*disk_};
  bool has_new_strays_ = false;
  Instant keeps_all_until_;
  bool lacks_a_log_ = false;
  bool is_opening_ = true;
  std::vector<std::pair<std::shared_ptr<Partition>, bool>> unrecovered_;  // Each with whether it was adopted.
  Watermarks watermarks_;                                                 // As last stored.
  std::map<std::string, MarkerListener> marker_listeners_;
  io::Scope tasks_;
};

}  // namespace twinlog::engine
