#include <gmock/gmock.h>

#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {
namespace {

bool commits(std::int64_t current, OurCommit ours, std::int64_t translated) {
  return choose_commit(TargetOffset{current}, ours, TargetOffset{translated}).commits;
}

TEST(ChooseCommit, OurOwnPositionFollowsTheSourceBothWays) {
  const OurCommit ours{TargetOffset{50}};
  EXPECT_TRUE(commits(-1, {}, 0));
  EXPECT_TRUE(commits(50, ours, 60));
  EXPECT_TRUE(commits(50, ours, 10));
  EXPECT_FALSE(commits(50, ours, 50));
}

TEST(CarryBack, PassesNoRecordThatWasLeftUncopied) {
  LinkProgress progress;
  progress.add({SourceOffset{7}, TargetOffset{0}, 10});
  EXPECT_TRUE(passes_uncopied(SourceOffset{2}, SourceOffset{12}, progress, true));
  EXPECT_FALSE(passes_uncopied(SourceOffset{7}, SourceOffset{12}, progress, true));
  EXPECT_FALSE(passes_uncopied(SourceOffset{2}, SourceOffset{12}, progress, false));
  progress.position.passed_first = SourceOffset{17};
  progress.position.passed_end = SourceOffset{30};
  EXPECT_FALSE(passes_uncopied(SourceOffset{8}, SourceOffset{17}, progress, false));
  EXPECT_TRUE(passes_uncopied(SourceOffset{8}, SourceOffset{31}, progress, false));
  EXPECT_FALSE(passes_uncopied(SourceOffset{30}, SourceOffset{31}, progress, false));
}

TEST(ChooseCommit, TheGroupsOwnProgressIsNeverLowered) {
  const OurCommit ours{TargetOffset{50}};
  EXPECT_FALSE(commits(80, ours, 60));
  EXPECT_TRUE(commits(80, ours, 90));
  EXPECT_EQ(choose_commit(TargetOffset{80}, ours, TargetOffset{60}).ours, OurCommit{});
}

TEST(ChooseCommit, AfterACommitOfUnknownOutcomeOnlyTheValueFoundStaysOurs) {
  const OurCommit unsure{TargetOffset{10}, TargetOffset{50}};
  EXPECT_TRUE(commits(50, unsure, 10));
  EXPECT_EQ(choose_commit(TargetOffset{10}, unsure, TargetOffset{10}).ours, OurCommit{TargetOffset{10}});
}

TEST(NextCheckpoint, IsWrittenOnlyWhenItAddsSomething) {
  LinkProgress progress;
  const mm2::Checkpoint wanted{"g", {"A.t", 0}, SourceOffset{70}};
  EXPECT_EQ(next_checkpoint(wanted, progress, nullptr), std::nullopt);

  progress.map.append({{SourceOffset{0}, TargetOffset{0}, 0}, true});
  progress.add({SourceOffset{100}, TargetOffset{100}, 10});
  mm2::Checkpoint last = next_checkpoint(wanted, progress, nullptr).value_or(wanted);
  EXPECT_EQ(last.downstream, TargetOffset{0});
  EXPECT_EQ(next_checkpoint(wanted, progress, &last), std::nullopt);

  last.downstream = TargetOffset{65};  // As MirrorMaker 2 left it.
  EXPECT_EQ(next_checkpoint(wanted, progress, &last), std::nullopt);
  last.upstream = SourceOffset{71};  // The group has rewound since.
  EXPECT_NE(next_checkpoint(wanted, progress, &last), std::nullopt);
}

}  // namespace
}  // namespace twinlog::mirror
