// Switches that leave records, groups or fences for later.

#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

Task<> delete_billing(client::SiteSettings site) {
  client::Cluster cluster{std::move(site)};
  const std::string group = "billing";
  co_await client::delete_group(cluster, group);
}

class StagedSwitches : public Failback {
 protected:
  void add_users_on(const std::string& site) {
    if (!std::exchange(has_users_, true)) expect_switches(world(), users_plan_);
    run(provide_topic(world(), site, users_plan_));
  }

  // Why `retire` refuses. Empty if it does not.
  std::string refusal_to_retire() {
    const SwitchCommand retire{Operation::retire};
    const std::optional<Error> refusal = run(io::error_of(carry_out(world(), retire)));
    return refusal ? refusal->what() : "";
  }

  void switch_orders_without_billing(Operation operation) {
    command(operation, [](mirror::SwitchOptions& options) {
      options.choice = {.topics = {{"orders"}, {}}, .groups = {{"search"}, {}}};
    });
  }

  void commit_billing(const std::string& site, Offset offset) {
    run(commit_offset(world().client_settings(site), "billing", orders.partition, offset));
  }
  Offset billing_on(const std::string& site) {
    return run(committed_offset(world().client_settings(site), "billing", orders.partition));
  }

  const LogName users{"A", {"users", 0}};

 private:
  const TopicPlan users_plan_{"users"};
  bool has_users_ = false;
};

TEST_F(StagedSwitches, RecordsOfATopicThatNeverHadALinkAreARiskUntilTheyAreRescued) {
  start();
  worker().kill();
  add_users_on("A");
  const RecordId uncopied = write(users, "key", "on A");
  force_failover();
  start_worker();
  command(Operation::reverse);
  EXPECT_EQ(count_risks("stray writes"), 1);
  EXPECT_EQ(verify(), mirror::Verdict::unfinished);
  EXPECT_THAT(refusal_to_retire(), HasSubstr("create or grow users on B"));

  add_users_on("B");
  command(Operation::reverse);
  EXPECT_THAT(ids({"B", {"rescued.users", 0}}), ElementsAre(uncopied));
  command(Operation::replay);
  EXPECT_THAT(ids({"B", users.partition}), ElementsAre(uncopied));
  wait(seconds{10});
  EXPECT_EQ(count_risks("stray writes"), 0);
  EXPECT_EQ(refusal_to_retire(), "");
}

TEST_F(StagedSwitches, NothingIsRetiredWhileTheSourceHasWritesFromAfterTheReversal) {
  start();
  command(Operation::failover, [](mirror::SwitchOptions& options) { options.fences = false; });
  command(Operation::reverse);
  wait(seconds{5});
  write(orders, "stray", "on A");
  wait(seconds{15});
  EXPECT_THAT(refusal_to_retire(), HasSubstr("has taken writes since the reversal"));
}

TEST_F(StagedSwitches, NothingIsRetiredWhileAGroupIsLeftOnTheSource) {
  start();
  commit_billing("A", Offset{2});
  switch_orders_without_billing(Operation::failover);
  EXPECT_THAT(refusal_to_retire(), HasSubstr("--topics 'orders' --groups billing"));
  run(delete_billing(world().client_settings("A")));
  EXPECT_EQ(refusal_to_retire(), "");
}

TEST_F(StagedSwitches, AnOffsetThatAFailbackLeftOnTheTargetDoesNotOutliveARewind) {
  scenario.keys["sync.group.offsets.enabled"] = "false";
  start();
  commit_billing("A", Offset{3});
  command(Operation::failover);
  fail_back();
  commit_billing("A", Offset{1});
  wait(seconds{70});
  force_failover();
  EXPECT_EQ(billing_on("B"), Offset{1});
}

TEST_F(StagedSwitches, AForcedFailoverKnowsHowFarAGroupHasReadTheCopyOfALocalTopic) {
  scenario.keeps_names = false;
  start();
  command(Operation::failover);
  run(provide_topic(world(), "B", scenario.topics.front()));
  append(orders_on_b, 4);
  fail_back();
  run(commit_offset(world().client_settings("A"), "billing", {"B.orders", 0}, Offset{2}));
  wait(seconds{70});
  force_failover();
  EXPECT_EQ(billing_on("B"), Offset{2});
}

TEST_F(StagedSwitches, TheRestOfAFailoverMovesTheGroupsThatWereLeftOut) {
  start();
  add_users_on("A");
  commit_billing("A", Offset{2});
  wait(seconds{10});
  switch_orders_without_billing(Operation::failover);
  commit_billing("A", Offset{3});
  command(Operation::failover);
  EXPECT_EQ(billing_on("B"), Offset{3});
  EXPECT_EQ(count_risks("group not moved"), 0);
}

TEST_F(StagedSwitches, TheRestOfAFailbackMovesTheGroupsThatWereLeftOut) {
  start();
  add_users_on("A");
  wait(seconds{10});
  command(Operation::failover);
  commit_billing("B", Offset{2});
  switch_orders_without_billing(Operation::failback);
  commit_billing("B", Offset{3});
  EXPECT_EQ(count_risks("group ahead"), 0);
  command(Operation::failback);
  EXPECT_EQ(billing_on("A"), Offset{3});
  EXPECT_EQ(count_risks("group not moved"), 0);
}

}  // namespace
}  // namespace twinlog::simulation
