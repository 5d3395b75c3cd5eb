#include <gtest/gtest.h>

#include <limits>

#include "common/base/address.h"
#include "common/base/binary.h"
#include "common/base/ids.h"
#include "tests/unit/support/errors.h"

namespace twinlog {
namespace {

TEST(Address, ReadsNamesLiteralsAndSchemes) {
  EXPECT_EQ(parse_address("broker-1.example:9092"), (Address{"broker-1.example", 9092}));
  EXPECT_EQ(parse_address("[::1]:1"), (Address{"::1", 1}));
  EXPECT_EQ(parse_address("SSL://:9093"), (Address{"", 9093}));
  EXPECT_EQ(to_string(Address{"::1", 1}), "[::1]:1");
}

TEST(Address, RefusesWhatIsNoAddress) {
  for (const char* text : {"host", "host:", "host:65536", "host:-1", "host:90 92", "a b:1", "\"host:1\""}) {
    EXPECT_FALSE(parse_address(text)) << text;
  }
}

TEST(Varint, KeepsTheExtremesAndMatchesZigzag) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t number :
       {Limits::min(), std::int64_t{-1}, std::int64_t{0}, std::int64_t{64}, Limits::max()}) {
    std::string bytes;
    append_varint(bytes, number);
    EXPECT_EQ(BinaryReader{bytes}.varint(), number);
  }
  std::string bytes;
  append_varint(bytes, -65);
  EXPECT_EQ(bytes, "\x81\x01");
}

TEST(BinaryReader, NeverReadsPastItsBytes) {
  EXPECT_THAT([&] { BinaryReader{"abc"}.big_endian<std::int32_t>(); }, throws(ErrorKind::malformed));
  EXPECT_THAT([&] { BinaryReader{"\x80"}.unsigned_varint(); }, throws(ErrorKind::malformed));
  const std::string endless(11, '\x80');
  EXPECT_THAT([&] { BinaryReader{endless}.unsigned_varint(); }, throws(ErrorKind::malformed));
}

TEST(Sequence, WrapsToZero) { EXPECT_EQ(advance(Sequence{0x7ffffffe}, 3), Sequence{1}); }

}  // namespace
}  // namespace twinlog
