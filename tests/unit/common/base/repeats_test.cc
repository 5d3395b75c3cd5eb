#include "common/base/repeats.h"

#include <gmock/gmock.h>

#include "common/base/json.h"

namespace twinlog::log {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Instant start = Instant{} + std::chrono::hours{1};

TEST(Repeats, AWarningIsShownThriceAndThenSummedUpOnceInAPeriod) {
  Repeats repeats;
  EXPECT_THAT(repeats.summaries(start), IsEmpty());
  int shown = 0;
  for (int time = 0; time < 10; ++time) shown += repeats.admits("it failed") ? 1 : 0;
  EXPECT_EQ(shown, 3);
  EXPECT_TRUE(repeats.admits("another"));
  EXPECT_THAT(repeats.summaries(start + Repeats::period / 2), IsEmpty());
  EXPECT_THAT(repeats.summaries(start + Repeats::period), ElementsAre("it failed (repeats in 5 minutes: 7)"));
  EXPECT_THAT(repeats.summaries(start + 2 * Repeats::period), IsEmpty());
  EXPECT_TRUE(repeats.admits("it failed"));
}

TEST(Repeats, ManyTroublesMakeFewLinesAndAResolvedOneNone) {
  Repeats repeats;
  repeats.summaries(start);
  for (int link = 0; link < 1000; ++link) repeats.hold_back(std::to_string(link), "stalled");
  repeats.hold_back("7", "worst");
  repeats.forget("8");
  const std::vector<std::string> lines = repeats.summaries(start + Repeats::period);
  ASSERT_EQ(lines.size(), 21);
  EXPECT_EQ(lines.front(), "worst (repeats in 5 minutes: 2)");
  EXPECT_EQ(lines.back(), "other faults that repeated: 979");
}

TEST(JsonString, IsValidWhateverTheBytes) {
  using namespace std::string_view_literals;
  EXPECT_EQ(Json{"a\"\\\n\0 \u00e9 \xff"sv}.dump(), "\"a\\\"\\\\\\n\\u0000 \u00e9 \ufffd\"");
  EXPECT_EQ(Json{""}.dump(), R"("")");
}

}  // namespace
}  // namespace twinlog::log
