#include "engine/metadata/partition_change_builder.h"

#include <gtest/gtest.h>

namespace twinlog::engine {
namespace {

using enum protocol::ErrorCode;

Replicas ids(std::initializer_list<int> numbers) { return Replicas(numbers.begin(), numbers.end()); }

LogEnds ends(const std::map<int, int>& offsets) {
  LogEnds all;
  for (const auto& [broker, offset] : offsets) all[BrokerId{broker}] = {LeaderEpoch{0}, Offset{offset}};
  return all;
}

struct PartitionChangeBuilderTest : testing::Test {
  PartitionChangeBuilder rules{{.leader = BrokerId{1}, .replicas = ids({1, 2, 3}), .isr = ids({1, 2, 3})},
                               2,
                               [](BrokerId) { return true; }};
  const PartitionRegistration& now = rules.registration();
};

TEST_F(PartitionChangeBuilderTest, TheNextIsrTakesOverInANewEpoch) {
  rules.shrink_isr(ids({1}));
  EXPECT_EQ(now.leader, BrokerId{2});
  EXPECT_EQ(now.leader_epoch, LeaderEpoch{1});
  EXPECT_EQ(rules.elect_preferred().error, preferred_leader_not_available);
  rules.expand_isr(ids({1}));
  EXPECT_TRUE(rules.elect_preferred().ok());
  EXPECT_EQ(now.leader, BrokerId{1});
}

TEST_F(PartitionChangeBuilderTest, OnlyThoseThatLeftLastMayLeadUnlessUncleanIsAllowed) {
  for (const int broker : {3, 2, 1}) rules.shrink_isr(ids({broker}));
  EXPECT_EQ(now.eligible, ids({2, 1}));
  rules.elect(ends({{3, 9}}), true);
  EXPECT_FALSE(now.leader.known()) << "brokers that run are waited for";
  const LogEnds two_are_offline = ends({{1, -1}, {2, -1}, {3, 9}});
  rules.elect(two_are_offline, false);
  EXPECT_FALSE(now.leader.known());
  rules.elect(two_are_offline, true);
  EXPECT_EQ(now.leader, BrokerId{3});
  EXPECT_TRUE(now.eligible.empty());
}

TEST_F(PartitionChangeBuilderTest, OnceAllHaveLostTheirTailsTheLongestLeadsWhenAllAreBack) {
  for (const int broker : {1, 2, 3}) rules.restart(BrokerId{broker}, false);
  rules.elect(ends({{1, 5}, {3, 6}}), false);
  EXPECT_FALSE(now.leader.known());
  rules.elect(ends({{1, 5}, {2, 7}, {3, 6}}), false);
  EXPECT_EQ(now.leader, BrokerId{2});
}

TEST_F(PartitionChangeBuilderTest, AReassignmentEndsWhenTheNewReplicasAreIsr) {
  rules.reassign(ids({4, 5}));
  rules.expand_isr(ids({4}));
  EXPECT_EQ(now.replicas, ids({4, 5, 1, 2, 3}));
  rules.expand_isr(ids({5}));
  EXPECT_EQ(now.replicas, ids({4, 5}));
  EXPECT_EQ(now.leader, BrokerId{4});
}

TEST_F(PartitionChangeBuilderTest, ANewReplicaThatCommittedAloneIsComparedToo) {
  rules.reassign(ids({4, 5}));
  rules.expand_isr(ids({4}));
  for (const int broker : {1, 2, 3, 4}) rules.restart(BrokerId{broker}, false);
  rules.elect(ends({{1, 5}, {2, 5}, {3, 5}}), false);
  EXPECT_FALSE(now.leader.known());
  rules.elect(ends({{1, 5}, {2, 5}, {3, 5}, {4, 8}, {5, 0}}), false);
  EXPECT_EQ(now.leader, BrokerId{4});
}

TEST_F(PartitionChangeBuilderTest, DroppingAReplicaBeginsAnEpoch) {
  rules.reassign(ids({1, 4}));
  EXPECT_EQ(now.leader_epoch, LeaderEpoch{0});
  rules.cancel_reassignment();
  EXPECT_EQ(now.leader_epoch, LeaderEpoch{1});
}

TEST_F(PartitionChangeBuilderTest, CancellingIsRefusedIfItWouldLoseRecords) {
  rules.reassign(ids({4, 5}));
  rules.expand_isr(ids({4}));
  rules.shrink_isr(ids({1, 2, 3}));
  EXPECT_EQ(rules.cancel_reassignment().error, invalid_replica_assignment);
  rules.expand_isr(ids({2}));
  EXPECT_TRUE(rules.cancel_reassignment().ok());
  EXPECT_EQ(now.replicas, ids({1, 2, 3}));
  EXPECT_EQ(now.leader, BrokerId{2});
}

}  // namespace
}  // namespace twinlog::engine
