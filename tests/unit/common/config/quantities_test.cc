#include "common/config/values.h"

#include <gmock/gmock.h>

namespace twinlog::properties {
namespace {

TEST(Quantities, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration(" 1.5 M"), Duration{90'000});
  EXPECT_EQ(parse_duration("2"), Duration{2000});
  EXPECT_EQ(parse_bytes("20MB/s"), 20'000'000);
  for (const char* text : {"", "s", "-1s", "1x", "1e3", "inf", "nan", "99999d", "1,5s"})
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

}  // namespace
}  // namespace twinlog::properties
