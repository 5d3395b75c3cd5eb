#include "common/records/crc32c.h"

#include <isa-l/crc.h>

#include <array>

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

// Entry n is what 2^n bytes of zeros multiply a checksum by.
constexpr auto zeros_factor = [] {
  std::array<std::uint32_t, 64> factors{};
  std::uint32_t factor = 0x80000000U >> 8;
  for (std::uint32_t& entry : factors) {
    entry = factor;
    factor = multiply(factor, factor);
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
  for (std::size_t bit = 0; rest != 0; ++bit, rest >>= 1) {
    if ((rest & 1) != 0) difference = multiply(difference, zeros_factor.at(bit));
  }
  return checksum ^ difference;
}

}  // namespace twinlog::records
