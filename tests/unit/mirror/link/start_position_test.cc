#include "mirror/link/start_position.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A link that has copied source offsets 0-99 to target offsets 0-99.
class Place : public ::testing::Test {
 protected:
  Place() {
    progress.position = {"cluster", Uuid{{1}}, "A.t", Uuid{{2}}};
    progress.position.checked = TargetOffset{0};
    progress.position.copied_from = SourceOffset{0};
    progress.add({SourceOffset{0}, TargetOffset{0}, 100});
  }
  StartPosition placed(StartAt start_at = StartAt::earliest) { return place(stored, offsets, start_at); }
  static std::pair<std::int64_t, std::int64_t> position(const StartPosition& placement) {
    return {placement.progress.position.source.value, placement.progress.position.target.value};
  }
  static std::pair<std::int64_t, std::int64_t> at(std::int64_t source, std::int64_t target) {
    return {source, target};
  }

  LinkProgress progress;
  Stored stored{&progress};
  PartitionOffsets offsets{"cluster", Uuid{{1}}, SourceOffset{0}, SourceOffset{300},
                           "A.t",     Uuid{{2}}, TargetOffset{0}, TargetOffset{100}};
};

TEST_F(Place, AnUndisturbedLinkContinues) {
  const StartPosition placement = placed();
  EXPECT_EQ(placement.progress.position, progress.position);
  EXPECT_FALSE(placement.jumped || placement.unguided);
  EXPECT_TRUE(placement.warnings.empty());
}

TEST_F(Place, ALostMarkerLeavesCopiesThatTheSourceHasAborted) {
  progress.position.source = SourceOffset{101};
  offsets.diverges_at = SourceOffset{100};
  EXPECT_FALSE(placed().progress.position.orphans_end.known());
  progress.position.last_transaction = Timestamp{Duration{1}};
  EXPECT_EQ(placed().progress.position.orphans_end, TargetOffset{100});
}

TEST_F(Place, NoGroupPassesUnrecordedCopiesWhoseOriginalsHaveExpired) {
  progress.position.resolved = false;
  offsets.source_start = SourceOffset{150};
  offsets.target_end = TargetOffset{120};
  LinkProgress next = placed().progress;
  next.add({SourceOffset{150}, TargetOffset{120}, 10});
  EXPECT_EQ(next.translate(SourceOffset{110}).offset, TargetOffset{100});
  EXPECT_EQ(next.translate(SourceOffset{150}).offset, TargetOffset{120});
}

TEST_F(Place, AWriteThatLandedAfterACleanStopIsLookedForOnceItsOriginalsHaveExpired) {
  progress.position.producer = {ProducerId{7}, ProducerEpoch{0}, Sequence{100}};
  offsets.source_start = SourceOffset{150};
  EXPECT_TRUE(placed().progress.position.resolved);
  offsets.target_end = TargetOffset{120};
  EXPECT_FALSE(placed().progress.position.resolved);
}

TEST_F(Place, ANewLinkFollowsAutoOffsetReset) {
  stored = {};
  offsets.source_start = SourceOffset{20};
  EXPECT_EQ(position(placed()), at(20, 100));
  EXPECT_TRUE(placed().unguided);
  EXPECT_TRUE(placed().warnings.empty());
  EXPECT_EQ(position(placed(StartAt::latest)), at(300, 100));
  EXPECT_THAT(placed(StartAt::none).stall, HasSubstr("twinlog reset"));
}

TEST_F(Place, LatestAppliesOnlyToWhatTheFlowFoundAtItsFirstStart) {
  stored = {.has_first_start = true};
  EXPECT_EQ(position(placed(StartAt::latest)), at(0, 100));
  stored.first_seen = {Uuid{{1}}, SourceOffset{120}};
  EXPECT_EQ(position(placed(StartAt::latest)), at(120, 100));
  stored.first_seen->topic_id = Uuid{{9}};
  EXPECT_EQ(position(placed(StartAt::latest)), at(0, 100));
}

