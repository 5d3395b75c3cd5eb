#include "engine/metadata/topic.h"

#include "common/config/values.h"

namespace twinlog::engine {

std::set<std::int32_t> Topic::throttled(const std::string& key, BrokerId broker) const {
  const auto setting = overrides.find(key);
  if (setting == overrides.end()) return {};
  const std::vector<std::string> list = properties::parse_list(setting->second);
  const std::set<std::string> items{list.begin(), list.end()};
  std::set<std::int32_t> named;
  for (std::int32_t index = 0; has_partition(index); ++index) {
    if (items.contains("*") || items.contains(std::to_string(index) + ':' + std::to_string(broker.value)))
      named.insert(index);
  }
  return named;
}

std::int32_t partition_for_key(const Topic& topic, std::string_view key) {
  constexpr std::uint32_t sign = 0x80000000;
  std::uint32_t hash = 0;
  for (const char byte : key) hash = (31 * hash) + static_cast<std::uint8_t>(byte);
  const std::uint32_t magnitude = ((hash & sign) != 0 ? -hash : hash) & ~sign;
  return static_cast<std::int32_t>(magnitude % topic.partitions.size());
}

}  // namespace twinlog::engine
