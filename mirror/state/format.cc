#include "mirror/state/format.h"

namespace twinlog::mirror::stored {

std::string encode_key(const Key& key) {
  return encode(key.kind == Kind::era ? format_version : first_format) + encode(key);
}

std::optional<Key> decode_key(const records::Record& record) {
  std::int16_t version = 0;
  Key key;
  try {
    protocol::Decoder decoder{Bytes{std::string{record.key.value_or("")}}, format};
    decoder.get(version);
    decoder.get(key);
    if (!decoder.done()) return std::nullopt;
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed)) throw;
    return std::nullopt;
  }
  if (version >= first_format && version <= format_version) return key;
  if (version < first_format || version > std::numeric_limits<std::int8_t>::max()) return std::nullopt;
  throw Error(
      "the record at offset {} has format {}, and this Twinlog reads format {}; use the release that wrote "
      "it",
      record.offset.value, version, format_version);
}

}  // namespace twinlog::mirror::stored
