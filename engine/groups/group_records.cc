#include "engine/groups/group_records.h"

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"

namespace twinlog::engine {
namespace {

template <class Value>
protocol::Format format_of(protocol::Version version) {
  return {version, version >= Value::layout.flexible_since};
}

template <class Value>
protocol::Version version_for(const Value& value) {
  if constexpr (std::is_same_v<Value, CommittedOffset>) {
    if (value.expiry_time != no_timestamp) return 1;
  }
  return Value::layout.version;
}

template <class T>
std::string encode_after(std::int16_t prefix, const T& body, protocol::Format format) {
  protocol::Encoder encoder{format};
  encoder.put(prefix);
  encoder.put(body);
  return std::move(encoder).into_string();
}

template <class Value>
EncodedRecord encode(const Keyed<Value>& record) {
  EncodedRecord encoded{.key = encode_after(Value::layout.key_type, record.key, {})};
  if (record.value) {
    const protocol::Version version = version_for(*record.value);
    encoded.value = encode_after(version, *record.value, format_of<Value>(version));
  }
  return encoded;
}

template <class Value>
Keyed<Value> decode(std::string_view key_body, std::optional<std::string_view> value) {
  Keyed<Value> record{.key = protocol::decode<typename Value::Key>(Bytes{std::string{key_body}}, {})};
  if (!value) return record;
  BinaryReader reader{*value};
  const auto version = reader.big_endian<protocol::Version>();
  if (version < 0 || version > Value::layout.version) {
    throw Error(ErrorKind::malformed,
                "a group record of type {} has version {}, and this release reads up to version {}",
                Value::layout.key_type, version, Value::layout.version);
  }
  record.value = protocol::decode<Value>(Bytes{std::string{reader.rest()}}, format_of<Value>(version));
  return record;
}

template <std::size_t index = 0>
GroupRecord decode_type(std::int16_t type, std::string_view key_body, std::optional<std::string_view> value) {
  if constexpr (index == std::variant_size_v<GroupRecord>) {
    throw Error(ErrorKind::malformed, "a group record has type {}, which this release does not know", type);
  } else {
    using Value = decltype(std::variant_alternative_t<index, GroupRecord>::value)::value_type;
    if (type == Value::layout.key_type) return decode<Value>(key_body, value);
    return decode_type<index + 1>(type, key_body, value);
  }
}

}  // namespace

EncodedRecord encode_group_record(const GroupRecord& record) {
  return std::visit([](const auto& keyed) { return encode(keyed); }, record);
}

GroupRecord decode_group_record(std::string_view key, std::optional<std::string_view> value) {
  BinaryReader reader{key};
  const auto type = reader.big_endian<std::int16_t>();
  return decode_type(type, reader.rest(), value);
}

}  // namespace twinlog::engine
