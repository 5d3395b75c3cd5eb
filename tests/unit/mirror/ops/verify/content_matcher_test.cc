#include <gmock/gmock.h>

#include "tests/unit/mirror/ops/verify/compared_link.h"

namespace twinlog::mirror {
namespace {

std::string numbers(int first, int end) {
  std::string words;
  for (; first < end; ++first) words += fmt::format("{} ", first);
  return words;
}

ComparedLink taken_over_at(std::int64_t source_end, std::int64_t target_end) {
  ComparedLink link;
  link.add_hole(source_end, target_end);
  return link;
}

TEST(ContentMatcher, RepeatsAndAbortedRecordsAreNoDifference) {
  ComparedLink link = taken_over_at(5, 8);
  link.progress.add({SourceOffset{5}, TargetOffset{8}, 1});
  EXPECT_EQ(link.compare(log_of("a b x! y! c d"), log_of("a b x a b x c d d")), Found{});
  EXPECT_EQ(link.findings.tally.identical, 4);
}

TEST(ContentMatcher, FindsMissingChangedAndForeignRecords) {
  ComparedLink link = taken_over_at(5, 5);
  EXPECT_EQ(link.compare(log_of("a b c d e"), log_of("a c D e z")),
            (Found{"missing 1-1", "missing 3-3", "extra 2-2", "extra 4-4"}));
  EXPECT_EQ(link.compare(log_of("a b c d e"), log_of("A b c d e")), Found{"missing 0-0"});
}

TEST(ContentMatcher, TheLinksOwnRepeatIsNotTakenForTheCleanersWork) {
  ComparedLink link;
  link.rules.compacts = {true, true};
  link.add_hole(2, 2);
  link.progress.add({SourceOffset{2}, TargetOffset{2}, 2});
  const TestLog source = log_of("- - a=2 b=1");
  EXPECT_EQ(link.compare(source, log_of("a=1+ - a=2+ b=1+")), Found{});
  EXPECT_EQ(link.compare(source, log_of("a=1+ b=1+ a=2+ b=1+")), Found{"repeated 3-3"});
  link.progress.add({SourceOffset{4}, TargetOffset{4}, 20});
  EXPECT_EQ(
      link.compare(log_of("- - a=2 b=1 " + numbers(4, 24)), log_of("a=1+ b=1+ a=2+ b=1+ " + numbers(4, 24))),
      Found{"repeated 1-1"});
}

TEST(ContentMatcher, AnUnplacedCopyAfterAHoleMayBeOfAnOriginalInIt) {
  ComparedLink link;
  link.rules.compacts = {true, true};
  link.add_hole(3, 1);
  EXPECT_EQ(link.compare(log_of("a=1 - b=2?"), log_of("a=1+ b=1+")), Found{});
  EXPECT_EQ(link.compare(log_of("a=1 - c=2?"), log_of("a=1+ b=1+")), Found{"not deleted 1-1"});
}

TEST(ContentMatcher, TheLinksOwnRepeatPastItsProgressIsNotTakenForTheCleanersWork) {
  ComparedLink link;
  link.rules.compacts = {true, true};
  EXPECT_EQ(link.compare(log_of("- a=2"), log_of("a=1+ a=2+")), Found{});
  EXPECT_EQ(link.compare(log_of("- a=2"), log_of("a=1+ a=2+ a=2+")), Found{"repeated 2-2"});
  EXPECT_EQ(link.compare(log_of("a=2 a=3"), log_of("a=2+ a=2+ a=3+")), Found{"repeated 1-1"});
}

TEST(ContentMatcher, CountsEqualRecords) {
  ComparedLink link = taken_over_at(4, 3);
  EXPECT_EQ(link.compare(log_of("a a a b"), log_of("a a b")), Found{"missing 2-2"});
}

TEST(ContentMatcher, AnAbortedRecordDoesNotTakeTheCopyOfAnEqualCommittedOne) {
  ComparedLink link = taken_over_at(3, 2);
  EXPECT_EQ(link.compare(log_of("a! a b"), log_of("a b")), Found{});
  EXPECT_EQ(link.findings.tally.identical, 2);
}

TEST(ContentMatcher, OnlyATargetThatStampsTimesMayChangeThem) {
  ComparedLink link = taken_over_at(2, 2);
  TestLog target = log_of("a b", 0, true);
  EXPECT_EQ(link.compare(log_of("a b"), target), Found{});
  records::BatchHeader header = target[1].batch.header();
  header.log_append_time = false;
  target[1].batch.rewrite_header(header);
  EXPECT_EQ(link.compare(log_of("a b"), target), (Found{"missing 1-1", "extra 1-1"}));
}

TEST(ContentMatcher, TheTargetMayHoldMoreHistoryWithRepeatsOfIt) {
  ComparedLink link = taken_over_at(5, 9);
  link.rules.log_start.source = Offset{2};
  EXPECT_EQ(link.compare(log_of("c d e", 2), log_of("old a b c d b c d e")), Found{});
  EXPECT_EQ(link.compare(log_of("c d e", 2), log_of("old a b c d b c z e")), Found{"extra 7-7"});
}

TEST(ContentMatcher, WhatATrimmedTargetLacksAtItsStartIsDropped) {
  ComparedLink link = taken_over_at(5, 5);
  link.rules.log_start.target = Offset{2};
  EXPECT_EQ(link.compare(log_of("a b c d e"), log_of("c - e", 2)), (Found{"missing 3-3", "dropped 0-1"}));
}

TEST(ContentMatcher, EitherSideMayBeCompacted) {
  ComparedLink link = taken_over_at(4, 4);
  link.rules.compacts = {true, true};
  const TestLog whole = log_of("a=1 b=1 a=2 c=1");
  const TestLog cleaned = log_of("- b=1 a=2 c=1");
  EXPECT_EQ(link.compare(whole, cleaned), Found{});
  EXPECT_EQ(link.compare(cleaned, whole), Found{});
  EXPECT_EQ(link.compare(whole, log_of("- b=1 a=9 c=1")), Found{"missing 2-2"});
  EXPECT_EQ(link.compare(log_of("- - - c=1"), whole), Found{"not deleted 1-2"});
}

TEST(ContentMatcher, AnAbortedCopyThatIsItsKeysOnlyRecordDiffersOnlyOnceTheSourceHasCleanedIt) {
  ComparedLink link = taken_over_at(3, 4);
  link.rules.compacts = {true, true};
  EXPECT_EQ(link.compare(log_of("a=1 b=1! c=1"), log_of("a=1 b=1 - c=1")), Found{});
  EXPECT_EQ(link.compare(log_of("a=1 b=1! c=1"), log_of("a=1 b=1 b=1 c=1")), Found{});
  EXPECT_EQ(link.compare(log_of("a=1 - c=1"), log_of("a=1 b=1 - c=1")), Found{"not deleted 1-1"});
  EXPECT_THAT(link.findings.tally.ranges.at(0).note, ::testing::HasSubstr("never committed"));
}

TEST(ContentMatcher, AnotherSourcesRecordsMayLieBetween) {
  ComparedLink link = taken_over_at(3, 5);
  EXPECT_EQ(link.compare(log_of("a b c"), log_of("a? x? b? y? c?")), Found{});
  EXPECT_EQ(link.compare(log_of("a b c"), log_of("a? x? - y? c?")), Found{"missing 1-1"});
}

TEST(ContentMatcher, TheOppositeLinksCopyDoesNotShowWhichOriginalsAreDeleted) {
  ComparedLink link;
  link.rules.log_start.source = Offset{3};
  EXPECT_EQ(link.compare(log_of("- - - x? d"), log_of("x? a+ b+ c+ d+")), Found{});
  EXPECT_EQ(link.compare(log_of("- - - x? d"), log_of("x? a+ b+ c+ d+ z+")), Found{"extra 5-5"});
}

TEST(ContentMatcher, WhatLiesBeforeALateStartIsLeftOut) {
  ComparedLink link = taken_over_at(3, 2);
  link.starts_at_latest = link.rules.may_begin_late = true;
  EXPECT_EQ(link.compare(log_of("a b c"), log_of("a z")), Found{});
  link.progress.position.adopted_entry = Offset{0};
  EXPECT_EQ(link.compare(log_of("a b c"), log_of("b -")), Found{"missing 2-2"});
}

TEST(ContentMatcher, ItIsStillLeftOutIfTheLinkHasOpenedAHoleWhereItBegan) {
  ComparedLink link = taken_over_at(3, 2);
  link.starts_at_latest = link.rules.may_begin_late = true;
  link.rules.compacts = {true, true};
  link.progress.open_hole();
  link.progress.add({SourceOffset{4}, TargetOffset{3}, 1});
  EXPECT_EQ(link.compare(log_of("a b c - e"), log_of("y z - e")), Found{});
}

TEST(ContentMatcher, SyncsDoNotDivideAHoleAndRepeatsMayFollowTheLast) {
  ComparedLink link;
  link.progress.map.append({{SourceOffset{0}, TargetOffset{0}, 0}, true});
  link.progress.map.append({{SourceOffset{1}, TargetOffset{3}, 1}, true});
  link.progress.map.append({{SourceOffset{3}, TargetOffset{5}, 1}, true});
  link.progress.rewind(SourceOffset{4}, TargetOffset{7});
  link.progress.add({SourceOffset{4}, TargetOffset{7}, 1});
  EXPECT_EQ(link.compare(log_of("a b c d e"), log_of("a b c b c d e e")), Found{});
}

TEST(ContentMatcher, RepeatsMayFollowSyncsForAllThatLayBeforeTheTakeover) {
  ComparedLink link;
  link.progress.map.append({{SourceOffset{0}, TargetOffset{0}, 1}, true});
  link.progress.rewind(SourceOffset{1}, TargetOffset{3});
  link.progress.position.copied_from = SourceOffset{1};
  link.progress.position.adopted_entry = Offset{0};
  EXPECT_EQ(link.compare(log_of("a b c"), log_of("a b c")), Found{"uncopied 1"});
  link.progress.add({SourceOffset{1}, TargetOffset{3}, 2});
  EXPECT_EQ(link.compare(log_of("a b c"), log_of("a b c b c")), Found{});
  EXPECT_EQ(link.compare(log_of("a b c"), log_of("a b x b c")), Found{"extra 2-2"});
}

TEST(ContentMatcher, ALongHistoryOnOneSideNeedsNoMemory) {
  ComparedLink link = taken_over_at(1000, 1000);
  link.rules.most_in_memory = 20;
  link.rules.log_start.source = Offset{600};
  EXPECT_EQ(link.compare(log_of(numbers(600, 1000), 600), log_of(numbers(0, 1000))), Found{});
  EXPECT_FALSE(link.is_full);

  link.rules.from = link.rules.log_start = {Offset{0}, Offset{600}};
  EXPECT_EQ(link.compare(log_of(numbers(0, 1000)), log_of(numbers(600, 1000), 600)), Found{"dropped 0-599"});
  EXPECT_FALSE(link.is_full);
}

TEST(ContentMatcher, SamplesTogetherFindWhatDoesNotFitInMemoryAtOnce) {
  ComparedLink link = taken_over_at(1000, 1299);
  link.rules.most_in_memory = 100;
  const TestLog source = log_of(numbers(0, 1000));
  const TestLog target = log_of(numbers(0, 500) + numbers(200, 700) + numbers(701, 1000));
  link.compare(source, target);
  EXPECT_TRUE(link.is_full);

  Tally sum;
  for (std::size_t index = 0; index < 16; ++index) {
    link.compare(source, target, {16, index});
    ASSERT_FALSE(link.is_full);
    sum.add(link.findings.tally);
  }
  EXPECT_EQ(sum.identical, 999);
  ASSERT_EQ(sum.different, 1);
  EXPECT_EQ(sum.ranges[0].first, Offset{700});
}

TEST(ContentMatcher, PastTheProgressItTellsCopiesFromLagAndFromForeignWrites) {
  ComparedLink link{{{0, 0, 1}}};
  EXPECT_EQ(link.compare(log_of("a b x? c"), log_of("a b y? c")), Found{});
  EXPECT_EQ(link.compare(log_of("a b c d"), log_of("a b z")), (Found{"extra 2-2", "uncopied 2"}));
  EXPECT_EQ(link.compare(log_of("a x!"), log_of("a a")), Found{"extra 1-1"});
}

TEST(ContentMatcher, EqualRecordsOfAnotherWriterOrPastTheGoalLeaveNoCopyOver) {
  ComparedLink link{{{0, 0, 1}}};
  for (const std::int64_t goal : {1, 2, 3, 4}) {
    link.goal = SourceOffset{goal};
    EXPECT_EQ(link.compare(log_of("a b c d"), log_of("a b? b c? c d")), Found{}) << goal;
    EXPECT_EQ(link.compare(log_of("a x! y! z! b"), log_of("a b? b")), Found{}) << goal;
    EXPECT_EQ(link.compare(log_of("a b b b"), log_of("a b b b")), Found{}) << goal;
    EXPECT_EQ(link.compare(log_of("a b"), log_of("a b? b b")), Found{"extra 3-3"}) << goal;
  }
}

TEST(ContentMatcher, ATailWhoseOriginalsAreDeletedIsUncheckedUnlessTheLinkWroteIt) {
  ComparedLink link{{{0, 0, 1}}};
  link.rules.log_start.source = Offset{3};
  EXPECT_EQ(link.compare(log_of("d", 3), log_of("a b+ c d")), Found{});
  EXPECT_EQ(link.findings.tally.unchecked, 1);
}

}  // namespace
}  // namespace twinlog::mirror
