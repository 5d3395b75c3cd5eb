// Telling whether the target has lost copies.

#include "common/client/partition_io.h"
#include "common/io/loop.h"
#include "common/protocol/messages/init_producer_id.h"
#include "common/protocol/messages/list_offsets.h"
#include "common/protocol/messages/produce.h"
#include "common/records/marker.h"
#include "mirror/state/inbound_flows.h"
#include "mirror/sync/current_progress.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/scripted/script.h"
#include "tests/simulation/workload.h"
#include "tests/unit/support/memory_disk.h"

namespace twinlog::simulation {
namespace {

// Of the transactions' batches that the partition still has.
Task<std::vector<std::string>> list_transactional(client::SiteSettings site, TopicPartition partition) {
  client::Cluster cluster{std::move(site)};
  const auto fetched =
      co_await client::fetch_once(cluster, partition, Offset{0}, protocol::IsolationLevel::read_uncommitted);
  std::vector<std::string> kinds;
  records::BatchSplitter batches{fetched.records.bytes};
  while (const std::optional<records::Batch> batch = batches.next()) {
    if (const std::optional<records::Marker> marker = records::read_marker(*batch)) {
      kinds.emplace_back(marker->commit ? "commit" : "abort");
    } else if (batch->header().transactional) {
      kinds.emplace_back(batch->header().record_count > 0 ? "records" : "empty");
    }
  }
  co_return kinds;
}

// Whether a reader that accepts an earlier reading still finds the flow from A, whose state was cut short.
Task<bool> finds_flow_after_restore(client::SiteSettings site, Broker& broker, Broker::Backup backup) {
  client::Cluster cluster{std::move(site)};
  mirror::InboundFlows flows{cluster, ""};
  const Instant first_reading = steady_now();
  co_await flows.read_as_of(first_reading);
  broker.kill();
  broker.restore(std::move(backup));
  broker.start();
  co_await io::sleep_for(seconds{1});
  while (flows.flows().at("A").store) co_await io::error_of(flows.read_as_of(steady_now()));
  co_await flows.read_as_of(first_reading);
  co_return flows.flows().at("A").store != nullptr;
}

// Whether a store finds that its topic was restored, and has the same leader epoch and length again.
Task<bool> finds_restore_in_same_epoch(client::SiteSettings site, Broker& broker) {
  client::Cluster cluster{std::move(site)};
  mirror::StateStore store{cluster, "A"};
  const Broker::Backup backup = broker.back_up();
  const std::vector<client::Message> message{mirror::state_record::reversed(false)};
  for (const bool is_restored : {false, true}) {
    broker.kill();
    if (is_restored) broker.restore(backup);
    broker.start();
    co_await io::sleep_for(seconds{1});
    co_await client::append(cluster, store.partition(), message);
    if (!is_restored) co_await store.load();
  }
  const std::optional<Error> failure = co_await io::error_of(store.follow());
  co_return failure && failure->is(ErrorKind::state_lost);
}

Task<> restore_and_reconnect(Broker& broker, Broker::Backup backup, std::shared_ptr<void> block) {
  co_await io::sleep_for(seconds{1});
  broker.kill();
  broker.restore(std::move(backup));
  broker.start();
  co_await io::sleep_for(seconds{1});
  block.reset();
}

// Whether a write lands that began while B was out of reach, and was then restored.
Task<bool> writes_after_restore(World& world, Broker::Backup backup) {
  Broker& broker = world.site("B").brokers.front();
  client::Cluster cluster{world.client_settings("B")};
  mirror::StateStore store{cluster, "A"};
  co_await store.load();
  io::Scope restoring;
  restoring.spawn(restore_and_reconnect(broker, std::move(backup),
                                        world.network.block(world.application_host, broker.host)));
  store.journal().note(mirror::state_record::reversed(true));
  for (int tries = 0; tries < 2; ++tries) co_await io::error_of(store.store_notes());
  mirror::StateStore fresh{cluster, "A"};
  co_await fresh.load();
  co_return fresh.state().commands().is_reversed;
}

Task<ProducerId> new_producer_id(client::SiteSettings site) {
  client::Cluster cluster{std::move(site)};
  const protocol::InitProducerIdRequest request;
  const auto connection = co_await cluster.any_broker();
  const auto response = co_await connection->call(request);
  co_return response.producer_id;
}

Task<bool> is_progress_current(World& world) {
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front())};
  co_await flow.store.load();
  const mirror::CurrentProgress all_progress = co_await mirror::CurrentProgress::look(flow);
  co_return all_progress.find({"orders", 0}) != nullptr;
}

