#include <gmock/gmock.h>

#include "mirror/link/echo_rules.h"
#include "mirror/link/writer_rules.h"

namespace twinlog::mirror {
namespace {

records::BatchHeader batch_at(std::int64_t offset, std::int64_t producer, std::int32_t count = 5) {
  return {.base_offset = Offset{offset},
          .last_offset_delta = count - 1,
          .producer = {ProducerId{producer}},
          .record_count = count};
}

// From topic t on one cluster to t on another, under one producer id from target offset `first` on.
LinkProgress link_between(std::string source, std::string target, std::int64_t producer,
                          std::int64_t first = 0) {
  LinkProgress progress{{.source_cluster = std::move(source),
                         .target_topic = "t",
                         .source = SourceOffset{0},
                         .target = TargetOffset{first},
                         .resolved = false,
                         .target_cluster = std::move(target),
                         .checked = TargetOffset{first}}};
  progress.note_producer(ProducerId{producer});
  return progress;
}

OtherLink other(LinkProgress progress) {
  return {progress.position.source_cluster, {"t", 0}, std::move(progress)};
}

TEST(Authorship, AnIdCountsFromWhereItWasFirstUsedAndForEver) {
  LinkProgress link = link_between("a", "b", 7, 100);
  link.add({SourceOffset{0}, TargetOffset{100}, 5});
  link.note_producer(ProducerId{8});
  EXPECT_EQ(link.wrote(batch_at(95, 7)), Authorship::no);
  EXPECT_EQ(link.wrote(batch_at(900, 7)), Authorship::yes);
  EXPECT_EQ(link.wrote(batch_at(900, 9)), Authorship::no);
  EXPECT_EQ(link.wrote(batch_at(900, -1)), Authorship::no);
}

TEST(Authorship, AnotherProducersBatchIsNoCopyWhereverTheMapHasOne) {
  LinkProgress link = link_between("a", "b", 7);
  link.add({SourceOffset{0}, TargetOffset{5}, 5});
  EXPECT_EQ(link.wrote(batch_at(6, 7)), Authorship::yes);
  EXPECT_EQ(link.wrote(batch_at(6, 9)), Authorship::no);
  EXPECT_EQ(link.wrote(batch_at(6, -1)), Authorship::no);
}

TEST(Authorship, ThatHoldsAfterTheLinkHasComeBackToAnEarlierId) {
  LinkProgress link = link_between("a", "b", 7);
  link.add({SourceOffset{0}, TargetOffset{0}, 10});
  link.note_producer(ProducerId{8});
  link.add({SourceOffset{10}, TargetOffset{10}, 10});
  link.note_producer(ProducerId{7});
  EXPECT_EQ(link.wrote(batch_at(5, 7)), Authorship::yes);
  EXPECT_EQ(link.wrote(batch_at(5, 9)), Authorship::no);
}

TEST(Authorship, ThatHoldsForCopiesMadeBeforeTheFirstOnesAfterTheTargetLostItsTail) {
  LinkProgress link = link_between("a", "b", 7, 40);
  link.add({SourceOffset{0}, TargetOffset{40}, 5});
  link.rewind(SourceOffset{0}, TargetOffset{10});
  link.add({SourceOffset{0}, TargetOffset{10}, 5});
  EXPECT_EQ(link.wrote(batch_at(10, 7)), Authorship::yes);
  EXPECT_EQ(link.wrote(batch_at(10, 9)), Authorship::no);
}

TEST(Authorship, WithoutAnIdOnlyTheMapCanTell) {
  LinkProgress link = link_between("a", "b", -1);
  link.add({SourceOffset{0}, TargetOffset{5}, 5});
  EXPECT_EQ(link.wrote(batch_at(0, -1)), Authorship::no);
  EXPECT_EQ(link.wrote(batch_at(5, -1)), Authorship::yes);
  EXPECT_EQ(link.wrote(batch_at(10, -1)), Authorship::not_known_yet);
  EXPECT_EQ(link.wrote(batch_at(10, 3)), Authorship::no);
}

TEST(EchoRules, TheOppositeLinksCopiesAreLeftOutAndMirrorMakersStall) {
  LinkProgress opposite = link_between("b", "a", 7, 50);
  opposite.position.adopted_entry = Offset{1};
  opposite.map.append({{SourceOffset{0}, TargetOffset{0}, 0}, true});
  const SharedPartition shared{.opposite = other(opposite)};
  const LinkPosition own = link_between("a", "b", 1).position;
  std::vector<ClusterTopic> upstream;
  EXPECT_TRUE(screen_batch(batch_at(60, 3), shared, own, upstream).copies);
  const Screening echo = screen_batch(batch_at(60, 7), shared, own, upstream);
  EXPECT_FALSE(echo.copies || echo.stop);
  EXPECT_EQ(screen_batch(batch_at(20, -1), shared, own, upstream).stop.value().cause, StopCause::blocked);
}

TEST(EchoRules, ALinkStoresWhoseRecordsItPassesOnSoThatTheLastOfARingStalls) {
  LinkProgress second = link_between("b", "c", 2);
  const SharedPartition on_b{.feeders = {other(link_between("a", "b", 1))}};
  std::vector<ClusterTopic> upstream;
  EXPECT_EQ(screen_batch(batch_at(0, 1), on_b, second.position, upstream).stop.value().cause,
            StopCause::requested);
  second.position.upstream = upstream;
  EXPECT_TRUE(screen_batch(batch_at(0, 1), on_b, second.position, upstream).copies);

  const SharedPartition on_c{.feeders = {other(second)}};
  const LinkPosition third = link_between("c", "a", 3).position;
  EXPECT_TRUE(screen_batch(batch_at(0, 9), on_c, third, upstream).copies);
  EXPECT_THAT(screen_batch(batch_at(5, 2), on_c, third, upstream).stop.value().reason,
              ::testing::HasSubstr("ring"));
}

TEST(WriterRules, CountsOnlyWhatNoLinkWroteAndWaitsForItsOwnAcknowledgement) {
  LinkProgress own = link_between("a", "b", 1);
  const SharedPartition shared{.siblings = {other(link_between("c", "b", 2))}};
  check_batches(own, shared,
                {{batch_at(0, 2), true},
                 {batch_at(5, 9), false},
                 {batch_at(10, 9), true},
                 {batch_at(15, 1), true},
                 {batch_at(20, 9), true}},
                TargetOffset{25});
  EXPECT_EQ(own.position.foreign, (ForeignWrites{5, TargetOffset{10}, TargetOffset{14}, ProducerId{9}}));
  EXPECT_EQ(own.position.checked, TargetOffset{15});
}

TEST(WriterRules, MapsExplainOffsetsWithoutAFetch) {
  LinkProgress own = link_between("a", "b", 1);
  LinkProgress sibling = link_between("c", "b", 2);
  sibling.add({SourceOffset{0}, TargetOffset{0}, 5});
  own.add({SourceOffset{0}, TargetOffset{5}, 5});
  own.add({SourceOffset{5}, TargetOffset{11}, 5});
  pass_mapped_offsets(own, {.siblings = {other(sibling)}}, own.position.target);
  EXPECT_EQ(own.position.checked, TargetOffset{10});
  EXPECT_EQ(own.position.others_end, TargetOffset{5});
}

}  // namespace
}  // namespace twinlog::mirror
