#include "engine/metadata/records.h"

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"

namespace twinlog::engine {
namespace {

// Flexible, so that a later release can add tagged fields which this one skips.
constexpr protocol::Format stored_format{.version = 0, .flexible = true};

template <std::size_t index = 0>
MetadataRecord decode_record(protocol::Decoder& decoder, std::size_t kind) {
  if constexpr (index < std::variant_size_v<MetadataRecord>) {
    if (kind != index) return decode_record<index + 1>(decoder, kind);
    MetadataRecord record{std::in_place_index<index>};
    decoder.get(std::get<index>(record));
    return record;
  } else {
    throw Error(ErrorKind::malformed, "a record is of the unknown kind {}", kind);
  }
}

}  // namespace

std::string encode_records(const MetadataRecords& records) {
  protocol::Encoder encoder{stored_format};
  for (const MetadataRecord& record : records) {
    encoder.put(static_cast<std::uint8_t>(record.index()));
    std::visit([&](const auto& body) { encoder.put(body); }, record);
  }
  return std::move(encoder).into_string();
}

MetadataRecords decode_records(Bytes bytes) {
  MetadataRecords records;
  protocol::Decoder decoder{std::move(bytes), stored_format};
  while (!decoder.done()) {
    std::uint8_t kind = 0;
    decoder.get(kind);
    records.push_back(decode_record(decoder, kind));
  }
  return records;
}

}  // namespace twinlog::engine
