#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/bytes.h"

namespace twinlog::records {

// Numbered as in a batch's attributes.
enum class Codec : std::uint8_t { none, gzip, snappy, lz4, zstd };

std::string_view name(Codec codec);
// Takes Kafka's names, where "uncompressed" is also `none`.
std::optional<Codec> parse_codec(std::string_view text);

// Writes the forms that Kafka's Java client writes: snappy in xerial framing, lz4 in independent blocks.
Bytes compress(Codec codec, std::string_view plain);

// Also reads raw snappy blocks, as librdkafka writes them.
// Throws ErrorKind::malformed for damaged input, and as soon as the result would pass `limit` bytes.
Bytes decompress(Codec codec, std::string_view packed, std::size_t limit);

}  // namespace twinlog::records
