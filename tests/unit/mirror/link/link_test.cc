#include "mirror/link/link.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using namespace std::chrono_literals;
using Reaction = Link::Reaction;

class LinkLife : public testing::Test {
 protected:
  LinkLife() {
    EXPECT_TRUE(link.set_topic(std::make_shared<MirroredTopic>(topic)));
    EXPECT_TRUE(link.set_generation(Generation{1}, false));
  }

  LinkStart start() {
    LinkStart start = link.begin_start();
    start.assignment.emplace();
    EXPECT_TRUE(link.end_start(start));
    LinkStart asked = start;
    link.enter_pipeline(start, now);
    return asked;
  }

  // Returns whether the link is stalled after it.
  bool fail(const LinkStop& stop) {
    start();
    link.leave_pipeline();
    EXPECT_EQ(link.react(stop, facts, now), Reaction::wait);
    const bool is_stalled = link.wait_after(stop, now);
    now = link.due().value();
    return is_stalled;
  }

  MirroredTopic topic{"t", "A.t", 1};
  Link link{LinkId{0}, {"t", 0}};
  Link::StopFacts facts{{ProducerId{1}, ProducerEpoch{0}, Sequence{0}}};
  Instant now{1h};
};

TEST_F(LinkLife, StartsOnlyWhileItIsWantedItsSlotIsOursAndNoOrderHoldsIt) {
  EXPECT_TRUE(link.due());
  EXPECT_TRUE(link.set_on_hold(true));
  EXPECT_FALSE(link.due());
  EXPECT_TRUE(link.set_on_hold(false) && link.set_generation({}, false));
  EXPECT_FALSE(link.due());
  EXPECT_TRUE(link.set_generation(Generation{2}, false) && link.set_topic(nullptr));
  EXPECT_FALSE(link.due());
  EXPECT_THROW(link.begin_start(), std::logic_error);
}

TEST_F(LinkLife, NewPartitionsOfItsTopicDoNotRestartIt) {
  topic.partitions = 2;
  EXPECT_FALSE(link.set_topic(std::make_shared<MirroredTopic>(topic)));
  topic.target_id = Uuid{{1}};
  EXPECT_TRUE(link.set_topic(std::make_shared<MirroredTopic>(topic)));
}

TEST_F(LinkLife, AStartThatIsInterruptedCountsForNothing) {
  const LinkStart start = link.begin_start();
  link.restart();
  EXPECT_TRUE(*start.outdated);
  EXPECT_FALSE(link.end_start(start));
  EXPECT_EQ(link.due(), Instant{});
}

TEST_F(LinkLife, ARetriableFaultIsAStallOnlyOnceItHasLastedAndUntilARecordIsCopied) {
  const Instant began = now;
  while (!fail({StopCause::transient, "no leader"})) EXPECT_EQ(link.state(), LinkState::starting);
  EXPECT_THAT(now - began, testing::AllOf(testing::Ge(30s), testing::Le(32s)));
  EXPECT_EQ(link.stall().value().reason, "no leader");
  start();
  EXPECT_TRUE(link.note_copied({SourceOffset{0}, TargetOffset{0}, 1}));
  EXPECT_EQ(link.state(), LinkState::copying);
}

TEST_F(LinkLife, ASequenceThatStaysRefusedIsGivenUp) {
  const Instant began = now;
  while (now - began < 7s) fail({StopCause::out_of_order});
  EXPECT_EQ(start().stuck_at, facts.producer);
}

TEST_F(LinkLife, NoRecordIsSkippedWhileTheTargetHasLostOthers) {
  facts.skips_refused_records = true;
  const LinkStop refused{StopCause::refused, "too large", SourceOffset{5}};
  start();
  link.note_target_lost(TargetOffset{3});
  link.leave_pipeline();
  EXPECT_EQ(link.react(refused, facts, now), Reaction::wait);
  EXPECT_EQ(start().target_lost_from, TargetOffset{3});
  link.leave_pipeline();
  EXPECT_EQ(link.react(refused, facts, now), Reaction::skip_record);
  EXPECT_TRUE(start().needs_new_epoch);
}

}  // namespace
}  // namespace twinlog::mirror
