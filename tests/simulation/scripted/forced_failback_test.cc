// B is lost while applications run on it.

#include "tests/simulation/forced_failback.h"

#include "common/protocol/messages/produce.h"
#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

class LostTarget : public Failback {
 protected:
  void fail_over_and_reverse() {
    command(Operation::failover);
    if (!scenario.keeps_names) run(provide_topic(world(), "B", scenario.topics.front()));
    command(Operation::reverse);
    wait(seconds{10});
  }

  void give_target_up() {
    const auto blocks = cut_target_off(world());
    run(force_failback(world()));
  }

  void resume() {
    fail_back();
    wait(seconds{10});
  }

  std::string refusal_of(Operation operation) {
    const SwitchCommand refused{operation, quick_switch};
    const std::optional<Error> refusal = run(io::error_of(carry_out(world(), refused)));
    return refusal ? refusal->what() : "";
  }

  void commit_billing(const std::string& site, const TopicPartition& partition, Offset offset) {
    run(commit_offset(world().client_settings(site), "billing", partition, offset));
  }
  Offset billing_on(const std::string& site, const TopicPartition& partition) {
    return run(committed_offset(world().client_settings(site), "billing", partition));
  }

  std::vector<RecordId> rescued() { return ids({"B", {"rescued.orders", 0}}); }
  std::ptrdiff_t count_on(const LogName& log, RecordId id) { return std::ranges::count(ids(log), id); }

  void expect_all_well() {
    wait(seconds{10});
    EXPECT_THAT(status().risks, IsEmpty());
    EXPECT_EQ(verify(), mirror::Verdict::identical);
  }
};

TEST_F(LostTarget, WhatOnlyTheTargetHasIsRescuedWhileApplicationsGoOn) {
  start();
  fail_over_and_reverse();
  RecordId unrecorded = 0;
  {
    const auto tap = hold_back_progress();
    unrecorded = write(orders_on_b, "copied", "on B");
    wait_until("the copy", [&] { return count_on(orders, unrecorded) == 1; });
    worker().kill();
  }
  const RecordId uncopied = write(orders_on_b, "uncopied", "on B");
  give_target_up();
  const RecordId later = write(orders, "later", "on A");
  start_worker();
  wait(seconds{25});
  const RecordId latest = write(orders, "latest", "on A");
  ASSERT_EQ(status().risks.size(), 1U);
  EXPECT_EQ(status().risks.front().cure, "run `twinlog failback --from B --to A`");
  EXPECT_EQ(verify(), mirror::Verdict::unfinished);
  for (const Operation operation :
       {Operation::failover, Operation::reverse, Operation::replay, Operation::retire})
    EXPECT_THAT(refusal_of(operation), HasSubstr("A is live since a forced failback"));

  resume();
  EXPECT_THAT(rescued(), ElementsAre(uncopied));
  for (const RecordId id : {unrecorded, later, latest}) EXPECT_EQ(count_on(orders_on_b, id), 1);
  EXPECT_EQ(count_risks("unread rescued records"), 1);
  command(Operation::replay);
  EXPECT_EQ(count_on(orders, uncopied), 1);
  expect_all_well();
}

TEST_F(LostTarget, AFlowThatWasNeverReversedHasAllOfTheTargetsRecordsRescued) {
  start();
  worker().kill();
  const RecordId on_a = write(orders, "uncopied", "on A");
  force_failover();
  start_worker();
  wait(seconds{20});
  const RecordId on_b = write(orders_on_b, "uncopied", "on B");
  give_target_up();
  wait(seconds{25});
  const RecordId later = write(orders, "later", "on A");
  resume();
  EXPECT_THAT(rescued(), ElementsAre(on_b));
  for (const RecordId id : {on_a, later}) EXPECT_EQ(count_on(orders_on_b, id), 1);
  command(Operation::replay);
  expect_all_well();
}

TEST_F(LostTarget, WhatAFailedReversalSavedIsRescuedAnewAndReplayedOnce) {
  start();
  worker().kill();
  const RecordId on_a = write(orders, "uncopied", "on A");
  force_failover();
  {
    bool is_saving = false;
    const auto tap = world().network.add_tap([&](Message& message) {
      if (!message.is_request || !message.is<protocol::ProduceRequest>()) return;
      is_saving |= message.contains("twinlog.origin.site");
      if (is_saving && message.contains("mm2-twinlog")) message.delay = for_ever;
    });
    EXPECT_NE(refusal_of(Operation::reverse), "");
  }
  ASSERT_THAT(rescued(), ElementsAre(on_a));
  give_target_up();
  resume();
  force_failover();
  start_worker();
  resume();
  EXPECT_EQ(count_risks("unread rescued records"), 1);
  command(Operation::replay);
  expect_all_well();
  EXPECT_EQ(count_on(orders_on_b, on_a), 1);
}