TEST_F(Place, ContentsThatDifferRewindALinkThatTheEpochsWouldLetGoOn) {
  offsets.diverges_at = SourceOffset{60};
  const StartPosition placement = placed();
  EXPECT_EQ(position(placement), at(60, 100));
  EXPECT_EQ(placement.progress.position.orphans_end, TargetOffset{100});
  EXPECT_THAT(placement.warnings, ElementsAre(HasSubstr("60-99")));
}

TEST_F(Place, WhatAnApplicationPurgesIsNoLoss) {
  stored.is_purged = true;
  offsets.source_start = SourceOffset{250};
  const StartPosition placement = placed();
  EXPECT_EQ(position(placement), at(250, 100));
  EXPECT_TRUE(placement.warnings.empty() && placement.progress.position.lost.empty());
}

TEST_F(Place, DeletedRecordsAreNamedAndRemembered) {
  offsets.source_start = SourceOffset{250};
  const StartPosition placement = placed();
  EXPECT_THAT(placement.warnings, ElementsAre(HasSubstr("100-249 are lost")));
  EXPECT_THAT(placement.progress.position.lost, ElementsAre(LostRange{SourceOffset{100}, SourceOffset{250}}));
  EXPECT_EQ(position(placement), at(250, 100));
  EXPECT_TRUE(placement.jumped);
}

TEST_F(Place, ARecreatedSourceIsCopiedWholeAndItsOldMapIsDropped) {
  offsets.source_topic_id = Uuid{{3}};
  const StartPosition placement = placed(StartAt::latest);
  EXPECT_EQ(position(placement), at(0, 100));
  EXPECT_EQ(placement.progress.translate(SourceOffset{0}).offset, TargetOffset{100});
}

TEST_F(Place, ASourceThatEndsBeforeTheProgressIsCopiedAgain) {
  offsets.source_end = SourceOffset{60};
  EXPECT_EQ(position(placed()), at(0, 100));
}

TEST_F(Place, ASourceThatLostRecordsIsCopiedFromWhereItsLogParts) {
  progress.position.source_epochs = {{LeaderEpoch{1}, SourceOffset{0}},
                                     {LeaderEpoch{3}, SourceOffset{40}},
                                     {LeaderEpoch{5}, SourceOffset{80}},
                                     {LeaderEpoch{6}, SourceOffset{120}}};
  ASSERT_EQ(progress.last_epoch(), LeaderEpoch{5});
  const auto goes_on_from = [this](std::int32_t epoch, std::int64_t end) {
    offsets.source_epoch = LeaderEpoch{epoch};
    offsets.source_epoch_end = SourceOffset{end};
    return position(placed()).first;
  };
  EXPECT_EQ(goes_on_from(5, 90), 90);
  EXPECT_THAT(placed().warnings, ElementsAre(HasSubstr("lost its offsets 90-99")));
  EXPECT_EQ(goes_on_from(3, 70), 70);
  EXPECT_EQ(goes_on_from(3, 200), 80);  // Its epoch 3 ran on where ours gave way to 5.
  EXPECT_EQ(goes_on_from(4, 200), 40);  // Its epoch 4 may have begun anywhere in our 3.
  EXPECT_EQ(goes_on_from(5, 100), 100);
  EXPECT_FALSE(placed().jumped);
  EXPECT_EQ(placed().progress.position.source_epochs.back().epoch, LeaderEpoch{5});
}

TEST_F(Place, ARecreatedTargetIsFilledAgain) {
  offsets.target_topic_id = Uuid{{3}};
  offsets.target_end = TargetOffset{0};
  EXPECT_EQ(position(placed()), at(0, 0));
}

TEST_F(Place, WhatATargetLostIsCopiedAgain) {
  offsets.target_end = TargetOffset{70};
  EXPECT_EQ(position(placed()), at(70, 70));
  offsets.target_end = TargetOffset{120};
  offsets.target_lost_from = TargetOffset{40};
  EXPECT_EQ(position(placed()), at(40, 40));
}

