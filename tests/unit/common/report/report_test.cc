#include "common/report/report.h"

#include <gmock/gmock.h>

namespace twinlog::report {
namespace {

Report example() {
  return {.facts = {{"applied", true}},
          .tables = {{"links", {"topic", "lag_records", "reason"}, {{"a\nb", 5, ""}, {"c", {}, ""}}},
                     {"risks", {"kind"}}},
          .summary = "Done."};
}

TEST(Report, TextLeavesOutWhatIsEmptyAndEscapesControls) {
  EXPECT_EQ(to_text(example()),
            "Links:\n  TOPIC   LAG RECORDS\n  \"a\\nb\"            5\n  c                 -\n\nDone.\n");
}

TEST(Report, JsonHasEveryMember) {
  std::string json = to_json(example());
  std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
  EXPECT_EQ(
      json,
      R"({"applied":true,"links":[{"topic":"a\nb","lag_records":5,"reason":""},{"topic":"c","lag_records":null,"reason":""}],"risks":[],"warnings":[],"summary":"Done."})");
}

}  // namespace
}  // namespace twinlog::report
