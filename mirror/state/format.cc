#include "mirror/state/format.h"

namespace twinlog::mirror::stored {

std::string encode_key(const Key& key) { return encode(format_version) + encode(key); }

Key decode_key(const records::Record& record) {
  BinaryReader reader{record.key.value_or("")};
  const auto version = reader.big_endian<std::int16_t>();
  if (version != format_version) {
    throw Error(
        "the record at offset {} has format {}, and this Twinlog reads format {}; use the release that wrote "
        "it",
        record.offset.value, version, format_version);
  }
  return decode<Key>(reader.rest());
}

}  // namespace twinlog::mirror::stored
