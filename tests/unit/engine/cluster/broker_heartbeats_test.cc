#include "engine/cluster/broker_heartbeats.h"

#include <gtest/gtest.h>

namespace twinlog::engine {
namespace {

struct BrokerHeartbeatsTest : testing::Test {
  BrokerHeartbeatsTest() { set(BrokerState::active); }
  void set(BrokerState state) {
    image.apply(BrokerChanged{broker, BrokerRegistration{broker, broker_epoch, state}});
  }
  static Instant at(int seconds) { return Instant{} + std::chrono::seconds{seconds}; }
  bool is_silent(int seconds) {
    return !sessions.expired_brokers(image, at(seconds - 3), at(seconds)).empty();
  }

  const BrokerId broker{1};
  const BrokerEpoch broker_epoch{7};
  MetadataImage image;
  BrokerHeartbeats sessions;
};

TEST_F(BrokerHeartbeatsTest, ABrokerHasAWholeSessionFromWhenItIsFirstSeenOrLastHeard) {
  EXPECT_FALSE(is_silent(10));
  EXPECT_TRUE(is_silent(14));
  sessions.note({.node = broker, .epoch = broker_epoch}, at(14));
  EXPECT_FALSE(is_silent(17));
  EXPECT_TRUE(is_silent(18));
  sessions.reset_timeouts(at(18));
  EXPECT_FALSE(is_silent(21));
}

TEST_F(BrokerHeartbeatsTest, ANodeThatCannotHearOthersDoesNotJudgeThem) {
  is_silent(10);
  sessions.track_only(BrokerId{2});
  EXPECT_FALSE(is_silent(20));
  sessions.track_all(at(20));
  EXPECT_FALSE(is_silent(23));
  EXPECT_TRUE(is_silent(24));
}

TEST_F(BrokerHeartbeatsTest, AnotherRunWithTheSameIdKeepsNobodyAlive) {
  is_silent(10);
  sessions.note({.node = broker, .epoch = BrokerEpoch{8}}, at(14));
  EXPECT_TRUE(is_silent(14));
  set(BrokerState::fenced);
  EXPECT_TRUE(sessions.brokers_to_unfence(image, at(0)).empty());
  sessions.note({.node = broker, .epoch = broker_epoch}, at(15));
  EXPECT_EQ(sessions.brokers_to_unfence(image, at(14)), Replicas{broker});
  set(BrokerState::stopped);
  EXPECT_TRUE(sessions.brokers_to_unfence(image, at(14)).empty());
}

TEST_F(BrokerHeartbeatsTest, ALogsEndCountsOnlyInTheEpochOfItsReport) {
  Topic topic{"t", {{1}}, {{.leader_epoch = LeaderEpoch{4}, .replicas = {broker}}}};
  sessions.note({.node = broker,
                 .epoch = broker_epoch,
                 .logs = {{topic.id, 0, LeaderEpoch{4}, {LeaderEpoch{2}, Offset{9}}}}},
                at(1));
  EXPECT_EQ(sessions.log_ends(image, topic, 0).at(broker).offset, Offset{9});
  topic.partitions[0].leader_epoch = LeaderEpoch{6};
  EXPECT_TRUE(sessions.log_ends(image, topic, 0).empty());
}

}  // namespace
}  // namespace twinlog::engine
