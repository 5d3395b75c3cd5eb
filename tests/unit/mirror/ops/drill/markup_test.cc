#include <gmock/gmock.h>

#include "mirror/ops/drill/outcome.h"

namespace twinlog::mirror {
namespace {

TEST(DrillMarkup, ShowsCommandsAsCodeAndLeavesNamesAlone) {
  DrillOutcome outcome{DrillPlan{}};
  outcome.check("it is ready", false, "run `twinlog resume <file>` for my_topic, or `unended");
  outcome.timeline.push_back({Duration{0}, "kill_site: my_site"});
  const std::string html = to_html(outcome);
  EXPECT_THAT(
      html, testing::HasSubstr(
                "run <code>twinlog resume &#60;file&#62;</code> for my_topic, or <code>unended</code></td>"));
  EXPECT_THAT(html, testing::HasSubstr("<td>Kill site: my_site</td>"));
}

}  // namespace
}  // namespace twinlog::mirror
