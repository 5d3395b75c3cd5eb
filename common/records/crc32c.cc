#include "common/records/crc32c.h"

#include <isa-l/crc.h>

#include <array>
#include <utility>

namespace twinlog::records {
namespace {

// Polynomials are held bit-reversed, as the checksum is: the top bit is x^0.
constexpr std::uint32_t polynomial = 0x82f63b78;

constexpr std::uint32_t multiply(std::uint32_t left, std::uint32_t right) {
  std::uint32_t product = 0;
  for (; left != 0; left <<= 1) {
    product ^= (left >> 31) * right;
    right = (right >> 1) ^ ((right & 1) * polynomial);
  }
  return product;
}

// Entry [place][digit] is what digit * 256^place bytes of zeros multiply a checksum by.
constexpr auto zeros_factor = [] {
  constexpr std::uint32_t one = 0x80000000U;
  std::array<std::array<std::uint32_t, 256>, 4> factors{};
  std::uint32_t step = one >> 8;
  for (auto& place : factors) {
    std::uint32_t factor = one;
    for (std::uint32_t& entry : place) entry = std::exchange(factor, multiply(factor, step));
    step = factor;
  }
  return factors;
}();

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): ISA-L only reads, but does not say so.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
}

std::uint32_t crc32c_after_edit(std::uint32_t checksum, std::string_view old_start,
                                std::string_view new_start, std::size_t rest) {
  std::uint32_t difference = crc32c(old_start) ^ crc32c(new_start);
  for (std::size_t place = 0; rest != 0; ++place, rest >>= 8)
    difference = multiply(difference, zeros_factor.at(place).at(rest & 0xff));
  return checksum ^ difference;
}

}  // namespace twinlog::records
