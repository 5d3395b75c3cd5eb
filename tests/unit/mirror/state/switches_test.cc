#include <gmock/gmock.h>

#include "mirror/state/journal.h"
#include "mirror/state/phase.h"

namespace twinlog::mirror {
namespace {

class Switched : public ::testing::Test {
 protected:
  void land(const client::Message& message) {
    state.apply({.offset = Offset{next++}, .key = message.key, .value = message.value});
  }
  void land(const Messages& messages) {
    for (const client::Message& message : messages) land(message);
  }
  static Step step(std::int64_t number, std::int64_t holder, Operation operation = Operation::failover) {
    return {.number = StepNumber{number},
            .write = Incarnation{holder},
            .holder = Incarnation{holder},
            .event = {.operation = operation, .topics = {"t"}}};
  }
  [[nodiscard]] Phase phase(const std::string& topic = "t") const { return phase_of(policy, state, topic); }

  std::int64_t next = 0;
  State state;
  TopicPolicy policy{{}, &state.commands().overrides};
};

TEST_F(Switched, TheFirstStepOfTheHighestNumberCounts) {
  land(state_record::step(step(2, 7)));
  land(state_record::step(step(2, 8)));
  land(state_record::step(step(1, 9)));
  EXPECT_EQ(state.switches().step().holder, Incarnation{7});
}

TEST_F(Switched, ATopicGoesThroughItsPhases) {
  land(state_record::step(step(1, 7)));
  EXPECT_EQ(phase(), Phase::draining);
  EXPECT_EQ(phase("other"), Phase::mirroring);
  Promotion promotion{.stage = Promotion::Stage::done, .era = EraNumber{1}};
  land(state_record::topic_promotion("t", promotion));
  land(state_record::reversed(true));
  EXPECT_EQ(phase(), Phase::promoted);
  promotion.is_reversed = true;
  land(state_record::topic_promotion("t", promotion));
  EXPECT_EQ(phase(), Phase::reversed);
  land(state_record::step(step(2, 7, Operation::failback)));
  EXPECT_EQ(phase(), Phase::draining_back);
  promotion.is_retired = true;
  land(state_record::topic_promotion("t", promotion));
  EXPECT_FALSE(acts_on(Operation::failback, phase()));
}

TEST_F(Switched, ProgressThatIsStoredAfterAPromotionsSeedCountsForNothing) {
  Journal worker{state};
  worker.open(slot_of({"t", 0}), Generation{1});
  LinkProgress& progress = worker.edit_progress({"t", 0});
  progress.add({SourceOffset{0}, TargetOffset{0}, 10});
  land(state_record::seed({"t", 0}, progress));
  progress.add({SourceOffset{10}, TargetOffset{1000}, 1});
  land(worker.take_link_progress());
  EXPECT_EQ(state.progress({"t", 0})->position.target, TargetOffset{10});
}

TEST_F(Switched, OnlyAnEraRaisesTheFormat) {
  EXPECT_EQ(state_record::step(step(1, 7)).key.substr(0, 2), std::string("\0\1", 2));
  EXPECT_EQ(state_record::era(state.switches(), "t", EraNumber{1}, {}).front().key.substr(0, 2),
            std::string("\0\2", 2));
}

TEST(StepPieces, HoldAnyNumberOfRecordsAndTombstones) {
  Messages messages{{"gone"}};
  for (int index = 0; index < 100; ++index)
    messages.push_back({std::to_string(index), std::string(50'000, 'v')});
  Messages unpacked;
  for (const Bytes& piece : pack_messages(messages)) {
    EXPECT_LT(piece.size(), 200'000U);
    add_messages(unpacked, unpack_messages(piece));
  }
  ASSERT_EQ(unpacked.size(), messages.size());
  EXPECT_EQ(unpacked.front().value, std::nullopt);
  EXPECT_EQ(unpacked.back().value, messages.back().value);
}

TEST(Rescued, RecordsAreUnreadWhileAGroupWouldMissOne) {
  Rescue rescue{.records = 5, .first = Offset{10}, .last = Offset{14}, .counted_end = Offset{15}};
  EXPECT_TRUE(rescue.is_unread());
  rescue.note_reading("done", Offset{15});
  EXPECT_FALSE(rescue.is_unread());
  rescue.note_reading("behind", Offset{4});
  rescue.note_placement("behind", Offset{8});
  EXPECT_FALSE(rescue.is_unread());
  rescue.note_placement("behind", Offset{15});
  EXPECT_THAT(rescue.groups_that_miss(), ::testing::ElementsAre("behind"));
  EXPECT_THAT(rescue.groups_that_read(), ::testing::ElementsAre("done"));
  rescue.end(Rescue::Ending::dismissed);
  EXPECT_FALSE(rescue.is_unread());
}

}  // namespace
}  // namespace twinlog::mirror
