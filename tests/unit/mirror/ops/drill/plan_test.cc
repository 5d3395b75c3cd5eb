#include "mirror/ops/drill/plan.h"

#include <gmock/gmock.h>

#include "common/base/error.h"

namespace twinlog::mirror {
namespace {

std::string mistake_in(const std::string& text) {
  try {
    parse_plan(text, "p.yaml");
  } catch (const Error& failure) {
    return failure.what();
  }
  return "none";
}

TEST(Plan, ReadsTheSameHoweverItWasSaved) {
  for (const std::string text : {"mode: live\nmirror: m\ntopics: [a, b]\nobjectives:\n  seconds_lost: 1.5s\n",
                                 "\xef\xbb\xbf---\r\nmode: Live \r\nmirror: \"m\" # Ours.\r\ntopics: a, "
                                 "b\r\nobjectives: {seconds_lost: 1500 ms}"}) {
    const DrillPlan plan = parse_plan(text, "plans/p.yaml");
    EXPECT_TRUE(plan.is_live);
    EXPECT_EQ(plan.mirror_file, "plans/m");
    EXPECT_THAT(plan.live.topics, ::testing::ElementsAre("a", "b"));
    EXPECT_EQ(plan.objectives.seconds_lost, Duration{1500});
  }
}

TEST(Plan, EachMistakeGetsItsLineAndCause) {
  const std::string sandbox = "mode: sandbox\nsteps:\n  - run: 1s\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "p.yaml:1: the plan takes lines"},
      {"name: x\n", "p.yaml:1: add `mode"},
      {"mode: live\nobjective: {}\n", "p.yaml:2: the plan has no key \"objective\""},
      {"mode: live\nmode: live\n", "p.yaml:2: `mode` is given twice"},
      {"mode: live\nobjectives:\n  records_lost: -1\n", "p.yaml:3: this takes a whole number"},
      {"mode: live\nobjectives:\n  seconds_lost:\n", "p.yaml:3: `seconds_lost` has no value"},
      {"mode: live\nworkers: 2\n", "p.yaml:2: `workers` belongs in a sandbox"},
      {"mode: live\ntopics: '*'\n", "p.yaml:2: "},
      {"mode: live\n---\nmode: live\n", "p.yaml:3: this is not a plan in YAML: a file holds one plan"},
      {sandbox + "  - explode\n", "p.yaml:4: there is no step \"explode\""},
      {sandbox + "  - run: soon\n", "p.yaml:4: this takes a length of time"},
      {sandbox + "  - kill_site\n", "p.yaml:4: this step needs a value"},
      {sandbox + "  - failback\n", "p.yaml:4: this needs a `failover`"},
      {sandbox + "  - kill_worker: 2\n", "p.yaml:4: there is no such worker"},
      {sandbox + "  - run: 9h\n", "p.yaml:4: by now the load would pass"},
      {sandbox + "\t- run: 1s\n", "p.yaml:4: "},
      {std::string(100'000, '['), "p.yaml:1: this is not a plan in YAML"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(mistake_in(text), ::testing::StartsWith(expected));
}

}  // namespace
}  // namespace twinlog::mirror
