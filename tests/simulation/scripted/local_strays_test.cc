// Applications write to B's own topic after an undo has taken them back to A.

#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

class LocalStrays : public Failback {
 protected:
  void write_a_stray_after_an_undo() {
    scenario.keeps_names = false;
    start();
    command(Operation::failover);
    run(provide_topic(world(), "B", scenario.topics.front()));
    command(Operation::undo);
    wait(seconds{5});
    stray = write(orders_on_b, "stray", "on B");
    EXPECT_EQ(count_risks("stray writes"), 1);
  }

  // The replay's writes that hold this text never arrive.
  void fail_to_replay(const std::string& text) {
    const auto tap = world().network.add_tap([&](Message& message) {
      if (message.is_request && message.is<protocol::ProduceRequest>() && message.contains(text))
        message.delay = for_ever;
    });
    const SwitchCommand replay{Operation::replay, quick_switch};
    EXPECT_TRUE(run(io::error_of(carry_out(world(), replay))).has_value());
    EXPECT_EQ(count_risks("unread rescued records"), 1);
    EXPECT_EQ(count_risks("stray writes"), 0);
  }

  void expect_it_once_after_a_replay_and_a_round_trip() {
    command(Operation::replay);
    wait(seconds{10});
    EXPECT_THAT(status().risks, IsEmpty());
    command(Operation::failover);
    const RecordId later = write(orders_on_b, "later", "on B");
    command(Operation::reverse);
    wait(seconds{15});
    const std::vector<mirror::FlowStatus> flows = run(run_status(world())).value();
    for (const mirror::FlowStatus& flow : flows) EXPECT_THAT(flow.risks, IsEmpty());
    fail_back();
    EXPECT_EQ(std::ranges::count(ids(orders), stray), 1);
    EXPECT_THAT(ids({"A", {"B.orders", 0}}), ElementsAre(later));
    wait(seconds{10});
    EXPECT_THAT(status().risks, IsEmpty());
    EXPECT_EQ(verify(), mirror::Verdict::identical);
  }

  RecordId stray{};
};

TEST_F(LocalStrays, ThatWereReplayedAreNotCopiedBackByTheNextFailback) {
  write_a_stray_after_an_undo();
  expect_it_once_after_a_replay_and_a_round_trip();
}

TEST_F(LocalStrays, AreSavedByTheNextReplayIfOneFailsToSaveThem) {
  write_a_stray_after_an_undo();
  fail_to_replay("twinlog.origin.site");
  expect_it_once_after_a_replay_and_a_round_trip();
}

TEST_F(LocalStrays, AreNotCopiedBackThoughTheirReplayTookTwoTries) {
  write_a_stray_after_an_undo();
  fail_to_replay("twinlog.replayed");
  expect_it_once_after_a_replay_and_a_round_trip();
}

}  // namespace
}  // namespace twinlog::simulation
