#include "engine/metadata/topic.h"

namespace twinlog::engine {

std::int32_t partition_for_key(const Topic& topic, std::string_view key) {
  constexpr std::uint32_t sign = 0x80000000;
  std::uint32_t hash = 0;
  for (const char byte : key) hash = (31 * hash) + static_cast<std::uint8_t>(byte);
  const std::uint32_t magnitude = ((hash & sign) != 0 ? -hash : hash) & ~sign;
  return static_cast<std::int32_t>(magnitude % topic.partitions.size());
}

}  // namespace twinlog::engine