TEST_F(LostTarget, ACopyThatLandedAfterTheFailoverIsNeitherMadeAgainNorSkipped) {
  start();
  const auto tap = delay_write_of("cut off", seconds{15});
  const RecordId late = write(orders, "late", "cut off");
  wait(seconds{1});
  worker().kill();
  force_failover();
  const RecordId on_b = write(orders_on_b, "uncopied", "on B");
  wait_until("the late copy", [&] { return ids(orders_on_b).back() == late; });
  give_target_up();
  const RecordId later = write(orders, "later", "on A");
  commit_billing("A", orders.partition, Offset{3});
  start_worker();
  resume();
  EXPECT_THAT(rescued(), ElementsAre(on_b));
  for (const RecordId id : {late, later}) EXPECT_EQ(count_on(orders_on_b, id), 1);
  command(Operation::replay);
  expect_all_well();
  command(Operation::failover);
  EXPECT_EQ(billing_on("B", orders.partition), Offset{4});
}

TEST_F(LostTarget, ACompactedCopyGetsTheTableOfTheSource) {
  start(Cleanup::compact);
  worker().kill();
  write(orders, "stayed", "on A");
  force_failover();
  start_worker();
  command(Operation::reverse);
  wait(seconds{10});
  worker().kill();
  write(orders_on_b, "kept", "on B");
  write(orders_on_b, "deleted", std::nullopt);
  write(orders_on_b, "changed", "on B");
  write(orders_on_b, "new", "on B");
  give_target_up();
  write(orders, "changed", "on A");
  start_worker();
  resume();
  EXPECT_THAT(keys_in(orders_on_b), ElementsAre("changed", "deleted", "kept", "stayed"));
  EXPECT_EQ(rescued().size(), 5U);
  command(Operation::dismiss);
  expect_all_well();
}

TEST_F(LostTarget, TheNextReversalDoesNotCopyWhatWasRescuedFromALocalTopic) {
  scenario.keeps_names = false;
  start();
  fail_over_and_reverse();
  const RecordId copied = write(orders_on_b, "copied", "on B");
  const LogName copy_on_a{"A", {"B.orders", 0}};
  wait_until("the copy", [&] { return count_on(copy_on_a, copied) == 1; });
  worker().kill();
  const RecordId uncopied = write(orders_on_b, "uncopied", "on B");
  give_target_up();
  start_worker();
  resume();
  EXPECT_THAT(rescued(), ElementsAre(uncopied));
  command(Operation::replay);
  expect_all_well();

  fail_over_and_reverse();
  const RecordId later = write(orders_on_b, "later", "on B");
  fail_back();
  EXPECT_THAT(ids(copy_on_a), ElementsAre(copied, later));
}

TEST_F(LostTarget, AGroupGoesOnFromItsCheckpointAndTheTargetsOffsetDoesNotOutliveThat) {
  start();
  fail_over_and_reverse();
  write(orders_on_b, "copied", "on B");
  commit_billing("B", orders.partition, Offset{2});
  wait(seconds{15});
  worker().kill();
  commit_billing("B", orders.partition, Offset{4});
  give_target_up();
  EXPECT_EQ(billing_on("A", orders.partition), Offset{2});
  start_worker();
  resume();
  expect_all_well();
}

TEST_F(LostTarget, ACheckpointOfAnEarlierReversalMovesNoGroup) {
  start();
  fail_over_and_reverse();
  commit_billing("B", orders.partition, Offset{3});
  wait(seconds{70});
  fail_back();
  commit_billing("A", orders.partition, Offset{1});
  command(Operation::failover);
  worker().kill();
  command(Operation::reverse);
  give_target_up();
  EXPECT_EQ(billing_on("A", orders.partition), Offset{1});
}

TEST_F(LostTarget, AnotherForcedFailoverOverridesIt) {
  start();
  fail_over_and_reverse();
  give_target_up();
  const RecordId on_a = write(orders, "stray", "on A");
  force_failover();
  const RecordId on_b = write(orders_on_b, "later", "on B");
  command(Operation::reverse);
  wait_until("the copy", [&] { return count_on(orders, on_b) == 1; });
  fail_back();
  EXPECT_THAT(rescued(), ElementsAre(on_a));
}

TEST_F(LostTarget, AReplayLeavesOutATopicThatIsCompactedOnTheSourceAlone) {
  scenario.keeps_names = false;
  start(Cleanup::compact);
  command(Operation::failover);
  run(provide_topic(world(), "B", TopicPlan{"orders"}));
  const RecordId old = write(orders_on_b, "changed", "on B");
  give_target_up();
  write(orders, "changed", "on A");
  resume();
  command(Operation::replay);
  EXPECT_EQ(count_on(orders, old), 0);
}

TEST_F(LostTarget, AGroupIsNotMovedPastTheCopiesOfALocalTopicThatTheTargetNoLongerHas) {
  scenario.keeps_names = false;
  start();
  fail_over_and_reverse();
  append(orders_on_b, 3);
  fail_back();
  const TopicPartition copy{"B.orders", 0};
  commit_billing("A", copy, Offset{1});
  run(delete_topic(world(), orders_on_b));
  wait(seconds{5});
  EXPECT_EQ(count_risks("unread records not copied"), 1);
  fail_over_and_reverse();
  append(orders_on_b, 1);
  commit_billing("B", orders.partition, Offset{1});
  command(Operation::failback);
  EXPECT_EQ(billing_on("A", copy), Offset{1});
}

}  // namespace
}  // namespace twinlog::simulation
