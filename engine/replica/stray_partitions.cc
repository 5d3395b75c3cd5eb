#include "engine/replica/stray_partitions.h"
#include "common/base/log.h"
#include "engine/metadata/topic.h"

namespace twinlog::engine {

void StrayPartitions::add(const Path& directory) {
  const std::optional<TopicPartition> name = parse_stray_directory(directory.filename().string());
  const std::optional<DirectoryClaim> claim = read_claim(*disk_, directory);
  if (!name || !claim) return;
  directories_.emplace(std::pair{claim->topic_id, name->partition}, directory);
  unreported_.emplace_back(claim->topic_id, directory);
}

void StrayPartitions::report() {
  for (const auto& [topic_id, directory] : std::exchange(unreported_, {})) {
    const std::optional<TopicPartition> name = parse_stray_directory(directory.filename().string());
    if (!name || !disk_->exists(directory)) continue;
    log::error(
        "stray partition {} is kept in {}: the metadata does not assign it to this broker, and may be an old "
        "copy. To adopt it, create a topic with all of its partitions and --config {}={}, or add the "
        "partition "
        "to its topic again (see docs/reference/engine.md). If it is not needed, remove the directory",
        to_string(*name), directory.string(), adopt_key, format_topic_id(topic_id));
  }
}

std::int32_t StrayPartitions::partition_count(const Uuid& topic_id) const {
  std::int32_t count = 0;
  for (const auto& [name, directory] : directories_) {
    if (name.first == topic_id && disk_->exists(directory)) count = name.second + 1;
  }
  return count;
}

std::optional<Path> StrayPartitions::find(const Uuid& topic_id, std::int32_t partition) const {
  std::optional<Path> largest;
  std::int64_t largest_size = -1;
  for (auto [each, end] = directories_.equal_range({topic_id, partition}); each != end; ++each) {
    if (!disk_->exists(each->second)) continue;
    const std::optional<DirectoryClaim> claim = read_claim(*disk_, each->second);
    if (!claim || claim->topic_id != topic_id) continue;  // Another stray directory has got its name.
    std::int64_t size = 0;
    for (const auto& [name, entry] : disk_->list(each->second)) size += entry.size;
    if (size <= largest_size) continue;
    largest = each->second;
    largest_size = size;
  }
  return largest;
}

void StrayPartitions::adopt(const Path& stray, const TopicPartition& name, const DirectoryClaim& claim) {
  write_claim(*disk_, stray, claim);
  const Path directory = stray.parent_path() / to_string(name);
  disk_->rename(stray, directory);
  sync_claim(*disk_, directory);
  log::warning("adopted {} as {}", stray.string(), to_string(name));
}

}  // namespace twinlog::engine
