#include "mirror/ops/status/group_moves.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

class LastKnownMoves : public ::testing::Test {
 protected:
  // The source's offsets 0-49 are the target's 100-149, and ten more were copied but not stored.
  LastKnownMoves() {
    LinkSnapshot& link = snapshot.links.emplace_back(
        LinkSnapshot{{.ends = {{"t", 0}, copy}, .offsets = {.target_end = TargetOffset{160}}}});
    link.progress.emplace().add({SourceOffset{0}, TargetOffset{100}, 50});
  }

  std::pair<std::int64_t, bool> move(std::int64_t upstream, std::int64_t downstream,
                                     bool keeps_offsets = false) {
    const Checkpoints checkpoints{
        {{"g", copy}, {{"g", copy, SourceOffset{upstream}, TargetOffset{downstream}}}}};
    FlowSettings flow;
    flow.keeps_offsets = keeps_offsets;
    const GroupMove found = last_known_moves({snapshot, state, all, on_target}, checkpoints, flow).at(0);
    return {found.result().value, found.exact};
  }

  TopicPartition copy{"A.t", 0};
  FlowSnapshot snapshot;
  State state;
  NameFilter all{{".*"}, {}};
  SiteGroups on_target;
};

TEST_F(LastKnownMoves, ACheckpointFromBeforeTheProgressWasStoredIsImproved) {
  EXPECT_EQ(move(40, 120), std::pair(140L, true));
}

TEST_F(LastKnownMoves, ItIsNotImprovedPastAnElectionThatTheLinkHadNotReached) {
  snapshot.links.front().progress->note_epoch({LeaderEpoch{4}, SourceOffset{30}});
  EXPECT_EQ(move(40, 120), std::pair(130L, false));
  EXPECT_EQ(move(40, 140), std::pair(140L, true));
}

TEST_F(LastKnownMoves, AStaleOffsetIsNotKeptThoughTheFlowKeepsOffsets) {
  snapshot.links.front().progress->position.note_stale_commits(
      {SourceOffset{40}, SourceOffset{41}, SourceOffset{30}});
  EXPECT_EQ(move(40, 130, true), std::pair(130L, false));
  EXPECT_EQ(move(55, 150, true), std::pair(55L, true));
}

TEST_F(LastKnownMoves, APositionBeyondTheStoredProgressIsEarlyAndInexact) {
  EXPECT_EQ(move(55, 150), std::pair(150L, false));
}

TEST_F(LastKnownMoves, ACheckpointOfADeletedTopicSkipsNoneOfItsSuccessor) {
  EXPECT_EQ(move(30, 100), std::pair(100L, false));
}

TEST_F(LastKnownMoves, NoPositionIsLowered) {
  on_target.positions["g"][copy] = {Offset{145}};
  EXPECT_EQ(move(40, 140).first, 145);
}

}  // namespace
}  // namespace twinlog::mirror
