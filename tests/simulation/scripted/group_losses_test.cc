// Switching groups whose offsets count records that the source has lost.

#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

class GroupsAfterSourceLoss : public Failback {
 protected:
  void SetUp() override {
    start();
    kept_size_ = broker("A").size_of(first_segment(orders.partition));
  }

  // A keeps its first three records, and gets six others.
  void replace_tail() {
    cut("A", first_segment(orders.partition), kept_size_);
    append(orders, 6);
  }
  // The group reads four records that no worker copies.
  void lose_records_that_were_read() {
    run(worker().stop());
    append(orders, 4);
    const LeaderEpoch epoch = world().model.logs.at(orders).history.back().epoch;
    run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{7}, epoch));
    replace_tail();
  }
  Offset offset_on(const std::string& site) {
    return run(committed_offset(world().client_settings(site), "billing", orders.partition));
  }

 private:
  std::int64_t kept_size_ = 0;
};

TEST_F(GroupsAfterSourceLoss, GroupSyncPutsAGroupWhereItsLeaderEpochEnded) {
  lose_records_that_were_read();
  start_worker();
  wait(seconds{15});
  EXPECT_EQ(offset_on("B"), Offset{3});
  run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{7},
                    world().model.logs.at(orders).history.back().epoch));
  wait(seconds{10});
  EXPECT_EQ(offset_on("B"), Offset{7});
}

TEST_F(GroupsAfterSourceLoss, APlannedFailoverPutsAGroupWhereItsLeaderEpochEnded) {
  lose_records_that_were_read();
  command(Operation::failover);
  EXPECT_EQ(offset_on("B"), Offset{3});
}

TEST_F(GroupsAfterSourceLoss, AForcedFailoverPutsAGroupWhereItsLeaderEpochEnded) {
  lose_records_that_were_read();
  start_worker();
  wait(seconds{15});
  force_failover();
  EXPECT_EQ(offset_on("B"), Offset{3});
}

TEST_F(GroupsAfterSourceLoss, AGroupThatReadsOnUnderAnOldLeaderEpochGoesByItsOffsetsAlone) {
  const LeaderEpoch first_epoch = world().model.logs.at(orders).history.back().epoch;
  replace_tail();
  wait(seconds{10});
  for (const int offset : {4, 5, 6}) {
    run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{offset},
                      first_epoch));
    wait(seconds{6});
  }
  wait(seconds{6});
  EXPECT_EQ(offset_on("B"), Offset{6});

  run(worker().stop());
  run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{8}, first_epoch));
  command(Operation::failover);
  EXPECT_EQ(offset_on("B"), Offset{8});
}

TEST_F(GroupsAfterSourceLoss, AGroupThatIsMovedLateSkipsNoRecordInThePlaceOfLostOnes) {
  command(Operation::failover);
  for (const char* key : {"one", "two", "three", "four"}) write(orders_on_b, key, "on B");
  run(commit_offset(world().client_settings("B"), "billing", orders.partition, Offset{7}));
  run(worker().stop());
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.choice.groups = {{"search"}, {}}; });
  run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{1}));
  replace_tail();
  command(Operation::failback);
  EXPECT_EQ(offset_on("A"), Offset{3});
}

}  // namespace
}  // namespace twinlog::simulation