TEST_F(Place, AnotherSourceClusterStallsUntilTheOperatorAcceptsIt) {
  offsets.source_cluster = "other";
  Reset reset{SourceOffset{0}, "cluster", Uuid{{1}}, {}, false, Offset{8}};
  stored.reset = &reset;
  EXPECT_THAT(placed().stall, HasSubstr("cluster id is other"));
  reset.source_cluster = "other";
  EXPECT_EQ(placed().stall, "");
  EXPECT_EQ(position(placed()), at(0, 100));
  EXPECT_EQ(placed().progress.position.applied_reset, Offset{8});
}

TEST_F(Place, WhatMirrorMakerCopiedMeanwhileIsAHoleNarrowedByItsSyncs) {
  const Mm2Offset position_of_mm2{SourceOffset{200}, false, Offset{4}};
  stored.mm2_offset = &position_of_mm2;
  stored.syncs = {{SourceOffset{50}, TargetOffset{50}, 1},
                  {SourceOffset{150}, TargetOffset{155}, 1},
                  {SourceOffset{220}, TargetOffset{225}, 1}};
  offsets.target_end = TargetOffset{240};
  StartPosition placement = placed();
  EXPECT_EQ(position(placement), at(200, 240));
  placement.progress.add({SourceOffset{200}, TargetOffset{240}, 10});
  EXPECT_EQ(placement.progress.translate(SourceOffset{99}), (Translation{TargetOffset{99}, true}));
  EXPECT_EQ(placement.progress.translate(SourceOffset{149}), (Translation{TargetOffset{100}, false}));
  EXPECT_EQ(placement.progress.translate(SourceOffset{199}), (Translation{TargetOffset{156}, false}));
  EXPECT_EQ(placement.progress.translate(SourceOffset{205}), (Translation{TargetOffset{245}, true}));

  stored.progress = &placement.progress;
  EXPECT_FALSE(adopts(stored));
}

TEST_F(Place, AClearedEntryCopiesEverythingAgainWithoutAsking) {
  const Mm2Offset cleared{std::nullopt, false, Offset{4}};
  stored.mm2_offset = &cleared;
  EXPECT_EQ(position(placed()), at(0, 100));
  EXPECT_FALSE(placed().unguided);
}

TEST_F(Place, OurOwnEntryStandsInForLostStateUnlessTheCopyIsGoneToo) {
  const Mm2Offset ours{SourceOffset{90}, true, Offset{4}};
  stored = {.mm2_offset = &ours};
  EXPECT_EQ(position(placed()), at(90, 100));
  offsets.target_end = TargetOffset{0};
  EXPECT_EQ(position(placed()), at(0, 0));
}

TEST_F(Place, OurOwnEntryDoesNotPassCopiesThatWereLostWithTheState) {
  const Mm2Offset ours{SourceOffset{90}, true, Offset{4}, TargetOffset{100}};
  stored = {.mm2_offset = &ours};
  EXPECT_EQ(position(placed()), at(90, 100));
  offsets.target_end = TargetOffset{99};
  EXPECT_EQ(position(placed()), at(0, 99));
  EXPECT_TRUE(placed().unguided);
}

TEST(AddSync, KeepsARisingListOfBoundedSizeThatEndsWithTheNewest) {
  std::vector<mirror::Run> syncs;
  for (std::int64_t offset = 0; offset < 50'000; ++offset)
    add_sync(syncs, SourceOffset{offset}, TargetOffset{offset});
  add_sync(syncs, SourceOffset{49'990}, TargetOffset{50'000});
  EXPECT_LE(syncs.size(), 4096);
  EXPECT_EQ(syncs.front().source, SourceOffset{0});
  EXPECT_EQ(syncs.back().target, TargetOffset{50'000});
  EXPECT_TRUE(std::ranges::is_sorted(syncs, {}, &mirror::Run::source));
}

}  // namespace
}  // namespace twinlog::mirror
