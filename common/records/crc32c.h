#pragma once

#include <cstdint>
#include <string_view>

namespace twinlog::records {

std::uint32_t crc32c(std::string_view bytes);

// The checksum of a message whose first bytes change from `old_start` to `new_start` (of equal size),
// with `rest` bytes after them. It reads none of those, and a wrong `checksum` stays wrong.
std::uint32_t crc32c_after_edit(std::uint32_t checksum, std::string_view old_start,
                                std::string_view new_start, std::size_t rest);

}  // namespace twinlog::records
