#pragma once

// Big-endian integers and varints, as Kafka's wire and file formats use them.

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace twinlog {

template <std::integral T>
constexpr T swap_to_big_endian(T number) {
  if constexpr (std::endian::native == std::endian::big || sizeof(T) == 1) {
    return number;
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<T>(__builtin_bswap16(static_cast<std::uint16_t>(number)));
  } else if constexpr (sizeof(T) == 4) {
    return static_cast<T>(__builtin_bswap32(static_cast<std::uint32_t>(number)));
  } else {
    return static_cast<T>(__builtin_bswap64(static_cast<std::uint64_t>(number)));
  }
}

template <std::integral T>
T load_big_endian(const char* from) {
  T number{};
  std::memcpy(&number, from, sizeof number);
  return swap_to_big_endian(number);
}

template <std::integral T>
void store_big_endian(char* to, T number) {
  number = swap_to_big_endian(number);
  std::memcpy(to, &number, sizeof number);
}

template <std::integral T>
void append_big_endian(std::string& out, T number) {
  std::array<char, sizeof number> bytes{};
  store_big_endian(bytes.data(), number);
  out.append(bytes.data(), bytes.size());
}

void append_unsigned_varint(std::string& out, std::uint64_t number);
void append_varint(std::string& out, std::int64_t number);  // Zigzag.

inline std::uint64_t zigzag_of(std::int64_t number) {
  return (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63);
}
inline std::size_t varint_size(std::int64_t number) {
  return (static_cast<std::size_t>(std::bit_width(zigzag_of(number) | 1)) + 6) / 7;
}

// Consumes bytes that it does not own. Throws ErrorKind::malformed instead of reading past their end.
class BinaryReader {
 public:
  explicit BinaryReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw_cut_short(size);
    const std::string_view taken{rest_.data(), size};
    rest_.remove_prefix(size);
    return taken;
  }
  template <std::integral T>
  T big_endian() {
    return load_big_endian<T>(take(sizeof(T)).data());
  }
  std::uint64_t unsigned_varint() {
    if (rest_.empty() || (rest_.front() & 0x80) != 0) return long_varint();
    return big_endian<std::uint8_t>();
  }
  std::int64_t varint() {
    const std::uint64_t zigzag = unsigned_varint();
    return static_cast<std::int64_t>(zigzag >> 1) ^ -static_cast<std::int64_t>(zigzag & 1);
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  std::uint64_t long_varint();
  [[noreturn]] void throw_cut_short(std::size_t wanted) const;

  std::string_view rest_;
};

}  // namespace twinlog
