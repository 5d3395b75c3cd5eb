#pragma once

// Messages from before Kafka 0.11, in which a record's value is its source offset.

#include <string>
#include <vector>

#include "common/base/binary.h"
#include "common/records/compression.h"

namespace twinlog::testing {

inline std::uint32_t slow_crc32(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
  }
  return ~crc;
}

inline std::string old_message(int magic, std::int64_t offset, std::string_view value, int attributes = 0,
                               std::int64_t time_ms = 0) {
  std::string checked{static_cast<char>(magic), static_cast<char>(attributes)};
  if (magic == 1) append_big_endian(checked, time_ms);
  append_big_endian(checked, std::int32_t{-1});
  append_big_endian(checked, static_cast<std::int32_t>(value.size()));
  checked += value;
  std::string entry;
  append_big_endian(entry, offset);
  append_big_endian(entry, static_cast<std::int32_t>(checked.size() + 4));
  append_big_endian(entry, slow_crc32(checked));
  return entry + checked;
}

// The inner messages' times are 1000 more than their offsets, and the wrapper's is 777.
inline std::string old_wrapper(int magic, records::Codec codec, const std::vector<std::int64_t>& offsets,
                               int flags = 0) {
  std::string inner;
  for (const std::int64_t offset : offsets)
    inner += old_message(magic, magic == 0 ? offset : offset - offsets.front(), std::to_string(offset), 0,
                         1000 + offset);
  std::string packed{compress(codec, inner).view()};
  if (magic == 0 && codec == records::Codec::lz4) packed[6] ^= 0x55;  // The header's checksum.
  return old_message(magic, offsets.back(), packed, static_cast<int>(codec) | flags, 777);
}

}  // namespace twinlog::testing
