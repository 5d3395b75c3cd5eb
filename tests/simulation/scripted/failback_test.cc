// A failback after a forced failover that met something else: a cleaner, a deletion or a takeover.

#include "common/client/groups.h"
#include "common/client/retry.h"
#include "common/client/transactions.h"
#include "common/protocol/messages/produce.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/deletions.h"
#include "tests/simulation/mirror_maker.h"
#include "tests/simulation/scripted/script.h"
#include "tests/simulation/switch_checks.h"
#include "tests/simulation/switch_commands.h"
#include "tests/simulation/switches.h"
#include "tests/simulation/table_checks.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

using mirror::Operation;

Task<> commit_offset(client::SiteSettings site, std::string group, TopicPartition partition, Offset offset) {
  client::Cluster cluster{std::move(site)};
  client::CommittedOffsets offsets;
  offsets[partition].offset = offset;
  co_await client::with_retries(client::commit_offsets, cluster, group, offsets);
}

using MakeBatch = std::function<records::Batch(const records::BatchHeader&)>;

Task<> commit_one_batch(client::SiteSettings site, TopicPartition partition, MakeBatch make,
                        std::function<void()> before_commit) {
  const std::string name = "application";
  const Duration timeout{8000};
  client::Cluster cluster{site};
  const auto producer = co_await client::with_retries(client::init_transactions, cluster, name, timeout);
  const std::set<TopicPartition> partitions{partition};
  co_await client::add_to_transaction(cluster, producer, partitions);
  const records::Batch batch =
      make({.transactional = true, .producer = {producer.id, producer.epoch, Sequence{0}}});
  co_await produce_batch(site, partition, batch, name);
  before_commit();
  co_await client::commit_transaction(cluster, producer);
}

class Failback : public Script {
 protected:
  Failback() { scenario.keeps_names = scenario.has_switches = true; }

  void start(Cleanup cleanup = Cleanup::keep) {
    scenario.topics.front().cleanup = cleanup;
    start_sites();
    expect_switches(world(), scenario.topics.front());
    for (const char* key : {"kept", "deleted", "changed"}) write(orders, key, "first");
    start_worker();
    wait_until("the copies", [&] { return ids(copy_of(orders)).size() == 3; });
    wait(seconds{3});
  }

  void command(Operation operation, const std::function<void(mirror::SwitchOptions&)>& change = {}) {
    SwitchCommand command{operation, quick_switch};
    if (change) change(command.options);
    run(insist_on(world(), command));
  }

  void force_failover() {
    command(Operation::failover, [](mirror::SwitchOptions& options) { options.force = true; });
  }

  void fail_back() {
    command(Operation::failback);
    wait(seconds{5});
    EXPECT_EQ(find_unaccounted(world().model), "");
    EXPECT_EQ(find_changed_key(world().model, scenario.copy_name("A", "")), "");
  }

  void rescue_a_record_ahead_of(const std::string& group) {
    start();
    run(commit_offset(world().client_settings("A"), group, orders.partition, Offset{1}));
    wait(seconds{5});
    worker().kill();
    write(orders, "new", "on A");
    force_failover();
    start_worker();
    fail_back();
  }

  // The worker copies a record with this key, and is killed before its progress is stored.
  void copy_without_recording(const std::string& key) {
    const auto tap = world().network.add_tap([&](Message& message) {
      if (message.is_request && message.is<protocol::ProduceRequest>() && message.contains("mm2-twinlog"))
        message.delay = for_ever;
    });
    const RecordId id = write(orders, key, "first");
    wait_until("the copy", [&] { return std::ranges::count(ids(copy_of(orders)), id) == 1; });
    worker().kill();
  }

  // A commits a transaction of one record, which is copied, and then loses the commit. The flow is failed
  // over.
  RecordId lose_a_commit() {
    const RecordId id = world().model.next_id();
    Broker::Backup backup;
    const MakeBatch make = [&](const records::BatchHeader& header) {
      return make_batch(orders, 1, {}, header);
    };
    const std::function<void()> back_up = [&] { backup = broker("A").back_up(); };
    run(commit_one_batch(world().client_settings("A"), orders.partition, make, back_up));
    wait(seconds{3});
    command(Operation::failover, [](mirror::SwitchOptions& options) {
      options.force = true;
      options.fences = false;
    });
    restore("A", backup);
    return id;
  }

  mirror::Verdict verify() { return verdict_on(run(run_verify(world(), seconds{20})).value()); }

  // Only new segments make the cleaner run.
  void wait_for_cleaning(const LogName& log, RecordId id) {
    const auto is_cleaned = [&] {
      write(log, "changed", "again on " + log.site);
      return !world().model.logs.at(log).find(id).front()->is_present;
    };
    wait_until("the cleaner", is_cleaned);
  }

  std::vector<std::string> keys_in(const LogName& log) {
    std::vector<std::string> keys;
    for (const auto& [key, record] : table_in(world().model, world().model.logs.at(log))) keys.push_back(key);
    return keys;
  }

  std::ptrdiff_t count_risks(const std::string& kind) {
    return std::ranges::count(status().risks, kind, &mirror::Risk::kind);
  }

  const LogName orders_on_b{"B", orders.partition};
};

TEST_F(Failback, DeletesAKeyWhoseTombstoneTheTargetHasCleaned) {
  start(Cleanup::compact);
  force_failover();
  wait_for_cleaning(orders_on_b, write(orders_on_b, "deleted", std::nullopt));
  fail_back();
  EXPECT_THAT(keys_in(orders), ElementsAre("changed", "kept"));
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
  const auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client == &worker().host && message.is_request && message.contains("cut off"))
      message.delay = seconds{15};
  });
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
  const auto tap = world().network.add_tap([&](Message& message) {
    if (message.is_request && &message.server == &broker("B").host && message.contains("cut off") &&
        &message.client == &worker().host)
      message.delay = seconds{60};
  });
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

TEST_F(Failback, DeletesAKeyWhoseStrayTombstoneTheSourceHasCleanedSinceTheReversal) {
  start(Cleanup::compact);
  const auto unfenced = [](mirror::SwitchOptions& options) { options.fences = false; };
  command(Operation::failover, unfenced);
  command(Operation::reverse, unfenced);
  wait_for_cleaning(orders, write(orders, "deleted", std::nullopt));
  fail_back();
  EXPECT_THAT(keys_in(orders_on_b), ElementsAre("changed", "kept"));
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

}  // namespace
}  // namespace twinlog::simulation
