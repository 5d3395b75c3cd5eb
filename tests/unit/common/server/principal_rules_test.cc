#include "common/server/principal_rules.h"

#include <gtest/gtest.h>

#include "common/base/error.h"
#include "tests/unit/support/errors.h"

namespace twinlog::server {
namespace {

TEST(PrincipalRules, TheFirstRuleThatMatchesAllOfTheSubjectWins) {
  const PrincipalRules rules{
      R"(RULE:OU=x/part/, RULE:^CN=(.*?),OU=(.*?)$/$1@$2/L,RULE:CN=a\/(.*)/$1/U, DEFAULT)"};
  EXPECT_EQ(rules.user_of("CN=Al,OU=x"), "al@x");
  EXPECT_EQ(rules.user_of("CN=a/b"), "B");
  EXPECT_EQ(rules.user_of("O=Other"), "O=Other");
}

TEST(PrincipalRules, WithoutADefaultAStrangeSubjectIsNobody) {
  EXPECT_EQ(PrincipalRules{"RULE:CN=(.*)/$1/"}.user_of("O=Other"), std::nullopt);
  EXPECT_EQ(PrincipalRules{""}.user_of("O=Other"), "O=Other");
}

TEST(PrincipalRules, RefusesWhatIsNoRule) {
  for (const char* text : {"default", "RULE:a/b", "RULE:a/b/X", "RULE:(/b/", "RULE:a\\"}) {
    EXPECT_THAT([&] { PrincipalRules{text}; }, throws(ErrorKind::malformed)) << text;
  }
}

}  // namespace
}  // namespace twinlog::server
