#include "engine/log/checkpoint.h"

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"
#include "common/records/crc32c.h"
#include "engine/log/segment_files.h"

namespace twinlog::engine {
namespace {

constexpr std::int16_t checkpoint_version = 2;
constexpr protocol::Format format{.version = checkpoint_version};

void check_segments(const Checkpoint& checkpoint) {
  if (checkpoint.segments.empty()) throw Error(ErrorKind::malformed, "it lists no segment");
  Offset end{0};
  for (const SegmentSummary& segment : checkpoint.segments) {
    if (segment.base_offset < end || segment.end_offset < segment.base_offset ||
        segment.end_offset > largest_offset || segment.size < 0 || segment.indexed_position < 0 ||
        segment.offset_index_bytes < 0 || segment.time_index_bytes < 0) {
      throw Error(ErrorKind::malformed, "its segments are out of order");
    }
    end = segment.end_offset;
  }
  if (checkpoint.start_offset > end) throw Error(ErrorKind::malformed, "it starts after its end");
}

}  // namespace

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  const std::string body = protocol::encode(checkpoint, format);
  std::string bytes;
  append_big_endian(bytes, checkpoint_version);
  append_big_endian(bytes, records::crc32c(body));
  return bytes + body;
}

Checkpoint decode_checkpoint(std::string_view bytes) {
  BinaryReader reader{bytes};
  const auto version = reader.big_endian<std::int16_t>();
  if (version != checkpoint_version)
    throw Error(ErrorKind::malformed, "it has version {}, and this Twinlog reads version {}", version,
                checkpoint_version);
  const auto crc = reader.big_endian<std::uint32_t>();
  if (crc != records::crc32c(reader.rest())) throw Error(ErrorKind::malformed, "it does not match its CRC");
  auto checkpoint = protocol::decode<Checkpoint>(Bytes{std::string{reader.rest()}}, format);
  check_segments(checkpoint);
  return checkpoint;
}

}  // namespace twinlog::engine
