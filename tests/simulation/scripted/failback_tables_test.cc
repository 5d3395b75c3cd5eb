// A failback gives a compacted topic one table on both sites.

#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

void unfenced(mirror::SwitchOptions& options) { options.fences = false; }

TEST_F(Failback, DeletesAKeyWhoseTombstoneTheTargetHasCleaned) {
  start(Cleanup::compact);
  force_failover();
  wait_for_cleaning(orders_on_b, write(orders_on_b, "deleted", std::nullopt));
  fail_back();
  EXPECT_THAT(keys_in(orders), ElementsAre("changed", "kept"));
}

TEST_F(Failback, DeletesAKeyWhoseTombstoneTheTargetHasCleanedThoughTheSourceChangedItToo) {
  start(Cleanup::compact);
  worker().kill();
  write(orders, "deleted", "uncopied");
  write(orders, "new", "uncopied");
  force_failover();
  wait_for_cleaning(orders_on_b, write(orders_on_b, "deleted", std::nullopt));
  start_worker();
  fail_back();
  EXPECT_THAT(keys_in(orders_on_b), ElementsAre("changed", "kept", "new"));
}

TEST_F(Failback, DeletesAKeyWhoseUncopiedTombstoneTheSourceHasCleaned) {
  start(Cleanup::compact);
  worker().kill();
  wait_for_cleaning(orders, write(orders, "deleted", std::nullopt));
  force_failover();
  start_worker();
  fail_back();
  EXPECT_THAT(keys_in(orders_on_b), ElementsAre("changed", "kept"));
}

TEST_F(Failback, DeletesAKeyWhoseCopyWasNeverRecorded) {
  start(Cleanup::compact);
  copy_without_recording("late");
  wait_for_cleaning(orders, write(orders, "late", std::nullopt));
  force_failover();
  start_worker();
  fail_back();
  EXPECT_THAT(keys_in(orders_on_b), ElementsAre("changed", "deleted", "kept"));
}

TEST_F(Failback, KeepsAValueThatReplacedAnUnrecordedCopysOriginalAfterARestart) {
  start(Cleanup::compact);
  const RecordId original = world().model.next_id();
  copy_without_recording("late");
  run(broker("A").stop());
  force_failover();
  broker("A").start();
  wait(seconds{1});
  write(orders, "late", "second");
  wait_for_cleaning(orders, original);
  start_worker();
  fail_back();
  EXPECT_EQ(std::ranges::count(ids(orders), original), 1);
}

TEST_F(Failback, DeletesKeysThatAnEarlierFailbackMerged) {
  start(Cleanup::compact);
  worker().kill();
  for (const char* key : {"gone on A", "gone on B"}) write(orders, key, "first");
  force_failover();
  start_worker();
  fail_back();
  worker().kill();
  wait_for_cleaning(orders, write(orders, "gone on A", std::nullopt));
  force_failover();
  wait_for_cleaning(orders_on_b, write(orders_on_b, "gone on B", std::nullopt));
  start_worker();
  fail_back();
  EXPECT_THAT(keys_in(orders), ElementsAre("changed", "deleted", "kept"));
}

TEST_F(Failback, LetsVerifyNameAMergedKeyWhoseTombstoneWasNeverCopied) {
  start(Cleanup::compact);
  worker().kill();
  write(orders, "merged", "first");
  force_failover();
  start_worker();
  fail_back();
  EXPECT_EQ(verify(), mirror::Verdict::identical);
  run(worker().stop());
  wait_for_cleaning(orders, write(orders, "merged", std::nullopt));
  start_worker();
  EXPECT_EQ(verify(), mirror::Verdict::different);
}

TEST_F(Failback, KeepsTheTargetsValueOfAKeyThatALateCopyHasOverwritten) {
  start(Cleanup::compact);
  const auto tap = delay_write_of("cut off", seconds{15});
  const RecordId late = write(orders, "changed", "cut off");
  wait(seconds{1});
  worker().kill();
  force_failover();
  const RecordId own = write(orders_on_b, "changed", "on B");
  wait_until("the late copy", [&] { return ids(orders_on_b).back() == late; });
  start_worker();
  fail_back();
  EXPECT_EQ(ids(orders_on_b).back(), own);
}

TEST_F(Failback, FencesOutACopyThatIsStillOnItsWay) {
  start(Cleanup::compact);
  const auto tap = delay_write_of("cut off", seconds{60});
  write(orders, "changed", "cut off");
  wait(seconds{1});
  worker().kill();
  force_failover();
  start_worker();
  fail_back();
  const RecordId newer = write(orders, "changed", "after the failback");
  wait(seconds{60});
  EXPECT_EQ(ids(orders_on_b).back(), newer);
}

TEST_F(Failback, FencesOutACopyThatIsStillOnItsWayThoughNothingIsWrittenAfterwards) {
  start(Cleanup::compact);
  const auto tap = delay_write_of("cut off", seconds{60});
  write(orders, "changed", "cut off");
  write(orders, "changed", "later");
  wait(seconds{1});
  worker().kill();
  force_failover();
  start_worker();
  fail_back();
  wait(seconds{60});
  EXPECT_EQ(find_changed_key(world().model, ""), "");
  EXPECT_EQ(verify(), mirror::Verdict::identical);
  const RecordId next = write(orders, "next", "first");
  wait_until("the next copy", [&] { return ids(orders_on_b).back() == next; });
}

TEST_F(Failback, FencesOutTheFirstCopyOfAPartition) {
  scenario.topics.front().partitions = 2;
  start(Cleanup::compact);
  const LogName empty{"A", {"orders", 1}};
  const auto tap = delay_write_of("cut off", seconds{60});
  write(empty, "key", "cut off");
  write(empty, "key", "later");
  wait(seconds{1});
  worker().kill();
  force_failover();
  start_worker();
  fail_back();
  wait(seconds{60});
  EXPECT_EQ(find_changed_key(world().model, ""), "");
}

TEST_F(Failback, RunAgainDoesNotRescueWhatItsMergeWrote) {
  start(Cleanup::compact);
  command(Operation::failover, unfenced);
  const RecordId own = write(orders_on_b, "changed", "on B");
  command(Operation::reverse, unfenced);
  wait_until("the copy", [&] { return ids(orders).back() == own; });
  const RecordId stray = write(orders, "changed", "stray");
  write(orders_on_b, "other", "on B");
  {
    const SwitchCommand failback{Operation::failback, quick_switch};
    Process process{world().operator_host};
    process.run_to_end(carry_out(world(), failback));
    const auto tap = world().network.add_tap([&](Message& message) {
      if (&message.client == &world().operator_host && std::ranges::count(ids(orders), own) == 2)
        message.delay = for_ever;
    });
    wait_until("the merge", [&] { return std::ranges::count(ids(orders), own) == 2; });
  }
  run(await_phases(world(), "later"));
  write(orders_on_b, "later", "on B");
  fail_back();
  EXPECT_THAT(ids({"B", {"rescued.orders", 0}}), ElementsAre(stray));
}

TEST_F(Failback, DeletesAKeyWhoseStrayTombstoneTheSourceHasCleanedSinceTheReversal) {
  start(Cleanup::compact);
  command(Operation::failover, unfenced);
  command(Operation::reverse, unfenced);
  wait_for_cleaning(orders, write(orders, "deleted", std::nullopt));
  fail_back();
  EXPECT_THAT(keys_in(orders_on_b), ElementsAre("changed", "kept"));
}

}  // namespace
}  // namespace twinlog::simulation
