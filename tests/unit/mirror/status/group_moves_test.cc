#include "mirror/status/group_moves.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

class LastKnownMoves : public ::testing::Test {
 protected:
  // The source's offsets 0-49 are the target's 100-149, and ten more were copied but not stored.
  LastKnownMoves() {
    PicturedLink& link = picture_.links.emplace_back(
        PicturedLink{{.ends = {{"t", 0}, copy_}, .survey = {.target_end = TargetOffset{160}}}});
    link.ledger.emplace().add({SourceOffset{0}, TargetOffset{100}, 50});
  }

  std::pair<std::int64_t, bool> move(std::int64_t upstream, std::int64_t downstream) {
    const Checkpoints checkpoints{
        {{"g", copy_}, {{"g", copy_, SourceOffset{upstream}, TargetOffset{downstream}}}}};
    const GroupMove found = last_known_moves({picture_, state_, all_, on_target_}, checkpoints, false).at(0);
    return {found.result().value, found.exact};
  }

  TopicPartition copy_{"A.t", 0};
  Picture picture_;
  State state_;
  NameFilter all_{{".*"}, {}};
  SiteGroups on_target_;
};

TEST_F(LastKnownMoves, ACheckpointFromBeforeTheProgressWasStoredIsImproved) {
  EXPECT_EQ(move(40, 120), std::pair(140L, true));
}

TEST_F(LastKnownMoves, APositionBeyondTheStoredProgressIsEarlyAndInexact) {
  EXPECT_EQ(move(55, 150), std::pair(150L, false));
}

TEST_F(LastKnownMoves, ACheckpointOfADeletedTopicSkipsNoneOfItsSuccessor) {
  EXPECT_EQ(move(30, 100), std::pair(100L, false));
}

TEST_F(LastKnownMoves, NoPositionIsLowered) {
  on_target_.positions["g"][copy_] = {Offset{145}};
  EXPECT_EQ(move(40, 140).first, 145);
}

}  // namespace
}  // namespace twinlog::mirror