Task<LeaderEpoch> stored_target_epoch(client::SiteSettings site) {
  client::Cluster cluster{std::move(site)};
  mirror::StateStore store{cluster, "A"};
  co_await store.load();
  co_return store.state().position({"orders", 0})->target_epoch;
}

class TargetLosses : public Script {
 protected:
  // Returns when the link's start is stored. Reading that back takes a while longer.
  void start_worker_slowly() {
    Instant stored_on;  // When that connection was made.
    bool is_waiting = false;
    const auto tap = world().network.add_tap([&](Message& message) {
      if (&message.client != &worker().host || !message.contains("mm2-twinlog")) return;
      if (message.is<protocol::ProduceRequest>() && message.contains("A.orders"))
        stored_on = message.connected;
      if (message.connected == stored_on && !message.is_request &&
          message.is<protocol::ListOffsetsRequest>() && !std::exchange(is_waiting, true))
        message.delay = seconds{5};
    });
    start_worker();
    wait_until("the store", [&] { return is_waiting; });
    wait(seconds{2});
    ASSERT_NE(ids(copy_of(orders)), ids(orders));
  }
};

TEST_F(TargetLosses, ALossIsNoticedThoughItCameWhileALinkWasStarting) {
  scenario.request_timeout = seconds{30};
  start_copying();
  run(worker().stop());
  append(orders, 5);

  start_worker_slowly();
  cut_copy_to(0);
  wait_for_missing_copies();
}

TEST_F(TargetLosses, ALinkWritesOnlyInTheLeaderEpochThatItHasStored) {
  start_copying();
  run(worker().stop());
  append(orders, 5);

  start_worker_slowly();
  broker("B").start();
  const auto freeze_at_first_copy = world().network.add_tap([&](Message& message) {
    if (message.is<protocol::ProduceRequest>() && message.contains("A.orders") && !message.contains("mm2-"))
      worker().host.is_frozen = true;
  });
  wait_for_copies();
  EXPECT_EQ(run(stored_target_epoch(world().client_settings("B"))), LeaderEpoch{1});
}

TEST_F(TargetLosses, AnotherWritersRecordShowsALossThoughTheLastOriginalIsCleaned) {
  scenario.topics.front().cleanup = Cleanup::compact;
  start_sites();
  start_worker();
  write(orders, "early", "first");
  wait_for_copies();
  const std::int64_t size = size_of_copy();
  write(orders, "kept", "first");
  const RecordId last = write(orders, "changed", "first");
  wait_for_copies();
  run(worker().stop());

  cut_copy_to(size);
  for (const char* key : {"one", "two", "three"}) write(copy_of(orders), key, "on B");
  wait_until("the cleaner", [&] {
    write(orders, "changed", "again");
    return !world().model.logs.at(orders).find(last).front()->is_present;
  });
  start_worker();
  wait_for_missing_copies();
}

TEST_F(TargetLosses, ASourcesRestoreIsNoticedThoughItCameWhileALinkWasStarting) {
  start_copying();
  const Broker::Backup backup = broker("A").back_up();
  restore("A", broker("A").back_up());
  append(orders, 5);
  wait_for_copies();
  run(worker().stop());
  append(orders, 1);

  start_worker_slowly();
  restore("A", backup);
  append(orders, 8);
  wait_for_missing_copies();
}

// The parameter says whether the link knows of the other writer before the loss.
class CleanedTargetLosses : public Script, public testing::WithParamInterface<bool> {};

INSTANTIATE_TEST_SUITE_P(OtherWriters, CleanedTargetLosses, testing::Bool());

