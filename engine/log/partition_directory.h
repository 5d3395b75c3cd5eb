#pragma once

// A partition's directory, "orders-3", and the file in it that says which topic of that name it belongs to.

#include <optional>

#include "common/base/ids.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

std::optional<TopicPartition> parse_partition_directory(std::string_view name);

// Makes the directory and notes its topic, unless that is done. False if it is another topic's.
[[nodiscard]] bool claim_directory(Disk& disk, const Path& directory, const Uuid& topic_id);
// Makes the claim and the directory's own name durable.
void sync_claim(Disk& disk, const Path& directory);

// Renames the directory to one that ends in "-delete" or "-stray", and returns its new path.
Path set_aside(Disk& disk, const Path& directory, std::string_view ending);

}  // namespace twinlog::engine
