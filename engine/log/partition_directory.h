#pragma once

#include <optional>
#include "common/base/ids.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

// A partition's directory, "orders-3", and the files in it that say whose it is.

std::optional<TopicPartition> parse_partition_directory(std::string_view name);

// As 32 hexadecimal digits.
std::string format_topic_id(const Uuid& id);
std::optional<Uuid> parse_topic_id(std::string_view text);

inline constexpr std::string_view claim_file = "twinlog.topic";

struct DirectoryClaim {
  Uuid topic_id;
  LeaderEpoch assigned_in;  // When this broker got the partition. Unknown for the first epoch.
};

// Nothing if the directory or its topic id is missing.
std::optional<DirectoryClaim> read_claim(Disk& disk, const Path& directory);
// Makes the directory if need be.
void write_claim(Disk& disk, const Path& directory, const DirectoryClaim& claim);
// Makes the claim and the directory's own name durable.
void sync_claim(Disk& disk, const Path& directory);
// For a directory with no claim. A log syncs its claim before its first checkpoint, so with a checkpoint the
// claim was damaged, and without one the log was never synced.
bool has_only_unsynced_records(Disk& disk, const Path& directory);

inline constexpr std::string_view deleted_ending = "-delete";
inline constexpr std::string_view stray_ending = "-stray";

// Renames a partition's directory to one such as "orders-3.1-stray", and returns its new path.
Path set_aside(Disk& disk, const Path& directory, std::string_view ending);
// The partition in such a name. A very long topic name has been shortened.
std::optional<TopicPartition> parse_stray_directory(std::string_view name);

}  // namespace twinlog::engine
