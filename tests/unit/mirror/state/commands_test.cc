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
  Orders orders;
  TopicPolicy policy{
      .naming = {.source = "B", .target = "A"}, .filter = {{"kept.*"}, {}}, .detours = &orders.detours};
};

TEST_F(Ordered, TheNewestPauseThatMatchesCounts) {
  give(order::pause({".*"}, true));
  give(order::pause({"kept-1", "x{1,2}"}, false));
  EXPECT_FALSE(policy.is_paused("kept-1") || policy.is_paused("xx"));
  EXPECT_TRUE(policy.is_paused("kept-2"));
  give(order::pause({".*"}, true));
  EXPECT_TRUE(policy.is_paused("kept-1"));
}

TEST_F(Ordered, AFinishedPromotionOutlastsAnAttemptThatIsGivenUp) {
  give(order::topic_promotion("kept-1", Promotion{Stage::done}));
  give(order::promotion({".*"}, {Stage::stopping}));
  EXPECT_EQ(policy.judge("kept-2"), TopicVerdict::promoted);
  EXPECT_EQ(policy.judge("heartbeats"), TopicVerdict::copied);
  give(order::promotion({".*"}, {}));
  EXPECT_EQ(policy.judge("kept-1"), TopicVerdict::promoted);
  EXPECT_EQ(policy.judge("kept-2"), TopicVerdict::copied);
}

TEST_F(Ordered, RoutesAndAReversalBeatTheFile) {
  give(order::route("A.t", Route{Route::Kind::to, "t"}));
  give(order::route("kept-rescued", Route{Route::Kind::nowhere}));
  give(order::route("t-bystander", Route{Route::Kind::by_file}));
  give(order::reversal({{"t.*"}, {"t-excluded"}}, {{".*"}, {}}));
  EXPECT_EQ(policy.target_topic("A.t"), "t");
  for (const std::string topic : {"A.t", "t-new", "kept"}) EXPECT_TRUE(policy.covers(topic)) << topic;
  for (const std::string topic : {"kept-rescued", "t-bystander", "t-excluded", "other"})
    EXPECT_FALSE(policy.covers(topic)) << topic;
}

TEST_F(Ordered, ASeedOfAnySizeArrivesWhole) {
  Ledger ledger;
  for (std::int64_t index = 0; index < 10'000; ++index)
    ledger.add({SourceOffset{index * 3}, TargetOffset{index * 2}, 2});
  for (const client::Message& message : order::seed({"t", 0}, ledger)) give(message);
  const Ledger& seed = orders.seeds.at({"t", 0});
  EXPECT_EQ(seed.map.entries(), ledger.map.entries());
  EXPECT_EQ(seed.progress.applied_reset + 1, orders.end);
}

TEST_F(Ordered, WorkersOwnRecordsAskForNoAnswer) {
  give(order::answer("w", {}));
  give(order::stall({"t", 0}, Stall{"why"}));
  EXPECT_EQ(orders.end, Offset{0});
}

}  // namespace
}  // namespace twinlog::mirror
