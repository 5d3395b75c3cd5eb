#pragma once

#include <cstdint>
#include <string_view>

namespace twinlog::records {

// The partition that Java's producer picks for a key. REQUIRES: `partitions` is positive.
std::int32_t partition_for_key(std::string_view key, std::int32_t partitions);

}  // namespace twinlog::records
