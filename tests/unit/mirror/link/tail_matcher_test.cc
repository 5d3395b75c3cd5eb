#include "mirror/link/tail_matcher.h"

#include <gtest/gtest.h>

#include "tests/unit/support/batches.h"

namespace twinlog::mirror {
namespace {

using testing::batch_at;
using Values = std::vector<std::int64_t>;

class Tail : public ::testing::Test {
 protected:
  static constexpr ProducerId ours{7};

  Tail() {
    progress.position.source = SourceOffset{10};
    progress.position.target = TargetOffset{0};
    progress.position.producer = {ours, ProducerEpoch{1}, Sequence{0}};
  }
  // Appends copies of these source records to the target.
  void land(const Values& records, std::int32_t sequence, ProducerId id = ours, std::int16_t epoch = 1) {
    records::BatchBuilder builder{
        {.base_offset = end, .producer = {id, ProducerEpoch{epoch}, Sequence{sequence}}}};
    records::RecordReader reader{batch_at(records)};
    while (const records::Record* record = reader.next()) builder.add(*record);
    target.push_back(builder.finish());
    end = target.back().header().end_offset();
  }
  TailMatcher match(const std::vector<Values>& source) {
    TailMatcher matcher{progress, start};
    matcher.add_cleaned(cleaned);
    for (const records::Batch& batch : target) matcher.add_target(batch);
    for (const Values& offsets : source) {
      PendingBatchBuilder builder{records::Codec::none};
      records::RecordReader reader{batch_at(offsets)};
      while (const records::Record* record = reader.next())
        builder.add(*record, SourceOffset{record->offset.value});
      matcher.add_source(std::move(builder).finish());
    }
    matcher.match();
    return matcher;
  }

  LinkProgress progress;
  std::vector<records::Batch> target;
  TargetOffset start{0};
  Offset end{0};
  std::int64_t cleaned = 0;
};

TEST_F(Tail, CountsWhatLandedWhateverItsBoundariesAndOtherWriters) {
  land({10, 11}, 0);
  land({12}, 0, ProducerId{8});
  land({12}, 2);
  land({15, 16}, 3);
  EXPECT_TRUE(match({{10, 11}, {12, 15}, {16, 17}}).sequence_holds());
  EXPECT_EQ(progress.position.source, SourceOffset{17});
  EXPECT_EQ(progress.position.producer.sequence, Sequence{5});
  EXPECT_EQ(progress.translate(SourceOffset{12}).offset, TargetOffset{3});
  EXPECT_EQ(progress.translate(SourceOffset{13}).offset, TargetOffset{4});
}

TEST_F(Tail, ABatchThatLandedBehindAHoleProvesNothing) {
  land({10}, 0);
  land({13, 14}, 3);
  const TailMatcher matcher = match({{10}, {11, 12}, {13, 14}});
  EXPECT_FALSE(matcher.sequence_holds());
  EXPECT_EQ(matcher.unmatched(), 2);
  EXPECT_EQ(progress.position.source, SourceOffset{11});
}

TEST_F(Tail, TheSequenceCountsCopiesThatTheTargetHasDeleted) {
  progress.position.selection = Selection::committed;
  start = TargetOffset{3};
  end = Offset{3};
  land({15, 16}, 3);
  EXPECT_EQ(match({{10, 11}, {12, 15}, {16, 17}}).unmatched(), 0);
  EXPECT_EQ(progress.position.source, SourceOffset{17});
  EXPECT_EQ(progress.translate(SourceOffset{11}).offset, TargetOffset{3});
}

TEST_F(Tail, DeletedOffsetsDoNotHideAHole) {
  progress.position.selection = Selection::committed;
  start = TargetOffset{2};
  end = Offset{2};
  land({15, 16}, 3);
  EXPECT_EQ(match({{10, 11}, {12, 15}, {16, 17}}).unmatched(), 2);
  EXPECT_EQ(progress.position.source, SourceOffset{10});
}

TEST_F(Tail, RecordsThatTheSourceHasCompactedAwayAreNotCountedAgainstOthers) {
  land({10, 11, 12}, 0);
  EXPECT_FALSE(match({{10, 12, 13, 14}}).sequence_holds());
  EXPECT_EQ(progress.position.source, SourceOffset{13});
}

TEST_F(Tail, ALaterMatchAndItsSequenceProveCopiesThatTheTargetHasCleaned) {
  cleaned = 2;
  end = Offset{2};
  land({12}, 2);
  const TailReport report = match({{10, 11}, {12, 13}}).report();
  EXPECT_EQ(report.unmatched, 0);
  EXPECT_EQ(report.landed_since, 0);
  EXPECT_EQ(progress.position.source, SourceOffset{13});
  EXPECT_EQ(progress.translate(SourceOffset{11}), (Translation{TargetOffset{0}, false}));
}

TEST_F(Tail, SequencesAloneProveNoCopy) {
  cleaned = 2;
  end = Offset{2};
  land({99}, 2);
  EXPECT_EQ(match({{10, 11}, {12, 13}}).report().landed_since, 3);
  EXPECT_EQ(progress.position.source, SourceOffset{10});
}

TEST_F(Tail, AnotherWritersRecordsAreNotTakenForCleanedCopies) {
  land({98, 99}, 0, ProducerId{8});
  land({12}, 2);
  EXPECT_EQ(match({{10, 11}, {12, 13}}).unmatched(), 1);
  EXPECT_EQ(progress.position.source, SourceOffset{10});
}

TEST_F(Tail, AHigherEpochIsNeverReused) {
  land({10}, 0, ours, 4);
  const TailMatcher matcher = match({{10}});
  EXPECT_FALSE(matcher.sequence_holds());
  EXPECT_EQ(matcher.highest_epoch(), ProducerEpoch{4});
  EXPECT_EQ(progress.position.source, SourceOffset{11});
}

TEST_F(Tail, WithoutAnIdOfOursContentsAloneDecide) {
  progress.position.producer = {};
  land({10, 99, 11}, 0, ProducerId{8});
  EXPECT_EQ(match({{10, 11, 12}}).unmatched(), 1);
  EXPECT_EQ(progress.position.source, SourceOffset{12});
  EXPECT_EQ(progress.position.target, TargetOffset{3});
}

TEST(TailMatcher, AGroupDoesNotPassCopiesOfWhatTheSourceHasSinceCompactedAway) {
  LinkProgress progress{{.source = SourceOffset{0}, .target = TargetOffset{0}}};
  TailMatcher matcher{progress};
  matcher.add_target(testing::batch_at({0, 1, 2, 3}));
  for (const std::int64_t offset : {0, 3})
    matcher.add_source({testing::batch_at({offset}), {{SourceOffset{offset}, 1}}});
  matcher.match();
  EXPECT_EQ(progress.translate(SourceOffset{2}), (Translation{TargetOffset{1}, false}));
  EXPECT_EQ(progress.translate(SourceOffset{3}), Translation{TargetOffset{3}});
  EXPECT_EQ(matcher.unmatched(), 0);
  EXPECT_FALSE(matcher.sequence_holds());
}

}  // namespace
}  // namespace twinlog::mirror
