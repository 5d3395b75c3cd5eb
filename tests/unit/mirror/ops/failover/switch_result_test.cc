#include "mirror/ops/failover/switch_result.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

TEST(SwitchResult, APlanDoesNotSayThatGroupsWereMoved) {
  SwitchResult result{Operation::failover, FlowSettings{}};
  result.groups.push_back({.group = "billing"});
  EXPECT_THAT(to_text(report_of(result)), ContainsRegex("WILL MOVE +EXACT"));
  EXPECT_THAT(to_json(report_of(result)), HasSubstr(R"("moved")"));
  result.is_applied = true;
  EXPECT_THAT(to_text(report_of(result)), ContainsRegex("MOVED +EXACT"));
}

}  // namespace
}  // namespace twinlog::mirror