TEST_P(CleanedTargetLosses, TheLeaderEpochShowsALossThoughAllThatTookTheCopiesPlaceIsCleaned) {
  scenario.topics.front().cleanup = Cleanup::compact;
  start_sites();
  start_worker();
  write(orders, "early", "first");
  wait_for_copies();
  const LogName copy = copy_of(orders);
  if (GetParam()) write(copy, "own", "on B");
  const std::int64_t size = size_of_copy();
  write(orders, "kept", "first");
  wait_for_missing_copies();
  wait(seconds{15});
  run(worker().stop());

  cut_copy_to(size);
  const RecordId in_its_place = write(copy, "own", "on B");
  wait_until("the cleaner", [&] {
    write(copy, "own", "again");
    return !world().model.logs.at(copy).find(in_its_place).front()->is_present;
  });
  start_worker();
  wait_for_missing_copies();
}

TEST_F(TargetLosses, ALostCommitIsNoticedThoughTheAbortedCopiesAreCleaned) {
  constexpr std::int64_t marker_size = 78;
  scenario.is_exactly_once = true;
  scenario.topics.front().cleanup = Cleanup::compact;
  start_sites();
  start_worker();
  write(orders, "own", "first");
  const RecordId early = write(orders, "early", "first");
  for (const char* value : {"second", "third", "fourth"}) write(orders, "own", value);
  wait_for_copies();
  write(orders, "kept", "first");
  wait_for_copies();
  run(worker().stop());

  cut_copy_to(size_of_copy() - marker_size);
  const LogName copy = copy_of(orders);
  wait_until("the cleaner", [&] {
    write(copy, "own", "on B");
    return read_file(*broker("B").back_up(), first_segment_of_copy()).find("kept") == std::string::npos;
  });
  start_worker();
  wait_for_missing_copies();
  EXPECT_EQ(std::ranges::count(ids(copy), early), 1);
}

TEST_F(TargetLosses, ACleanedCommitBeforeALaterAbortIsNoLoss) {
  scenario.is_exactly_once = true;
  scenario.topics.front().cleanup = Cleanup::compact;
  start_sites();
  start_worker();
  const RecordId superseded = write(orders, "shared", "on A");
  wait_for_copies();
  wait(seconds{3});
  const LogName copy = copy_of(orders);
  const auto clean_until = [&](const std::vector<std::string>& left) {
    wait_until("the cleaner", [&] {
      write(copy, "shared", "on B");
      return run(list_transactional(world().client_settings("B"), copy.partition)) == left;
    });
  };
  clean_until({"commit"});
  {
    const auto tap = hold_back_commits("");
    const RecordId aborted = write(orders, "aborted", "first");
    wait_until("the open transaction",
               [&] { return world().model.logs.at(copy).undecided.contains(aborted); });
    worker().kill();
  }
  run(broker("B").stop());
  broker("B").start();
  wait_until("the abort", [&] { return world().model.logs.at(copy).undecided.empty(); }, seconds{120});
  clean_until({"abort"});
  start_worker();
  wait_for_missing_copies();
  EXPECT_EQ(std::ranges::count(ids(copy), superseded), 1);
  EXPECT_FALSE(has_logged({"the target has lost"}));
}

TEST_F(TargetLosses, AForeignWriteIsFoundInThePlaceOfLostAbortedCopies) {
  scenario.is_exactly_once = true;
  start_copying();
  const LogName copy = copy_of(orders);
  const std::int64_t size = size_of_copy();
  {
    const auto tap = hold_back_commits("");
    append(orders, 5);
    wait_until("the open transaction", [&] { return world().model.logs.at(copy).undecided.size() == 5; });
    worker().kill();
  }
  run(run_pause(world(), true));
  start_worker();
  wait(seconds{70});
  run(worker().stop());

  cut_copy_to(size);
  for (int writes = 0; writes < 8; ++writes) write(copy, "stray", "on B");
  run(run_pause(world(), false));
  start_worker();
  wait_for_log({"has 8 records that no link wrote"});
}

