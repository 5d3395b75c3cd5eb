#include "common/records/partitioner.h"
#include "common/base/require.h"

namespace twinlog::records {
namespace {

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t word = 0;
  for (std::size_t index = bytes.size(); index > 0; --index) {
    word = (word << 8) | static_cast<unsigned char>(bytes[index - 1]);
  }
  return word;
}

// The 32-bit MurmurHash2, with Kafka's seed.
std::uint32_t murmur2(std::string_view bytes) {
  constexpr std::uint32_t seed = 0x9747b28c;
  constexpr std::uint32_t factor = 0x5bd1e995;
  std::uint32_t hash = seed ^ static_cast<std::uint32_t>(bytes.size());
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    const std::uint32_t word = little_endian(bytes.substr(0, 4)) * factor;
    hash = (hash * factor) ^ ((word ^ (word >> 24)) * factor);
  }
  if (!bytes.empty()) hash = (hash ^ little_endian(bytes)) * factor;
  hash = (hash ^ (hash >> 13)) * factor;
  return hash ^ (hash >> 15);
}

}  // namespace

std::int32_t partition_for_key(std::string_view key, std::int32_t partitions) {
  require(partitions > 0);
  return static_cast<std::int32_t>(murmur2(key) & 0x7fffffff) % partitions;
}

}  // namespace twinlog::records
