#include "engine/log/partition_directory.h"
#include "engine/metadata/partition_change_builder.h"
#include "partition_rig.h"

namespace twinlog::engine {
namespace {

struct PowerLoss : testing::Test, PartitionRig {
  PowerLoss() { spec.config.flush_messages = 1; }
};

TEST_F(PowerLoss, ATailThatAKilledProcessLeftIsSyncedBeforeItIsCommitted) {
  start();
  write({"a=1"});
  start();
  EXPECT_THAT(read(), testing::ElementsAre("a=1"));
  disk.lose_power();
  start();
  EXPECT_THAT(read(), testing::ElementsAre("a=1"));
}

TEST_F(PowerLoss, ANewTopicNeverBeginsWithTheUnsyncedRecordsOfADeletedOne) {
  spec.config = {};
  start();
  write({"a=1"});
  disk.remove(partition->directory() / claim_file);
  spec.topic_id = {{2}};
  start();
  EXPECT_THAT(read(), testing::IsEmpty());
  EXPECT_TRUE(disk.exists("/data/t-0.1-stray/00000000000000000000.log"));
}

TEST_F(PowerLoss, ASyncedLogOutlivesDamageToItsTopicId) {
  start();
  write({"a=1"});
  partitions->close();
  disk.remove(partition->directory() / claim_file);
  start();
  EXPECT_THAT(read(), testing::ElementsAre("a=1"));
}

TEST_F(PowerLoss, ANewLeaderCommitsOnlyOnceItWouldOutrankEarlierLeaders) {
  spec.registration.replicas.emplace_back(2);
  start();
  write({"a=1"});
  spec.registration.leader_epoch = LeaderEpoch{2};
  start();
  EXPECT_EQ(partition->replica_fetch_status(LeaderEpoch{2}), ErrorCode::leader_not_available);
  EXPECT_EQ(partition->high_watermark(), Offset{0});
  EXPECT_EQ(await(partition->committed(Offset{1}, LeaderEpoch{2}, Instant::max())), ErrorCode::none);

  disk.lose_power();
  spec.registration.leader = {};
  spec.registration.leader_epoch = LeaderEpoch{3};
  start();
  EXPECT_EQ(partition->rank(), (LogEnd{LeaderEpoch{2}, Offset{1}}));
}

TEST_F(PowerLoss, NoReplicaIsDroppedUntilTheLongestLogIsKnown) {
  const Replicas both{BrokerId{2}, BrokerId{1}};
  PartitionChangeBuilder builder{
      {.replicas = both, .origin = {BrokerId{1}}, .target = {BrokerId{2}}}, 1, [](BrokerId) { return true; }};
  EXPECT_FALSE(builder.cancel_reassignment().ok());
  EXPECT_FALSE(builder.reassign({BrokerId{3}}).ok());
  EXPECT_EQ(builder.registration().replicas, both);
}

}  // namespace
}  // namespace twinlog::engine
