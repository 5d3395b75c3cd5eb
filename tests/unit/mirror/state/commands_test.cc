#include "mirror/state/commands.h"

#include <gmock/gmock.h>

#include "mirror/model/topic_policy.h"

namespace twinlog::mirror {
namespace {

using Stage = Promotion::Stage;

class Ordered : public ::testing::Test {
 protected:
  void give(const client::Message& message) {
    const records::Record record{.offset = Offset{next++}, .key = message.key, .value = message.value};
    orders.apply(*stored::decode_key(record), record, WriteVersion::of(record));
  }

  std::int64_t next = 0;
  Commands orders;
  TopicPolicy policy{{.naming = {.source = "B", .target = "A"}, .filter = {{"kept.*"}, {}}},
                     &orders.overrides};
};

TEST_F(Ordered, TheNewestPauseThatMatchesCounts) {
  give(state_record::pause({".*"}, true));
  give(state_record::pause({"kept-1", "x{1,2}"}, false));
  EXPECT_FALSE(policy.is_paused("kept-1") || policy.is_paused("xx"));
  EXPECT_TRUE(policy.is_paused("kept-2"));
  give(state_record::pause({".*"}, true));
  EXPECT_TRUE(policy.is_paused("kept-1"));
}

TEST_F(Ordered, AFinishedPromotionOutlastsAnAttemptThatIsGivenUp) {
  give(state_record::topic_promotion("kept-1", Promotion{Stage::done}));
  give(state_record::promotion({".*"}, {Stage::stopping}));
  EXPECT_EQ(policy.judge("kept-2"), TopicVerdict::promoted);
  EXPECT_EQ(policy.judge("heartbeats"), TopicVerdict::copied);
  give(state_record::promotion({".*"}, {}));
  EXPECT_EQ(policy.judge("kept-1"), TopicVerdict::promoted);
  EXPECT_EQ(policy.judge("kept-2"), TopicVerdict::copied);
}

TEST_F(Ordered, RoutesAndAReversalBeatTheFile) {
  give(state_record::route("A.t", Route{Route::Kind::to, "t"}));
  give(state_record::route("kept-rescued", Route{Route::Kind::nowhere}));
  give(state_record::route("t-bystander", Route{Route::Kind::by_file}));
  give(state_record::reversal({{"t.*"}, {"t-excluded"}}, {{".*"}, {}}));
  EXPECT_EQ(policy.target_topic("A.t"), "t");
  for (const std::string topic : {"A.t", "t-new", "kept"}) EXPECT_TRUE(policy.covers(topic)) << topic;
  for (const std::string topic : {"kept-rescued", "t-bystander", "t-excluded", "other"})
    EXPECT_FALSE(policy.covers(topic)) << topic;
}

TEST_F(Ordered, ASeedOfAnySizeArrivesWhole) {
  LinkProgress progress;
  for (std::int64_t index = 0; index < 10'000; ++index)
    progress.add({SourceOffset{index * 3}, TargetOffset{index * 2}, 2});
  for (const client::Message& message : state_record::seed({"t", 0}, progress)) give(message);
  const LinkProgress& seed = orders.seeds.at({"t", 0});
  EXPECT_EQ(seed.map.entries(), progress.map.entries());
  EXPECT_EQ(seed.position.applied_reset + 1, orders.end);
}

TEST_F(Ordered, WorkersOwnRecordsAskForNoAnswer) {
  give(state_record::acknowledgement("w", {}));
  give(state_record::stall({"t", 0}, Stall{"why"}));
  EXPECT_EQ(orders.end, Offset{0});
}

}  // namespace
}  // namespace twinlog::mirror
