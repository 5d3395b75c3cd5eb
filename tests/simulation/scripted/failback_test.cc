// What a failback rescues and returns, amid deletions, takeovers and subsets of topics or groups.

#include "tests/simulation/scripted/failback.h"
#include "common/protocol/messages/list_offsets.h"

namespace twinlog::simulation {
namespace {

TEST_F(Failback, RescuesATopicThatWasRecreatedBeforeTheFailover) {
  start();
  worker().kill();
  give_up_records(world().model, "orders");
  run(delete_topic(world(), orders));
  run(provide_topic(world(), "A", scenario.topics.front()));
  const RecordId uncopied = write(orders, "new", "on A");
  force_failover();
  const RecordId gained = write(orders_on_b, "new", "on B");
  start_worker();
  fail_back();
  EXPECT_THAT(ids(orders), ElementsAre(uncopied, gained));
  EXPECT_TRUE(is_rescued(world().model, uncopied));
}

TEST_F(Failback, ReturnsATopicWhoseLinkNeverStartedAfterTheTakeover) {
  start();
  worker().kill();
  const TopicPlan topic{"users"};
  const LogName users{"A", {topic.name, 0}};
  world().scenario.topics = {topic};
  expect_switches(world(), topic);
  run(provide_topic(world(), "A", topic));
  const RecordId copied = write(users, "old", "on A");
  run(run_mirror_maker(world()));
  const RecordId uncopied = write(users, "new", "on A");
  force_failover();
  const RecordId gained = write(copy_of(users), "new", "on B");
  start_worker();
  fail_back();
  EXPECT_THAT(ids(users), ElementsAre(copied, uncopied, gained));
  EXPECT_THAT(ids(copy_of(users)), ElementsAre(copied, gained));
  EXPECT_TRUE(is_rescued(world().model, uncopied));
}

TEST_F(Failback, LetsAWriteBeReplayedThatAnUnfencedTargetTookAfterTheDrain) {
  start();
  worker().kill();
  write(orders, "new", "on A");
  force_failover();
  start_worker();
  bool is_rescuing = false;
  const auto tap = world().network.add_tap([&](Message& message) {
    const bool appends = message.is_request && &message.client == &world().operator_host &&
                         message.contains("twinlog.origin.site");
    if (appends && !std::exchange(is_rescuing, true)) message.delay = seconds{2};
  });
  SwitchCommand failback{Operation::failback, quick_switch};
  failback.options.fences = false;
  failback.options.rescue = mirror::RescueMode::append;
  Process process{world().operator_host};
  process.run_to_end(carry_out(world(), failback));
  wait_until("the rescue", [&] { return is_rescuing; });
  const RecordId stray = write(orders_on_b, "stray", "on B");
  wait_until("the failback's end", [&] { return !process.is_running(); });

  wait(seconds{5});
  EXPECT_THAT(status().risks,
              testing::Contains(testing::Field(&mirror::Risk::detail, HasSubstr("has 1 record that"))));
  command(Operation::replay);
  EXPECT_EQ(std::ranges::count(ids(orders), stray), 1);
}

TEST_F(Failback, ARescuedRecordIsUnreadAgainWhenAFailoverTakesItsReaderAway) {
  rescue_a_record_ahead_of("billing");
  EXPECT_EQ(count_risks("unread rescued records"), 0);
  command(Operation::failover);
  EXPECT_EQ(count_risks("unread rescued records"), 1);
}

TEST_F(Failback, ARescuedRecordIsUnreadAgainWhenAFailoverLeavesItsReaderOut) {
  rescue_a_record_ahead_of("billing");
  command(Operation::failover,
          [](mirror::SwitchOptions& options) { options.choice.groups = {{"search"}, {}}; });
  EXPECT_EQ(count_risks("unread rescued records"), 1);
}

TEST_F(Failback, ARescuedRecordIsUnreadAgainWhenAGroupThatBeganOnTheTargetPassesIt) {
  rescue_a_record_ahead_of("billing");
  run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{4}));
  command(Operation::failover);
  EXPECT_EQ(count_risks("unread rescued records"), 0);
  run(commit_offset(world().client_settings("B"), "search", orders.partition, Offset{3}));
  fail_back();
  EXPECT_EQ(count_risks("unread rescued records"), 1);
}

