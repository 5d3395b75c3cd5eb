#pragma once

#include <map>
#include "engine/log/partition_directory.h"

namespace twinlog::engine {

// The directories that end in "-stray": partitions that the metadata neither assigns to this broker nor says
// were deleted or moved. The metadata may be an old copy, so they are never removed. Calls throw
// ErrorKind::disk.
class StrayPartitions {
 public:
  explicit StrayPartitions(Disk& disk) : disk_(&disk) {}

  void add(const Path& directory);
  // Logs how to adopt those that were added since the last call, and are still there.
  void report();
  // One above the highest partition that a stray directory of the topic has.
  [[nodiscard]] std::int32_t partition_count(const Uuid& topic_id) const;
  // The largest that holds this partition.
  [[nodiscard]] std::optional<Path> find(const Uuid& topic_id, std::int32_t partition) const;
  // Makes it the directory of `name` again, in the same log directory.
  void adopt(const Path& stray, const TopicPartition& name, const DirectoryClaim& claim);

 private:
  Disk* disk_;
  std::multimap<std::pair<Uuid, std::int32_t>, Path> directories_;
  std::vector<std::pair<Uuid, Path>> unreported_;
};

}  // namespace twinlog::engine
