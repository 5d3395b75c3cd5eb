// A failback, and a source that has lost records.

#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

TEST_F(Failback, ReturnsAnUnrecordedCopyOfAKeyThatTheSourceLostBeforeItGrewAgain) {
  start(Cleanup::compact);
  const Broker::Backup backup = broker("A").back_up();
  copy_without_recording("late");
  restore("A", backup);
  for (const char* value : {"second", "third"}) write(orders, "changed", value);
  wait(seconds{15});
  force_failover();
  start_worker();
  fail_back();
  EXPECT_THAT(keys_in(orders), ElementsAre("changed", "deleted", "kept", "late"));
}

TEST_F(Failback, KeepsAnUnrecordedCopyOfAKeyThatTheSourceLostBeforeTheLinkStartedAgain) {
  start(Cleanup::compact);
  const Broker::Backup backup = broker("A").back_up();
  copy_without_recording("late");
  restore("A", backup);
  start_worker();
  write(orders, "changed", "second");
  wait(seconds{15});
  worker().kill();
  write(orders, "changed", "third");
  wait(seconds{15});
  force_failover();
  start_worker();
  command(Operation::failback);
  wait(seconds{5});
  EXPECT_THAT(keys_in(orders_on_b), testing::Contains("late"));
  EXPECT_EQ(count_risks("source lost records"), 1);
}

TEST_F(Failback, LeavesAnEarlierLossOnTheSourceARiskUntilARestore) {
  start();
  const Broker::Backup backup = broker("A").back_up();
  const RecordId lost = write(orders, "lost", "on A");
  wait(seconds{3});
  restore("A", backup);
  wait_for_log({"the source has lost"});
  write(orders, "new", "on A");
  command(Operation::failover);
  fail_back();
  EXPECT_EQ(count_risks("source lost records"), 1);
  EXPECT_EQ(verify(), mirror::Verdict::different);

  // A restore writes again what it has deleted, which the model would take for repeats.
  for (Written& written : world().model.records) written.may_repeat = true;
  command(Operation::failback, [](mirror::SwitchOptions& options) { options.refills = true; });
  EXPECT_FALSE(world().model.logs.at(orders).find(lost).empty());
  EXPECT_EQ(count_risks("source lost records"), 0);
}

TEST_F(Failback, DoesNotHideFromVerifyThatTheSourceHasSinceLostEverything) {
  start_sites();
  expect_switches(world(), scenario.topics.front());
  const Broker::Backup backup = broker("A").back_up();
  write(orders, "old", "on A");
  start_worker();
  wait(seconds{5});
  command(Operation::failover);
  write(orders_on_b, "new", "on B");
  fail_back();
  restore("A", backup);
  wait_for_log({"A->B orders-0: the source has lost"});
  EXPECT_EQ(verify(), mirror::Verdict::different);
}

class LateWriteAfterFailback : public Failback {
 protected:
  // Returns how many links `status` then names for lost records.
  std::ptrdiff_t let_it_land(bool loses_original) {
    start();
    const Broker::Backup backup = broker("A").back_up();
    const auto tap = delay_write_of("cut off", seconds{60});
    const RecordId late = write(orders, "late", "cut off");
    wait(seconds{1});
    worker().kill();
    force_failover();
    if (loses_original) restore("A", backup);
    start_worker();
    command(Operation::failback);
    wait_until("the late copy", [&] { return ids(orders_on_b).back() == late; });
    wait(seconds{15});
    return count_risks("source lost records");
  }
};

TEST_F(LateWriteAfterFailback, IsARiskIfTheSourceHasLostItsOriginal) { EXPECT_EQ(let_it_land(true), 1); }

TEST_F(LateWriteAfterFailback, IsNoLossIfTheSourceHasItsOriginal) { EXPECT_EQ(let_it_land(false), 0); }

class LateWriteBeforeFailback : public Failback {
 protected:
  void SetUp() override {
    start();
    backup = broker("A").back_up();
  }

  void let_it_land(bool loses_original) {
    const auto tap = delay_write_of("cut off", seconds{30});
    const RecordId late = write(orders, "late", "cut off");
    wait(seconds{1});
    if (!loses_original) backup = broker("A").back_up();
    worker().kill();
    force_failover();
    restore("A", backup);
    wait_until("the late copy", [&] { return ids(orders_on_b).back() == late; });
    write(orders_on_b, "new", "on B");
    start_worker();
    command(Operation::failback);
    wait(seconds{5});
  }

  Broker::Backup backup;
};

TEST_F(LateWriteBeforeFailback, IsARiskThoughTheRestoredSourceHasTheSameLeaderEpoch) {
  worker().kill();
  restore("A", broker("A").back_up());
  start_worker();
  wait(seconds{15});
  let_it_land(true);
  EXPECT_EQ(count_risks("source lost records"), 1);
}

TEST_F(LateWriteBeforeFailback, IsARiskIfTheSourceHasLostItsOriginal) {
  let_it_land(true);
  EXPECT_EQ(count_risks("source lost records"), 1);
  EXPECT_EQ(verify(), mirror::Verdict::different);
}

TEST_F(LateWriteBeforeFailback, IsNoLossIfTheSourceHasItsOriginal) {
  let_it_land(false);
  EXPECT_EQ(count_risks("source lost records"), 0);
  EXPECT_EQ(verify(), mirror::Verdict::identical);
}

TEST_F(Failback, NamesATransactionWhoseCommitTheSourceHasLost) {
  start();
  lose_a_commit();
  wait(seconds{15});
  fail_back();
  EXPECT_EQ(count_risks("source lost records"), 1);
  EXPECT_EQ(verify(), mirror::Verdict::different);
}

TEST_F(Failback, ReturnsAKeyThatALostCommitAndTheCleanerHaveTakenFromTheSource) {
  start(Cleanup::compact);
  lose_a_commit();
  wait(seconds{15});
  wait_for_cleaning(orders, write(orders, "changed", "a stray write"));
  fail_back();
  EXPECT_THAT(keys_in(orders), ElementsAre("changed", "deleted", "kept", "key"));
  EXPECT_EQ(count_risks("source lost records"), 0);
}

TEST_F(Failback, RescuesNothingTwiceThoughTheSourceLosesItsTailBeforeALinkHasStarted) {
  start();
  worker().kill();
  const RecordId stray = write(orders, "new", "on A");
  const std::int64_t size = broker("A").size_of(first_segment(orders.partition));
  force_failover();
  write(orders_on_b, "new", "on B");
  fail_back();

  broker("A").kill();
  broker("A").truncate(first_segment(orders.partition), size);
  broker("A").start();
  force_failover();
  fail_back();
  EXPECT_EQ(std::ranges::count(ids({"B", {"rescued.orders", 0}}), stray), 1);
}

TEST_F(Failback, DoesNotCopyBackACopyThatLandedAfterTheFailbackBefore) {
  start();
  auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client == &worker().host && message.is_request && message.is<protocol::ProduceRequest>() &&
        !message.contains("mm2-"))
      message.delay = seconds{60};
  });
  const RecordId late = write(orders, "late", "on A");
  wait(Duration{500});
  worker().kill();
  tap.reset();
  force_failover();
  start_worker();
  fail_back();
  wait_until("the late copy", [&] { return ids(orders_on_b).back() == late; });
  worker().kill();
  force_failover();
  fail_back();
  EXPECT_EQ(std::ranges::count(ids(orders), late), 1);
}

}  // namespace
}  // namespace twinlog::simulation