TEST_F(Failback, ARescuedRecordIsUnreadAgainWhenAGroupThatWasLeftOutIsMovedPastIt) {
  start();
  run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{1}));
  wait(seconds{5});
  worker().kill();
  write(orders, "new", "on A");
  force_failover();
  start_worker();
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.choice.groups = {{"search"}, {}}; });
  EXPECT_EQ(count_risks("unread rescued records"), 0);
  write(orders, "newer", "on A");
  wait_until("the copy", [&] { return ids(orders_on_b).size() == 4; });
  run(worker().stop());
  run(commit_offset(world().client_settings("B"), "billing", orders.partition, Offset{4}));
  command(Operation::failback);
  EXPECT_EQ(count_risks("unread rescued records"), 1);
}

TEST_F(Failback, TakesNoLateMarkerInALocalTopicForAStrayWrite) {
  scenario.keeps_names = false;
  start();
  command(Operation::failover);
  run(provide_topic(world(), "B", scenario.topics.front()));
  write(orders_on_b, "new", "on B");
  run(begin_transaction(world().client_settings("B"), orders.partition, seconds{20}));
  command(Operation::failback);
  wait_for_log({"B1", "aborting the transaction"});
  wait(seconds{1});
  EXPECT_EQ(count_risks("stray writes"), 0);
}

TEST_F(Failback, ThatAppendsLetsTheTargetsStrayWritesBeReplayed) {
  start();
  const RecordId stray = write(orders_on_b, "stray", "on B");
  write(orders, "new", "on A");
  wait_for_log({"no link wrote"});
  command(Operation::failover);
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.rescue = mirror::RescueMode::append; });
  command(Operation::replay);
  EXPECT_EQ(std::ranges::count(ids(orders), stray), 1);
}

TEST_F(Failback, ThatAppendsAfterAReverseThatSavedLetsAllBeReplayed) {
  start();
  worker().kill();
  const RecordId saved = write(orders, "new", "on A");
  command(Operation::failover, [](mirror::SwitchOptions& options) {
    options.force = true;
    options.fences = false;
  });
  start_worker();
  command(Operation::reverse);
  const RecordId stray = write(orders, "stray", "on A");
  write(orders_on_b, "new", "on B");
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.rescue = mirror::RescueMode::append; });
  command(Operation::replay);
  EXPECT_TRUE(is_replayed(world().model, saved));
  EXPECT_TRUE(is_replayed(world().model, stray));
}

TEST_F(Failback, AReplayLeavesOutATopicThatHasBeenDeletedSince) {
  scenario.topics.push_back({"users"});
  const LogName users{"A", {"users", 0}};
  start();
  expect_switches(world(), scenario.topics.back());
  worker().kill();
  const RecordId uncopied = write(orders, "new", "on A");
  write(users, "new", "on A");
  force_failover();
  start_worker();
  fail_back();
  give_up_records(world().model, "users");
  run(delete_topic(world(), users));
  command(Operation::replay);
  EXPECT_TRUE(is_replayed(world().model, uncopied));
  EXPECT_EQ(count_risks("unread rescued records"), 1);
}

TEST_F(Failback, GivesUpTheOffsetOfAGroupThatWasLeftInATopicWhichIsDeleted) {
  start();
  command(Operation::failover);
  run(commit_offset(world().client_settings("B"), "billing", orders.partition, Offset{2}));
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.choice.groups = {{"search"}, {}}; });
  EXPECT_EQ(count_risks("group not moved"), 1);
  give_up_records(world().model, "orders");
  run(delete_topic(world(), orders));
  command(Operation::failback);
  EXPECT_EQ(count_risks("group not moved"), 0);
}

TEST_F(Failback, OfOneTopicAndAnUndoOfTheOtherLeaveNoReverseFlow) {
  scenario.topics.push_back({"users"});
  start();
  command(Operation::failover);
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.choice.topics = {{"orders"}, {}}; });
  EXPECT_EQ(run(run_status(world())).value().size(), 2);
  command(Operation::undo);
  EXPECT_EQ(run(run_status(world())).value().size(), 1);
}

TEST_F(Failback, AStrayWriteToTheLocalTopicAfterAnUndoIsRescuedOnce) {
  scenario.keeps_names = false;
  start();
  const auto fail_over = [this] {
    command(Operation::failover);
    run(provide_topic(world(), "B", scenario.topics.front()));
  };
  const auto expect_stray_replayed = [this] {
    const RecordId stray = write({"B", orders.partition}, "stray", "on B");
    wait(seconds{5});
    EXPECT_NE(status().verdict(), mirror::FlowVerdict::ready);
    command(Operation::replay);
    EXPECT_EQ(std::ranges::count(ids(orders), stray), 1);
  };
  // The second undo finds a topic that was there before its failover.
  for (int round = 0; round < 2; ++round) {
    fail_over();
    command(Operation::undo);
    expect_stray_replayed();
  }
  EXPECT_EQ(ids(orders).size(), 5U);
}

