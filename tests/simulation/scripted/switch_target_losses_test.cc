// Switches, and a target that has lost records.

#include "mirror/ops/failover/failover.h"
#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

Task<mirror::SwitchResult> fail_over_by_force(World& world) {
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front(), mirror::Contact::target_only)};
  const mirror::SwitchOptions options{.force = true};
  const mirror::Operator who{"ops", "host", false, [](const report::Report&) {}};
  co_return co_await mirror::fail_over(flow, options, who);
}

// Three records are copied. So are two more, which a group reads, and which the target is to lose.
class SwitchAfterTargetLoss : public Failback {
 protected:
  void SetUp() override {
    start();
    kept_size_ = size_of_copy();
    for (const char* key : {"fourth", "fifth"}) lost.push_back(write(orders, key, "first"));
    run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{5}));
    wait_until("the group's offset", [&] { return offset_on("B") >= Offset{5}; });
  }

  void lose_copies() { cut_copy_to(kept_size_); }
  void write_three_on_b() {
    for (const char* key : {"one", "two", "three"}) write(orders_on_b, key, "on B");
  }
  // B also loses a record of its own, which has reached A.
  void reverse_and_lose_copies() {
    command(Operation::reverse);
    lost.push_back(write(orders_on_b, "early", "on B"));
    wait(seconds{5});
    lose_copies();
    write_three_on_b();
    wait(seconds{10});
  }
  Offset offset_on(const std::string& site) {
    return run(committed_offset(world().client_settings(site), "billing", orders.partition));
  }
  void expect_lost_copies_to_be_rescued() {
    for (const RecordId id : lost) EXPECT_TRUE(is_rescued(world().model, id)) << world().model.describe(id);
  }

  std::vector<RecordId> lost;

 private:
  std::int64_t kept_size_ = 0;
};

TEST_F(SwitchAfterTargetLoss, AForcedFailoverReportsWhatIsLeftAndLowersTheGroup) {
  worker().kill();
  lose_copies();
  const mirror::SwitchResult result = run(fail_over_by_force(world()));
  EXPECT_EQ(result.promoted.at(0).last_copied.value, 2);
  EXPECT_EQ(offset_on("B"), Offset{3});
  write_three_on_b();
  start_worker();
  fail_back();
  expect_lost_copies_to_be_rescued();
}

TEST_F(SwitchAfterTargetLoss, AForcedFailoverSeesTheLossThoughApplicationsHaveMovedAlready) {
  worker().kill();
  lose_copies();
  write_three_on_b();
  const mirror::SwitchResult result = run(fail_over_by_force(world()));
  EXPECT_EQ(result.promoted.at(0).last_copied.value, 2);
  EXPECT_EQ(offset_on("B"), Offset{3});
  start_worker();
  fail_back();
  expect_lost_copies_to_be_rescued();
}

TEST_F(SwitchAfterTargetLoss, AFailbackReturnsWhatTookThePlaceOfCopiesLostAfterTheFailover) {
  command(Operation::failover);
  lose_copies();
  write_three_on_b();
  fail_back();
  expect_lost_copies_to_be_rescued();
}

TEST_F(SwitchAfterTargetLoss, AFailbackRescuesCopiesLostAfterTheReversal) {
  command(Operation::failover);
  reverse_and_lose_copies();
  fail_back();
  expect_lost_copies_to_be_rescued();
}

TEST_F(SwitchAfterTargetLoss, CopiesLostAfterAReversalThatSavedNothingAreSavedOnce) {
  worker().kill();
  write(orders, "stray", "on A");
  force_failover();
  start_worker();
  command(Operation::reverse,
          [](mirror::SwitchOptions& options) { options.rescue = mirror::RescueMode::append; });
  wait(seconds{5});
  lose_copies();
  write_three_on_b();
  wait(seconds{10});
  fail_back();
  for (const RecordId id : lost) EXPECT_EQ(std::ranges::count(ids({"B", {"rescued.orders", 0}}), id), 1);
}

TEST_F(SwitchAfterTargetLoss, AFailbackRescuesLostCopiesFromBeforeWhatTheReversalRescued) {
  worker().kill();
  lost.push_back(write(orders, "uncopied", "on A"));
  force_failover();
  start_worker();
  reverse_and_lose_copies();
  fail_back();
  expect_lost_copies_to_be_rescued();
  command(Operation::replay);
  for (const RecordId id : lost) EXPECT_TRUE(is_replayed(world().model, id));
}

TEST_F(SwitchAfterTargetLoss, ALaterFailbackDoesNotSaveAgainWhatAnEarlierOneHasRescued) {
  worker().kill();
  const RecordId rescued = write(orders, "uncopied", "on A");
  force_failover();
  command(Operation::failback);
  lose_copies();
  force_failover();
  start_worker();
  fail_back();
  expect_lost_copies_to_be_rescued();
  EXPECT_EQ(std::ranges::count(ids({"B", {"rescued.orders", 0}}), rescued), 1);
}

// B commits a transaction during a failover, which is copied back.
class CommitDuringFailover : public SwitchAfterTargetLoss {
 protected:
  void SetUp() override {
    SwitchAfterTargetLoss::SetUp();
    command(Operation::failover);
    const MakeBatch make = [&](const records::BatchHeader& header) {
      return make_batch(orders_on_b, 2, {}, header);
    };
    const std::function<void()> measure = [&] { size_before_commit = size_of_copy(); };
    run(commit_one_batch(world().client_settings("B"), orders.partition, make, measure));
    command(Operation::reverse);
    wait(seconds{5});
  }
  void cut_copy_and_wait(std::int64_t size) {
    cut_copy_to(size);
    wait(seconds{20});
  }

  std::int64_t size_before_commit = 0;
};

TEST_F(CommitDuringFailover, IsARiskIfTheTargetLosesItBeforeTheFailback) {
  cut_copy_and_wait(size_before_commit);
  command(Operation::failback);
  wait(seconds{5});
  EXPECT_EQ(count_risks("target lost records"), 1);
}

TEST_F(CommitDuringFailover, IsARiskIfTheTargetLosesItAfterTheFailback) {
  fail_back();
  cut_copy_and_wait(size_before_commit);
  EXPECT_EQ(count_risks("target lost records"), 1);
}

TEST_F(CommitDuringFailover, IsNoRiskAfterAnElectionThatLosesNothing) {
  cut_copy_and_wait(size_of_copy());
  fail_back();
  EXPECT_EQ(count_risks("target lost records"), 0);
}

class SwitchAfterLostCommit : public SwitchAfterTargetLoss {
 protected:
  SwitchAfterLostCommit() { scenario.is_exactly_once = true; }
};

TEST_F(SwitchAfterLostCommit, AFailbackRescuesTheAbortedCopies) {
  worker().kill();
  cut_copy_to(size_of_copy() - 1);
  force_failover();
  wait(seconds{15});
  start_worker();
  fail_back();
  EXPECT_TRUE(is_rescued(world().model, lost.back()));
}

TEST_F(SwitchAfterLostCommit, AnAbortMarkerInACopysPlaceIsNoLossOnTheSource) {
  const std::int64_t size = size_of_copy();
  for (const char* key : {"sixth", "seventh"}) write(orders, key, "first");
  wait(seconds{5});
  worker().kill();
  cut_copy_to(size + ((size_of_copy() - size) / 2));
  wait(seconds{15});
  start_worker();
  wait_for_missing_copies();
  EXPECT_FALSE(has_logged({"the source has lost"}));
}

}  // namespace
}  // namespace twinlog::simulation