TEST_F(TargetLosses, AGroupIsNotPlacedByASiblingsProgressFromBeforeALoss) {
  scenario.layout = Layout::fan_in;
  scenario.sites.push_back({"C"});
  scenario.flows.push_back({"C", "B"});
  scenario.keeps_names = scenario.is_exactly_once = true;
  start_sites();
  const LogName on_c{"C", orders.partition};
  const LogName copy = copy_of(orders);
  run(provide_topic(world(), "C", scenario.topics.front()));
  world().expect_copies(scenario.topics.front(), "C", "B");
  start_worker();
  append(orders, 5);
  wait_until("A's copies", [&] { return ids(copy).size() == 5; });
  append(on_c, 5);
  wait_until("C's copies", [&] { return ids(copy).size() == 10; });
  wait(seconds{5});
  run(worker().stop());

  cut_copy_to(0);
  run(broker("A").stop());
  const auto tap = hold_back_commits("C->B");
  start_worker();
  wait_until("C's open transaction", [&] { return world().model.logs.at(copy).undecided.size() == 5; });
  broker("A").start();
  run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{5}));
  wait(seconds{15});
  EXPECT_EQ(run(committed_offset(world().client_settings("B"), "billing", copy.partition)), Offset{0});
}

TEST_F(TargetLosses, ProgressIsStoredThoughTheCoordinatorGivesOutAnEpochAgain) {
  const std::string transactions = "/data/__transaction_state-0/00000000000000000000.log";
  scenario.is_exactly_once = true;
  scenario.topics.push_back({"users"});
  start_copying();
  const auto copy_in_one_session = [&](const LogName& log) {
    run(worker().stop());
    append(log, 5);
    start_worker();
    wait_for_copies();
    wait(seconds{3});
  };
  const std::int64_t size = broker("B").size_of(transactions);
  copy_in_one_session(orders);
  run(worker().stop());
  cut_on_target(transactions, size);
  start_worker();
  append({"A", {"users", 0}}, 5);
  wait_for_copies();
  copy_in_one_session({"A", {"users", 0}});
}

TEST_F(TargetLosses, OtherFlowsReadAStateAgainThatWasCutShort) {
  start_copying();
  const Broker::Backup backup = broker("B").back_up();
  append(orders, 5);
  wait_for_copies();
  run(worker().stop());
  EXPECT_TRUE(run(finds_flow_after_restore(world().client_settings("B"), broker("B"), backup)));
}

TEST_F(TargetLosses, ARestoredStateIsNoticedThoughItsEpochAndEndAreTheSame) {
  start_copying();
  run(worker().stop());
  EXPECT_TRUE(run(finds_restore_in_same_epoch(world().client_settings("B"), broker("B"))));
}

TEST_F(TargetLosses, NothingThatWasDecidedBeforeARestoreIsStoredAfterIt) {
  start_copying();
  const Broker::Backup backup = broker("B").back_up();
  append(orders, 5);
  wait_for_copies();
  run(worker().stop());
  EXPECT_FALSE(run(writes_after_restore(world(), backup)));
}

TEST_F(TargetLosses, GroupsAreNotSyncedByAMapWhoseCopiesAreLost) {
  start_copying();
  worker().kill();
  broker("B").start();
  wait(seconds{1});
  EXPECT_TRUE(run(is_progress_current(world())));
  cut_copy_to(0);
  EXPECT_FALSE(run(is_progress_current(world())));
}

TEST_F(TargetLosses, ARestoredEngineGivesOutNoProducerIdAgain) {
  start_sites();
  const auto next_id = [&] { return run(new_producer_id(world().client_settings("B"))); };
  for (int block = 0; block < 2; ++block) {
    wait(seconds{1});
    const Broker::Backup backup = broker("B").back_up();
    restore("B", broker("B").back_up());
    const ProducerId forgotten = next_id();
    restore("B", backup);
    EXPECT_GT(next_id(), forgotten);
  }
}

using QuickRestart = Script;

TEST_F(QuickRestart, ALinkThatHasJustStartedNoticesTheLoss) {
  start_sites();
  append(orders, 2);
  start_worker();
  wait_for_copies();
  cut_copy_to(0);
  append(orders, 1);
  wait_for_missing_copies();
  EXPECT_EQ(ids(copy_of(orders)), ids(orders));
}

TEST_F(QuickRestart, ALinkThatHasNotWrittenYetNoticesTheLoss) {
  start_copying();
  run(worker().stop());
  start_worker();
  wait(Duration{300});
  cut_copy_to(0);
  write(copy_of(orders), "own", "on B");
  append(copy_of(orders), 10);
  append(orders, 1);
  wait_for_missing_copies();
}

}  // namespace
}  // namespace twinlog::simulation