TEST_F(Failback, AfterTheLastPromotedTopicIsRetiredLetsNewTopicsBeMirrored) {
  scenario.topics.push_back({"users"});
  start();
  command(Operation::failover);
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.choice.topics = {{"orders"}, {}}; });
  command(Operation::retire, [](mirror::SwitchOptions& options) { options.choice.topics = {{"users"}, {}}; });
  command(Operation::failback);
  const auto phases = run(await_phases(world(), "later"));
  EXPECT_EQ(phases.at("later"), mirror::Phase::mirroring);
  EXPECT_EQ(phases.at("users"), mirror::Phase::retired);
  EXPECT_EQ(run(run_status(world())).value().size(), 1);
}

TEST_F(Failback, DoesNotRepeatAnEarlierRescueOfATopicThatIsDeletedOnTheTarget) {
  scenario.topics.push_back({"users"});
  rescue_a_record_ahead_of("billing");
  force_failover();
  give_up_records(world().model, "orders");
  run(delete_topic(world(), orders_on_b));
  command(Operation::reverse);
  command(Operation::failback);
  EXPECT_EQ(ids({"B", {"rescued.orders", 0}}).size(), 1);
}

TEST_F(Failback, NoTopicIsRetiredWhileItsOffsetsAreUnknown) {
  start();
  worker().kill();
  write(orders, "uncopied", "on A");
  force_failover();
  const auto tap = world().network.add_tap([](Message& message) {
    message.resets_connection = message.is<protocol::ListOffsetsRequest>() && message.contains("orders");
  });
  const SwitchCommand retire{Operation::retire};
  const std::function<Task<>()> steps = [&] { return carry_out(world(), retire); };
  EXPECT_FALSE(run(run_command(world().operator_host, retire.text(), steps)));
}

TEST_F(Failback, OfOneTopicLeavesAnotherPromotedWhoseLinkHadNotStarted) {
  start();
  worker().kill();
  const TopicPlan users{"users"};
  expect_switches(world(), users);
  for (const char* site : {"A", "B"}) run(provide_topic(world(), site, users));
  force_failover();
  const RecordId gained = write({"B", {"users", 0}}, "new", "on B");
  start_worker();
  command(Operation::failback,
          [](mirror::SwitchOptions& options) { options.choice.topics = {{"orders"}, {}}; });
  fail_back();
  EXPECT_THAT(ids({"A", {"users", 0}}), ElementsAre(gained));
}

TEST_F(Failback, ForgetsAGroupThatWasLeftInTheSourcesCopy) {
  scenario.keeps_names = false;
  start();
  command(Operation::failover);
  run(provide_topic(world(), "B", scenario.topics.front()));
  write(orders_on_b, "new", "on B");
  fail_back();
  run(commit_offset(world().client_settings("A"), "billing", {"B.orders", 0}, Offset{1}));
  command(Operation::failover, [](mirror::SwitchOptions& options) {
    options.choice = {.topics = {{"orders"}, {}}, .groups = {{"search"}, {}}};
  });
  EXPECT_EQ(count_risks("group not moved"), 1);
  fail_back();
  EXPECT_EQ(count_risks("group not moved"), 0);
}

TEST_F(Failback, CopiesBackThoughAReplacedLeaderStillServesTheReverseFlowsState) {
  scenario.sites.front().brokers = 3;
  start();
  force_failover();
  fail_back();
  force_failover();
  const RecordId on_b = write(orders_on_b, "new", "on B");
  worker().kill();
  wait(seconds{10});

  // That leader is cut off once the command has read from it for its first step with seeds.
  const Host* leader = nullptr;
  std::vector<std::shared_ptr<void>> blocks;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (!message.is_request || !blocks.empty() || !message.contains("mm2-twinlog.")) return;
    if (message.is<protocol::ListOffsetsRequest>() && message.contains("mm2-twinlog.B"))
      leader = &message.server;
    if (!message.is<protocol::ProduceRequest>() || !message.contains("orders") || leader == nullptr) return;
    for (const Broker* other : world().site("A").nodes()) {
      if (&other->host != leader) blocks.push_back(world().network.block(*leader, other->host));
    }
    message.delay = seconds{4};
  });
  command(Operation::failback);
  EXPECT_FALSE(blocks.empty());
  EXPECT_THAT(ids(orders), testing::Contains(on_b));
}

}  // namespace
}  // namespace twinlog::simulation
