#include "mirror/record_lane/outbox.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using rdkafka::Fate;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::uint64_t bulk_producer = 1;
constexpr std::uint64_t single_producer = 2;

class OutboxTest : public testing::Test, public LaneListener {
 protected:
  void copied(LinkId /*link*/, mirror::Run run) override {
    reports.push_back(fmt::format("{}+{} at {}", run.source.value, run.count, run.target.value));
  }
  void passed(LinkId /*link*/, SourceOffset next) override {
    reports.push_back(fmt::format("to {}", next.value));
  }
  void stopped(LinkId /*link*/, LinkStop /*stop*/) override { FAIL() << "stopping is the lane's task"; }

  void add(std::initializer_list<std::int64_t> offsets) {
    for (const std::int64_t offset : offsets) outbox.add({.offset = Offset{offset}}, {});
  }
  std::vector<Outbox::Parcel*> take() {
    return outbox.next_is_suspect() ? outbox.take(single_producer, Pace::single, now)
                                    : outbox.take(bulk_producer, Pace::pipelined, now);
  }
  std::optional<LinkStop> settle() { return outbox.settle(*this, now); }
  std::optional<LinkStop> answer(const std::vector<Outbox::Parcel*>& parcels, Fate fate) {
    for (Outbox::Parcel* parcel : parcels) {
      Outbox::delivered(*parcel, {.fate = fate, .offset = Offset{fate == Fate::stored ? target_end++ : -1}});
    }
    return settle();
  }
  // Copies offset 0, after which the pipeline is open.
  void prime() {
    add({0});
    answer(take(), Fate::stored);
    reports.clear();
  }

  Outbox outbox{LinkId{1}, SourceOffset{0}, SourceOffset{}};
  Instant now;
  std::int64_t target_end = 100;
  std::vector<std::string> reports;
};

TEST_F(OutboxTest, SendsOneRecordAloneWheneverTheBrokerMayNotKnowTheProducer) {
  add({0, 1, 2});
  const auto first = take();
  EXPECT_THAT(first, SizeIs(1));
  EXPECT_THAT(take(), IsEmpty());
  answer(first, Fate::stored);
  const auto rest = take();
  EXPECT_THAT(rest, SizeIs(2));
  answer(rest, Fate::stored);

  now += Duration{60'000};
  add({3, 4});
  EXPECT_THAT(take(), SizeIs(1));
}

TEST_F(OutboxTest, EndsARunAtAGapAndPassesTrailingMarkersOnlyAfterTheRecords) {
  prime();
  add({1, 2, 5});
  outbox.skip_to(SourceOffset{8});
  const auto sent = take();
  settle();
  EXPECT_THAT(reports, IsEmpty());
  answer(sent, Fate::stored);
  EXPECT_THAT(reports, ElementsAre("1+2 at 101", "5+1 at 103", "to 8"));
}

TEST_F(OutboxTest, FindsTheRefusedRecordOfABatchBySendingItsRecordsSingly) {
  prime();
  add({1, 2, 3});
  EXPECT_FALSE(answer(take(), Fate::refused));
  EXPECT_FALSE(answer(take(), Fate::stored));
  const auto second = take();
  ASSERT_THAT(second, SizeIs(1));

  const LinkStop stop = answer(second, Fate::refused).value();
  EXPECT_EQ(stop.cause, StopCause::refused);
  EXPECT_EQ(stop.offset, SourceOffset{2});
  EXPECT_TRUE(stop.settled);
  EXPECT_THAT(reports, ElementsAre("1+1 at 101"));
}

TEST_F(OutboxTest, SendsWithdrawnRecordsAgainOnceEveryOutcomeIsKnown) {
  prime();
  add({1, 2});
  const auto sent = take();
  EXPECT_FALSE(answer({sent[1]}, Fate::withdrawn));
  add({3});
  EXPECT_THAT(take(), IsEmpty());
  EXPECT_FALSE(answer({sent[0]}, Fate::stored));
  EXPECT_EQ(take().at(0)->record.offset, Offset{2});
}

TEST_F(OutboxTest, NeverReportsARecordThatOvertookAFailure) {
  prime();
  add({1, 2});
  const auto sent = take();
  answer({sent[0]}, Fate::refused);
  const LinkStop stop = answer({sent[1]}, Fate::stored).value();
  EXPECT_EQ(stop.cause, StopCause::transient);
  EXPECT_FALSE(stop.settled);
  EXPECT_THAT(reports, IsEmpty());
}

TEST_F(OutboxTest, LeavesARecordInDoubtToRecovery) {
  add({0});
  Outbox::delivered(*take().at(0), {.fate = Fate::withdrawn, .in_doubt = true});
  EXPECT_FALSE(settle().value().settled);
}

TEST_F(OutboxTest, HalvesItsWindowWhenOnlyTheBatchWasTooLarge) {
  prime();
  add({1, 2, 3, 4});
  answer(take(), Fate::too_large);
  add({5, 6, 7, 8, 9});
  for (int singly = 0; singly < 5; ++singly) answer(take(), Fate::stored);
  EXPECT_THAT(take(), SizeIs(2));
}

TEST_F(OutboxTest, TrimmedRecordsAreNotPassedOver) {
  add({0, 1, 2});
  outbox.skip_to(SourceOffset{9});
  const auto sent = take();
  outbox.trim(0);
  answer(sent, Fate::stored);
  EXPECT_THAT(reports, ElementsAre("0+1 at 100"));
  EXPECT_EQ(outbox.read_to(), SourceOffset{1});
}

}  // namespace
}  // namespace twinlog::mirror
