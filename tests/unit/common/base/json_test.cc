#include "common/base/json.h"

#include <cmath>

#include "tests/unit/support/errors.h"

namespace twinlog {
namespace {

TEST(Json, ReadsWhatItWrites) {
  const std::string text = R"({"a":[1,-2,1.5,true,null],"b":{"c":"\"]\\\n/"},"d":9223372036854775807})";
  EXPECT_EQ(Json::parse(text).dump(), text);
  EXPECT_EQ(Json::parse("\xef\xbb\xbf" + text + "\r\n").dump(), text);
  EXPECT_TRUE(Json::parse(text)["a"]["x"].is_null());
  EXPECT_NE(Json::parse("[9223372036854775808]").items().at(0).as<double>(), nullptr);
}

TEST(Json, BreaksLinesDownToALevel) {
  EXPECT_EQ(Json::parse(R"({"a":[{"b":1,"c":2}],"d":[]})").dump(2),
            "{\n  \"a\": [\n    {\"b\": 1, \"c\": 2}\n  ],\n  \"d\": []\n}");
}

TEST(Json, WritesOnlyValidText) {
  EXPECT_EQ((Json{Json::Array{"\xff", std::nan("")}}.dump()), "[\"\xef\xbf\xbd\",null]");
}

TEST(Json, RejectsBadTextWithoutQuotingIt) {
  for (const char* text : {"", "{", R"({"password": sesame})", "{} {}"}) {
    EXPECT_THAT([&] { Json::parse(text); }, throws(ErrorKind::malformed, "this is not JSON")) << text;
  }
  EXPECT_THAT([] { Json::parse(std::string(1'000'000, '[')); }, throws(ErrorKind::malformed, "32 deep"));
}

}  // namespace
}  // namespace twinlog
