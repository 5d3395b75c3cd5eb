#include "engine/replica/high_watermarks.h"

#include "common/base/log.h"
#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"
#include "common/records/crc32c.h"

namespace twinlog::engine {
namespace {

constexpr std::string_view file_name = "twinlog.watermarks";
constexpr std::int16_t format_version = 1;

// The file has its version in 16 bits, the CRC-32C of the rest in 32, and then an array of these.
struct Entry {
  Uuid topic;
  std::int32_t partition = 0;
  Offset watermark;

  static void fields(auto& m, auto& field) { protocol::each(field, m.topic, m.partition, m.watermark); }
};

}  // namespace

Watermarks read_watermarks(Disk& disk, const Path& directory) try {
  if (!disk.exists(directory / file_name)) return {};
  const std::string bytes = read_file(disk, directory / file_name);
  BinaryReader reader{bytes};
  if (reader.big_endian<std::int16_t>() != format_version)
    throw Error(ErrorKind::malformed, "it has an unknown version");
  const auto crc = reader.big_endian<std::uint32_t>();
  if (crc != records::crc32c(reader.rest())) throw Error(ErrorKind::malformed, "it does not match its CRC");
  Watermarks watermarks;
  for (const Entry& entry : protocol::decode<std::vector<Entry>>(Bytes{std::string{reader.rest()}}, {}))
    watermarks[{entry.topic, entry.partition}] = entry.watermark;
  return watermarks;
} catch (const Error& fault) {
  log::warning("{} is ignored: {}", (directory / file_name).string(), fault.what());
  return {};
}

void write_watermarks(Disk& disk, const Path& directory, const Watermarks& watermarks) try {
  std::vector<Entry> entries;
  for (const auto& [key, watermark] : watermarks) entries.push_back({key.first, key.second, watermark});
  const std::string body = protocol::encode(entries, {});
  std::string bytes;
  append_big_endian(bytes, format_version);
  append_big_endian(bytes, records::crc32c(body));
  replace_file(disk, directory / file_name, bytes + body);
} catch (const Error& fault) {
  if (!fault.is(ErrorKind::disk)) throw;
  log::trouble("watermarks in " + directory.string(), fault.what());
}

}  // namespace twinlog::engine
