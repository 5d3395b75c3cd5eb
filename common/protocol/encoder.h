#pragma once

#include <bit>
#include <string>

#include "common/base/binary.h"
#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/require.h"
#include "common/protocol/traits.h"

namespace twinlog::protocol {

// Writes values as their declarations say (see field.h). Throws ErrorKind::malformed for one too long for its
// length.
class Encoder {
 public:
  explicit Encoder(Format format) : format_(format) {}

  template <class T>
  void put(const T& value);
  void set_format(Format format) { format_ = format; }

  // The bytes written. REQUIRES: no Records were among them.
  std::string into_string() && {
    require(insertions_.empty());
    return std::move(text_);
  }
  // The bytes written, after their size as a 32-bit integer.
  Frame into_frame() &&;

 private:
  // Chunks that stand between two bytes of `text_`.
  struct Insertion {
    std::size_t position = 0;
    Chunk chunk;
  };

  template <class Structure>
  class FieldWriter;

  void put_length(std::int64_t length, LengthWidth width);
  void put_records(const Records& records);

  Format format_;
  std::string text_;
  std::vector<Insertion> insertions_;
};

template <class T>
std::string encode(const T& value, Format format) {
  Encoder encoder{format};
  encoder.put(value);
  return std::move(encoder).into_string();
}

template <class Structure>
class Encoder::FieldWriter {
 public:
  FieldWriter(Encoder& out, const Structure& whole) : out_(&out), whole_(&whole) {}

  template <class T>
  void operator()(const T& member, Versions versions = {}) {
    if (versions.contains(out_->format_.version)) out_->put(member);
  }

  template <class T>
  void operator()(const T& member, Tagged field) {
    if (!out_->format_.flexible || !field.versions.contains(out_->format_.version)) return;
    const std::string bytes = encode(member, out_->format_);
    if (bytes == encode(default_of(member), out_->format_)) return;
    ++tag_count_;
    append_unsigned_varint(tags_, field.tag);
    append_unsigned_varint(tags_, bytes.size());
    tags_ += bytes;
  }

  void finish() {
    if (!out_->format_.flexible) return;
    append_unsigned_varint(out_->text_, tag_count_);
    out_->text_ += tags_;
  }

 private:
  // The same member of a structure that has only its initialisers.
  template <class T>
  [[nodiscard]] const T& default_of(const T& member) const {
    static const Structure defaults{};
    const auto place = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(whole_);
    return *reinterpret_cast<const T*>(reinterpret_cast<const char*>(&defaults) + place);
  }

  Encoder* out_;
  const Structure* whole_;
  std::size_t tag_count_ = 0;
  std::string tags_;
};

template <class T>
void Encoder::put(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    text_.push_back(value ? '\1' : '\0');
  } else if constexpr (std::is_integral_v<T>) {
    append_big_endian(text_, value);
  } else if constexpr (std::is_same_v<T, double>) {
    put(std::bit_cast<std::int64_t>(value));
  } else if constexpr (std::is_enum_v<T>) {
    put(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (StrongInteger<T>) {
    put(value.value);
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    put(epoch_ms(value));
  } else if constexpr (std::is_same_v<T, Uuid>) {
    text_.append(value.bytes.begin(), value.bytes.end());
  } else if constexpr (std::is_same_v<T, Records>) {
    put_records(value);
  } else if constexpr (Sized<T>) {
    put_length(static_cast<std::int64_t>(value.size()), length_width<T>);
    if constexpr (is_vector<T>) {
      for (const auto& element : value) put(element);
    } else {
      text_.append(value.data(), value.size());
    }
  } else if constexpr (is_optional<T>) {
    using Inner = typename T::value_type;
    if constexpr (Sized<Inner>) {
      if (!value) put_length(-1, length_width<Inner>);
    } else {
      put<std::int8_t>(value ? 1 : -1);
    }
    if (value) put(*value);
  } else {
    FieldWriter<T> writer{*this, value};
    T::fields(value, writer);
    writer.finish();
  }
}

}  // namespace twinlog::protocol
