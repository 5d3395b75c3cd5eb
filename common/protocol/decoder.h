#pragma once

#include <bit>
#include <cstring>

#include "common/base/binary.h"
#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/traits.h"

namespace twinlog::protocol {

// Reads values as their declarations say (see field.h), and throws ErrorKind::malformed for bytes that do not
// fit. Bytes and Records in the result are slices of the input. Unknown tags are passed over.
class Decoder {
 public:
  // A one-byte element can decode to a hundred, so the arrays of one input share a memory limit.
  static constexpr std::size_t array_memory_limit = std::size_t{256} << 20;

  Decoder(Bytes input, Format format) : input_(std::move(input)), reader_(input_.view()), format_(format) {}

  template <class T>
  void get(T& value);
  void set_format(Format format) { format_ = format; }
  // Passes over the tags that end a header.
  void skip_tags();
  [[nodiscard]] bool done() const { return reader_.done(); }

 private:
  template <class T>
  void get_sized(T& value, std::size_t length);
  template <class T>
  void get_structure(T& value);

  // Nothing for null.
  std::optional<std::size_t> get_length(LengthWidth width);
  std::size_t get_required_length(LengthWidth width);
  Bytes get_slice(std::size_t size);
  void charge_array(std::size_t length, std::size_t element_size);

  Bytes input_;
  BinaryReader reader_;
  Format format_;
  std::size_t array_memory_left_ = array_memory_limit;
};

template <class T>
T decode(Bytes input, Format format) {
  T value{};
  Decoder{std::move(input), format}.get(value);
  return value;
}

template <class T>
void Decoder::get(T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = reader_.big_endian<std::uint8_t>() != 0;
  } else if constexpr (std::is_integral_v<T>) {
    value = reader_.big_endian<T>();
  } else if constexpr (std::is_same_v<T, double>) {
    value = std::bit_cast<double>(reader_.big_endian<std::int64_t>());
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(reader_.big_endian<std::underlying_type_t<T>>());
  } else if constexpr (StrongInteger<T>) {
    get(value.value);
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    value = Timestamp{Duration{reader_.big_endian<std::int64_t>()}};
  } else if constexpr (std::is_same_v<T, Uuid>) {
    std::memcpy(value.bytes.data(), reader_.take(value.bytes.size()).data(), value.bytes.size());
  } else if constexpr (std::is_same_v<T, Records>) {
    value.bytes = get_slice(get_length(LengthWidth::wide).value_or(0));
  } else if constexpr (Sized<T>) {
    get_sized(value, get_required_length(length_width<T>));
  } else if constexpr (is_optional<T>) {
    using Inner = typename T::value_type;
    value.reset();
    if constexpr (Sized<Inner>) {
      if (const auto length = get_length(length_width<Inner>)) get_sized(value.emplace(), *length);
    } else if (reader_.big_endian<std::int8_t>() >= 0) {
      get(value.emplace());
    }
  } else {
    get_structure(value);
  }
}

template <class T>
void Decoder::get_sized(T& value, std::size_t length) {
  if constexpr (is_vector<T>) {
    charge_array(length, sizeof(typename T::value_type));
    value.resize(length);
    for (auto& element : value) get(element);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    value = get_slice(length);
  } else {
    value = reader_.take(length);
  }
}

template <class T>
void Decoder::get_structure(T& value) {
  auto read_plain = [this]<class Place = Versions>(auto& member, Place place = {}) {
    if constexpr (std::is_same_v<Place, Versions>) {
      if (place.contains(format_.version)) get(member);
    }
  };
  T::fields(value, read_plain);
  if (!format_.flexible) return;

  for (std::uint64_t left = reader_.unsigned_varint(); left > 0; --left) {
    const std::uint64_t tag = reader_.unsigned_varint();
    const BinaryReader inside{reader_.take(reader_.unsigned_varint())};
    const BinaryReader after = std::exchange(reader_, inside);
    auto read_tagged = [this, tag]<class Place = Versions>(auto& member, Place place = {}) {
      if constexpr (std::is_same_v<Place, Tagged>) {
        if (place.tag == tag && place.versions.contains(format_.version)) get(member);
      }
    };
    T::fields(value, read_tagged);
    reader_ = after;
  }
}

}  // namespace twinlog::protocol
