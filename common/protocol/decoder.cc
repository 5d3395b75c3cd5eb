#include "common/protocol/decoder.h"

namespace twinlog::protocol {

void Decoder::skip_tags() {
  for (std::uint64_t left = reader_.unsigned_varint(); left > 0; --left) {
    reader_.unsigned_varint();
    reader_.take(reader_.unsigned_varint());
  }
}

std::optional<std::size_t> Decoder::get_length(LengthWidth width) {
  if (format_.flexible) {
    const std::uint64_t length_and_one = reader_.unsigned_varint();
    if (length_and_one == 0) return std::nullopt;
    constexpr std::uint64_t longest_string = std::numeric_limits<std::int16_t>::max();
    if (width == LengthWidth::narrow && length_and_one - 1 > longest_string) {
      throw Error(ErrorKind::malformed, "a string of {} bytes is above the limit of {}", length_and_one - 1,
                  longest_string);
    }
    return length_and_one - 1;
  }
  const std::int32_t length =
      width == LengthWidth::narrow ? reader_.big_endian<std::int16_t>() : reader_.big_endian<std::int32_t>();
  if (length < 0) return std::nullopt;
  return static_cast<std::size_t>(length);
}

std::size_t Decoder::get_required_length(LengthWidth width) {
  const auto length = get_length(width);
  if (!length) throw Error(ErrorKind::malformed, "a field that cannot be null is null");
  return *length;
}

Bytes Decoder::get_slice(std::size_t size) {
  if (size == 0) return {};
  return input_.slice(static_cast<std::size_t>(reader_.take(size).data() - input_.data()), size);
}

void Decoder::charge_array(std::size_t length, std::size_t element_size) {
  if (length > reader_.rest().size()) {
    throw Error(ErrorKind::malformed, "an array of {} elements is cut short at {} bytes", length,
                reader_.rest().size());
  }
  // Each element of a request costs an element of the response, which may be many times larger.
  constexpr std::size_t max_length = 1'000'000;
  if (length > max_length)
    throw Error(ErrorKind::malformed, "an array of {} elements is above the limit of {}", length, max_length);
  if (length * element_size > array_memory_left_) {
    throw Error(ErrorKind::malformed, "a message's arrays need more than {} bytes of memory",
                array_memory_limit);
  }
  array_memory_left_ -= length * element_size;
}

}  // namespace twinlog::protocol
