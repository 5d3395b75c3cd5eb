#include <gmock/gmock.h>

#include "tests/unit/mirror/ops/verify/compared_link.h"
#include "tests/unit/support/batches.h"

namespace twinlog::mirror {
namespace {

using testing::range;

ReadBatch original_at(const std::vector<std::int64_t>& offsets) { return {testing::batch_at(offsets)}; }

// Holds the source's records of these offsets, from `base` on.
ReadBatch copy_at(std::int64_t base, const std::vector<std::int64_t>& offsets) {
  records::BatchBuilder builder{{.base_offset = Offset{base}}};
  const records::Batch original = testing::batch_at(offsets);
  records::RecordReader reader{original};
  while (const records::Record* record = reader.next()) builder.add(*record);
  return {builder.finish()};
}

TEST(Comparer, MatchesWholeBatchesUnopenedAndOthersByRecord) {
  ComparedLink link{{{0, 0, 4}, {5, 4, 6}}};
  EXPECT_EQ(
      link.compare({original_at(range(0, 4)), original_at(range(5, 9)), original_at(range(9, 11)),
                    original_at(range(11, 20))},
                   {copy_at(0, range(0, 4)), copy_at(4, {5, 6}), copy_at(6, {7, 8}), copy_at(8, {9, 10})}),
      Found{"uncopied 11"});
  EXPECT_EQ(link.findings.tally.identical, 10);
  EXPECT_EQ(link.findings.tally.unopened, 6);
}

TEST(Comparer, NamesEachKindOfDifference) {
  ComparedLink link{{{0, 0, 3}, {5, 5, 5}}};
  EXPECT_EQ(link.compare({original_at(range(0, 10))},
                         {copy_at(0, {0, 1, 2, 70, 71}), copy_at(5, {5, 60}), copy_at(7, {7})}),
            (Found{"missing 3-4", "extra 3-4", "changed 6-6", "missing 8-9"}));
  EXPECT_EQ(link.findings.tally.different, 7);
}

TEST(Comparer, DamageIsReportedOnceAndNotAlsoAsMissing) {
  ComparedLink link{{{0, 0, 6}}};
  const ReadBatch damaged = copy_at(2, {2, 3});
  damaged.batch.bytes().data()[damaged.batch.bytes().size() - 2] ^= 1;
  EXPECT_EQ(link.compare({original_at(range(0, 6))}, {copy_at(0, {0, 1}), damaged, copy_at(4, {4, 5})}),
            Found{"damaged 2-3"});
}

TEST(Comparer, WhatTheTargetDeletedIsDroppedUnlessThatWasChosenOrTheSourceHasExpiredIt) {
  ComparedLink link{{{0, 0, 6}}};
  link.rules.log_start.target = Offset{2};
  const TestLog source{original_at(range(0, 6))};
  const TestLog target{copy_at(3, {3, 4, 5})};
  EXPECT_EQ(link.compare(source, target), (Found{"missing 2-2", "dropped 0-1"}));
  link.rules.expired = Timestamp{Duration{1001}};
  EXPECT_EQ(link.compare(source, target), (Found{"missing 2-2", "dropped 1-1"}));
  link.rules.target_keeps_less = true;
  EXPECT_EQ(link.compare(source, target), Found{"missing 2-2"});
  EXPECT_EQ(link.findings.tally.accounted, 2);
}

TEST(Comparer, ABatchDoesNotBringBackTheRecordsBeforeTheLogsStart) {
  ComparedLink link{{{0, 0, 6}}};
  link.rules.log_start.target = Offset{2};
  EXPECT_EQ(link.compare({original_at(range(0, 6))}, {copy_at(0, range(0, 6))}), Found{"dropped 0-1"});
}

TEST(Comparer, RecordsBeforeTheMapWereDroppedOrNeverCopiedOrLeftOut) {
  ComparedLink link{{{2, 5, 2}}};
  EXPECT_EQ(link.compare(log_of("a b c d"), log_of("x y c d", 3)), Found{"missing 0-1"});
  link.rules.log_start.target = Offset{5};
  EXPECT_EQ(link.compare(log_of("a b c d"), log_of("c d", 5)), Found{"dropped 0-1"});
  link.rules.may_begin_late = true;
  EXPECT_EQ(link.compare(log_of("a b c d"), log_of("c d", 5)), Found{});
}

TEST(Comparer, AWriteBetweenTheLinksStartAndItsFirstCopyIsNoHistory) {
  ComparedLink link{{{0, 3, 1}}};
  link.progress.position.producers = {{ProducerId{7}, TargetOffset{1}}};
  EXPECT_EQ(link.compare(log_of("a"), log_of("x y+ z a")), Found{"extra 2-2"});
}

TEST(Comparer, CompactionExplainsOnlyARecordWhoseKeyComesAgain) {
  ComparedLink link{{{0, 0, 3}}};
  link.rules.compacts.target = true;
  EXPECT_EQ(link.compare(log_of("k=1 k=2 k=3"), log_of("- - k=3")), Found{});
  EXPECT_EQ(link.compare(log_of("k=1 k=2 k=3"), log_of("- k=2 -")), Found{"missing 2-2"});
  EXPECT_EQ(link.compare(log_of("k=1 k=2 k=3"), log_of("- k=2 - k=4?")), Found{});
  EXPECT_EQ(link.compare(log_of("k=1 k= j=3"), log_of("- - j=3")), Found{});
}

TEST(Comparer, ARecordThatTheLinkPassedIsExplainedIfAnotherReplicaCouldHaveCleanedIt) {
  ComparedLink link{{{0, 0, 1}, {2, 1, 1}}};
  EXPECT_EQ(link.compare(log_of("j=1 k=1 k=2"), log_of("j=1 k=2")), Found{"missing 1-1"});
  link.rules.compacts.source = true;
  EXPECT_EQ(link.compare(log_of("j=1 k=1 k=2"), log_of("j=1 k=2")), Found{});
  EXPECT_EQ(link.compare(log_of("j=1 k=1 i=2"), log_of("j=1 i=2")), Found{"missing 1-1"});
  EXPECT_EQ(link.compare(log_of("j=1 j= i=2"), log_of("j=1 i=2")), Found{"missing 1-1"});
}

TEST(Comparer, AnotherSourceOfASharedPartitionMayHaveDeletedAKey) {
  ComparedLink link{{{0, 0, 2}}};
  link.rules.compacts.target = true;
  EXPECT_EQ(link.compare(log_of("k=1 j=1"), log_of("- j=1")), Found{"missing 0-0"});
  link.rules.has_siblings = true;
  EXPECT_EQ(link.compare(log_of("k=1 j=1"), log_of("- j=1")), Found{});
}

TEST(Comparer, NamesTheKeysThatTheSourceHasDeletedAndTheCopyHasNot) {
  ComparedLink link{{{0, 0, 4}, {6, 4, 1}}};
  link.rules.compacts = {true, true};
  const TestLog source = log_of("- - - d=1 - - b=2");
  const TestLog target = log_of("a\n\xff=1 b=1 c= d=1 b=2");
  EXPECT_EQ(link.compare(source, target), Found{"not deleted 0-0"});
  ASSERT_EQ(link.findings.tally.keys.size(), 1);
  EXPECT_EQ(link.findings.tally.keys[0].text, R"(a\x0a\xff)");

  link.is_cleaned_meanwhile = true;
  EXPECT_EQ(link.compare(source, target), Found{});
  link.is_cleaned_meanwhile = false;
  link.rules.drops_tombstones = true;
  EXPECT_EQ(link.compare(source, target), Found{});
}

TEST(Comparer, ATombstoneThatIsNotCopiedYetIsLagAndNoUndeletedKey) {
  ComparedLink link{{{0, 0, 1}}};
  link.rules.compacts = {true, true};
  EXPECT_EQ(link.compare(log_of("- a="), log_of("a=1")), Found{"uncopied 1"});
}

TEST(Comparer, AFilterThatLooksAtHeadersMayDropTombstones) {
  const std::vector<Transform> by_header{{DropRecord{}, HasHeaderKey{"private"}}};
  EXPECT_TRUE(drops_tombstones(RecordEditor{by_header, "t"}, by_header));
  const std::vector<Transform> all_but_tombstones{{DropRecord{}, RecordIsTombstone{}, true}};
  EXPECT_FALSE(drops_tombstones(RecordEditor{all_but_tombstones, "t"}, all_but_tombstones));
}

TEST(Comparer, EchoesAndOtherWritersAreAccountedForAndNothingElse) {
  ComparedLink link{{{0, 0, 1}, {3, 3, 1}}};
  EXPECT_EQ(link.compare(log_of("a x? b c"), log_of("a x? y c")), (Found{"missing 2-2", "extra 2-2"}));
  EXPECT_EQ(link.findings.tally.accounted, 2);
}

TEST(Comparer, ATurnExplainsTheSourcesRecordsInsideItAlone) {
  ComparedLink link{{{0, 0, 2}, {5, 2, 1}, {7, 3, 1}}};
  link.progress.position.failover_ranges = {
      {SourceOffset{2}, SourceOffset{6}, TargetOffset{2}, TargetOffset{3}}};
  EXPECT_EQ(link.compare({original_at(range(0, 8))}, {copy_at(0, {0, 1, 5, 7})}), Found{"missing 6-6"});
}

TEST(Comparer, CountsAllDifferencesButListsOnlyTheFirst) {
  ComparedLink link{{{0, 0, 600}}};
  TestLog target;
  for (std::int64_t offset = 0; offset < 600; offset += 2) target.push_back(copy_at(offset, {offset}));
  EXPECT_EQ(link.compare({original_at(range(0, 600))}, target).size(), Tally::most_ranges);
  EXPECT_EQ(link.findings.tally.different, 300);
}

}  // namespace
}  // namespace twinlog::mirror
