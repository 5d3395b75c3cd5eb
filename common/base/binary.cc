#include "common/base/binary.h"

namespace twinlog {

void append_unsigned_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

void append_varint(std::string& out, std::int64_t number) { append_unsigned_varint(out, zigzag_of(number)); }

std::uint64_t BinaryReader::long_varint() {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = big_endian<std::uint8_t>();
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  throw Error(ErrorKind::malformed, "a varint is longer than 10 bytes");
}

void BinaryReader::throw_cut_short(std::size_t wanted) const {
  throw Error(ErrorKind::malformed, "a field of {} bytes is cut short at {}", wanted, rest_.size());
}

}  // namespace twinlog
