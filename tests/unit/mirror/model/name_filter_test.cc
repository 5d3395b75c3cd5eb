#include "mirror/model/name_filter.h"

#include <gmock/gmock.h>

#include "common/base/error.h"
#include "mirror/model/pattern.h"

namespace twinlog::mirror {
namespace {

TEST(NameFilter, MatchesWholeNamesAndExclusionWins) {
  const NameFilter filter{{"orders", "pay.eu", "log-.*", "a|ab"}, {".*-tmp"}};
  for (const char* name : {"orders", "pay.eu", "pay_eu", "payéeu", "log-1", "ab"}) {
    EXPECT_TRUE(filter.accepts(name)) << name;
  }
  for (const char* name : {"orders2", "my-orders", "Orders", "ab\n", "log-tmp", ""}) {
    EXPECT_FALSE(filter.accepts(name)) << name;
  }
  EXPECT_TRUE(filter.includes("log-tmp"));
}

TEST(NameFilter, AnEmptyListMatchesNothing) {
  EXPECT_FALSE(NameFilter{}.accepts("t"));
  EXPECT_FALSE((NameFilter{{}, {}}.accepts("")));
}

TEST(NameFilter, NamesThePatternsThatMatchNothing) {
  const NameFilter filter{{"orders", "order", "pay.*", "ship.*"}, {}};
  EXPECT_THAT(filter.unmatched({"orders", "payments"}), ::testing::ElementsAre("order", "ship.*"));
}

TEST(Pattern, ReadsJavasSyntax) {
  EXPECT_TRUE(Pattern{R"(^(?!west\.).*)"}.matches("east.t"));
  EXPECT_FALSE(Pattern{R"(^(?!west\.).*)"}.matches("west.t"));
  EXPECT_TRUE(Pattern{R"((?i)T\d++\Q[[)"}.matches("t12[["));
  EXPECT_TRUE(Pattern{R"((.)\1)"}.matches("aa"));
  std::string many_groups;
  for (int count = 0; count < 100; ++count) many_groups += "(a)";
  EXPECT_TRUE(Pattern{many_groups}.matches(std::string(100, 'a')));
}

TEST(Pattern, RefusesWhatItCannotReadAsJavaDoes) {
  for (const char* text : {"*", "*.log", "a)|(b", "[a", "[a-z&&[^b]]", "[a[0-9]]"}) {
    EXPECT_THROW(Pattern{text}, Error) << text;
  }
}

TEST(Pattern, EndlessBacktrackingIsCutShort) {
  EXPECT_FALSE(Pattern{"(a|aa)+"}.matches(std::string(200, 'a') + '!'));
  EXPECT_FALSE(Pattern{"(a|bc)*"}.matches(std::string(32'000, 'a') + '!'));
}

TEST(Pattern, ReplacesAsJavaDoes) {
  EXPECT_EQ(Pattern{R"(A\.(.*))"}.replace_first("A.orders", "dr-$1-$10"), "dr-orders-orders0");
  EXPECT_EQ(Pattern{"(x)?(t)(y)?"}.replace_first("t", R"($1$3\$$0$2)"), "$tt");
  for (const char* replacement : {"$2", "$", "${name}", "a\\"}) {
    EXPECT_THROW(Pattern{"(a)"}.check_replacement(replacement), Error) << replacement;
  }
}

}  // namespace
}  // namespace twinlog::mirror
