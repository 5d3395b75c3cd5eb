// The live site loses what a replay has written.

#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

class LostReplay : public Failback {
 protected:
  // Leaves a stray write of B rescued, A live, and no worker running.
  void rescue_a_stray() {
    start();
    stray = write(orders_on_b, "stray", "on B");
    write(orders, "new", "on A");
    wait_for_log({"no link wrote"});
    command(Operation::failover);
    command(Operation::failback, [](mirror::SwitchOptions& options) { options.fences = false; });
    wait(seconds{5});
    worker().kill();
    backup = broker("A").back_up();
  }

  std::ptrdiff_t count_unread() { return count_risks("unread rescued records"); }

  RecordId stray{};
  Broker::Backup backup;
};

TEST_F(LostReplay, IsARiskUntilItIsWrittenAgain) {
  rescue_a_stray();
  ASSERT_EQ(count_unread(), 1);
  command(Operation::replay);
  EXPECT_EQ(count_unread(), 0);
  restore("A", backup);
  write(orders, "other", "in its place");
  start_worker();
  wait(seconds{15});
  EXPECT_EQ(count_unread(), 1);

  command(Operation::replay);
  command(Operation::replay);
  EXPECT_EQ(world().model.logs.at(orders).find(stray).size(), 1U);
  EXPECT_EQ(count_unread(), 0);
}

TEST_F(LostReplay, IsSeenThoughTheRestoredSiteHasTheSameLeaderEpochAndHasGrownAgain) {
  rescue_a_stray();
  restore("A", broker("A").back_up());
  command(Operation::replay);
  restore("A", backup);
  write(orders, "other", "in its place");
  EXPECT_EQ(count_unread(), 1);
}

TEST_F(LostReplay, CanBeDismissedFromTheTargetAlone) {
  rescue_a_stray();
  command(Operation::replay);
  restore("A", backup);
  ASSERT_EQ(count_unread(), 1);
  command(Operation::dismiss);
  EXPECT_EQ(count_unread(), 0);
}

TEST_F(LostReplay, IsARiskThoughOtherRecordsWereDismissedBeforeItWasCopied) {
  rescue_a_stray();
  command(Operation::replay);
  write(orders_on_b, "another stray", "on B");
  command(Operation::dismiss);
  ASSERT_EQ(count_unread(), 0);
  restore("A", backup);
  EXPECT_EQ(count_unread(), 1);
}

TEST_F(LostReplay, IsARiskWhileTheSiteThatAloneHasItIsAway) {
  rescue_a_stray();
  command(Operation::replay);
  run(broker("A").stop());
  force_failover();
  EXPECT_EQ(count_unread(), 1);
}

TEST_F(LostReplay, IsNoRiskWithoutTheSourceOnceItIsCopied) {
  rescue_a_stray();
  command(Operation::replay);
  start_worker();
  wait(seconds{15});
  run(broker("A").stop());
  force_failover();
  EXPECT_EQ(count_unread(), 0);
}

TEST_F(LostReplay, IsWrittenToTheSiteThatIsLiveByThen) {
  start();
  worker().kill();
  const RecordId uncopied = write(orders, "uncopied", "on A");
  force_failover();
  command(Operation::failback);
  backup = broker("A").back_up();
  command(Operation::replay);
  restore("A", backup);
  force_failover();
  command(Operation::replay);
  EXPECT_EQ(std::ranges::count(ids(orders_on_b), uncopied), 1);
}

TEST_F(LostReplay, IsNotRepeatedIfItWasCopied) {
  rescue_a_stray();
  command(Operation::replay);
  start_worker();
  wait(seconds{15});
  restore("A", backup);
  wait_for_log({"A->B orders-0: the source has lost"});
  wait(seconds{3});
  EXPECT_EQ(count_unread(), 0);
  EXPECT_EQ(count_risks("source lost records"), 1);
}

TEST_F(LostReplay, IsNotRepeatedIfItWasRescuedAgain) {
  rescue_a_stray();
  command(Operation::replay);
  force_failover();
  command(Operation::reverse);
  restore("A", backup);
  EXPECT_EQ(count_unread(), 1);  // The later rescue's.
}

}  // namespace
}  // namespace twinlog::simulation
