// Recovering unrecorded copies, when either site's cleaner has been there first.

#include "common/protocol/messages/produce.h"
#include "mirror/pipeline/pending_batch.h"
#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

class CompactedRecovery : public Script {
 protected:
  CompactedRecovery() { scenario.topics.front().cleanup = Cleanup::compact; }

  // The worker copies a record of each key, and is killed before its progress is stored.
  std::vector<RecordId> copy_without_recording(const std::vector<std::string>& keys) {
    const auto tap = hold_back_progress();
    std::vector<RecordId> written;
    written.reserve(keys.size());
    for (const std::string& key : keys) written.push_back(write(orders, key, "first"));
    wait_for_copies();
    worker().kill();
    return written;
  }

  // Their copies are not recorded, and the copy has another writer.
  void lose_two_originals_in_the_same_epoch() {
    start_copying();
    write(copy_of(orders), "own", "on B");
    const Broker::Backup backup = broker("A").back_up();
    restore("A", broker("A").back_up());
    wait(seconds{10});
    {
      const auto tap = hold_back_progress();
      for (const char* key : {"one", "two"}) write(orders, key, "lost");
      wait_for_missing_copies();
      worker().kill();
    }
    restore("A", backup);
  }
};

TEST_F(CompactedRecovery, ALinkThatFindsALateCopyStillFencesOutTheNext) {
  start_copying();
  const LogName copy = copy_of(orders);
  const auto is_write = [&](const Message& message) {
    return message.is_request && &message.client == &worker().host &&
           message.is<protocol::ProduceRequest>() && message.contains("A.orders") &&
           !message.contains("mm2-");
  };
  std::deque<Duration> delays{seconds{30}, seconds{90}};
  auto tap = world().network.add_tap([&](Message& message) {
    if (!is_write(message)) return;
    message.delay = delays.empty() ? for_ever : delays.front();
    if (!delays.empty()) delays.pop_front();
  });
  const RecordId first = write(orders, "other", "first");
  wait(Duration{500});
  write(orders, "key", "first");
  wait(Duration{500});
  worker().kill();
  // The next worker takes a new epoch, and none of its writes lands.
  start_worker();
  wait(seconds{20});
  worker().kill();
  tap.reset();
  wait_until("the late copy", [&] { return ids(copy).back() == first; });

  const RecordId newer = write(orders, "key", "second");
  start_worker();
  wait(seconds{90});
  EXPECT_EQ(ids(copy).back(), newer);
}

TEST_F(CompactedRecovery, ALinksOwnCopiesOfTwoEpochsStayPlacedForAGateway) {
  scenario.keeps_names = scenario.has_switches = true;
  scenario.gateways = 1;
  start_copying();
  const LogName copy = copy_of(orders);
  Instant landing = steady_now() + seconds{25};
  auto tap = world().network.add_tap([&](Message& message) {
    if (message.is_request && &message.client == &worker().host && message.contains("slow"))
      message.delay = std::chrono::ceil<Duration>(landing - steady_now());
  });
  const RecordId cleaned = write(orders, "cleaned", "slow");
  wait(Duration{500});
  write(orders, "kept", "slow" + std::string(mirror::near_tiny_bytes, '.'));  // So it does not wait.
  wait(Duration{500});
  worker().kill();
  // The next worker takes a new epoch. Only its first write lands, after those two.
  landing += seconds{1};
  start_worker();
  wait(seconds{20});
  worker().kill();
  wait_until("the late copies", [&] { return std::ranges::count(ids(copy), cleaned) == 2; });
  tap.reset();

  write(orders, "next", "first");
  have_cleaned(orders, cleaned, "cleaned");
  start_worker();
  wait_for_log({"something else has copied"});
  wait(seconds{10});
  EXPECT_EQ(std::ranges::count(status().risks, "unplaced copies", &mirror::Risk::kind), 0);
}

TEST_F(CompactedRecovery, AGapThatAKilledWorkerPassedStillPutsTombstonesInDoubt) {
  start_copying();
  write(orders, "deleted", "first");
  wait_for_copies();
  run(worker().stop());
  have_cleaned(orders, write(orders, "deleted", std::nullopt), "other");
  {
    const auto tap = world().network.add_tap([&](Message& message) {
      if (message.is_request && message.contains("mm2-twinlog") && has_logged({"tombstones from offset"}))
        message.delay = for_ever;
    });
    start_worker();
    wait_for_missing_copies();
    worker().kill();
  }
  start_worker();
  wait(seconds{20});
  EXPECT_EQ(std::ranges::count(status().risks, "lost tombstones", &mirror::Risk::kind), 1);
}

TEST_F(CompactedRecovery, TombstonesAreInDoubtThoughNoCopyWasEverRecorded) {
  start_sites();
  start_worker();
  wait(seconds{5});
  copy_without_recording({"deleted"});
  have_cleaned(orders, write(orders, "deleted", std::nullopt), "other");
  start_worker();
  wait(seconds{20});
  EXPECT_EQ(std::ranges::count(status().risks, "lost tombstones", &mirror::Risk::kind), 1);
}

TEST_F(CompactedRecovery, TombstonesAreInDoubtThoughTheFirstCopyIsStillOnItsWay) {
  start_sites();
  start_worker();
  wait(seconds{5});
  const Duration outage = seconds{28};
  const Instant resumed = steady_now() + outage;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (message.is_request || &message.client != &worker().host) return;
    if (message.is<protocol::ProduceRequest>()) message.delay = Duration{200};
    if (message.contains("deleted") && steady_now() < resumed) message.delay = outage;
  });
  write(orders, "deleted", "first");
  wait(seconds{1});
  have_cleaned(orders, write(orders, "deleted", std::nullopt), "other");
  ASSERT_LT(steady_now(), resumed);
  wait(seconds{40});
  EXPECT_EQ(std::ranges::count(status().risks, "lost tombstones", &mirror::Risk::kind), 1);
}

TEST_F(CompactedRecovery, VerifySeesALossThoughAnotherSourcesRecordsHaveReplacedItsCopy) {
  scenario.layout = Layout::fan_in;
  scenario.keeps_names = true;
  scenario.sites.push_back({"C"});
  scenario.flows.push_back({"C", "B"});
  start_sites();
  run(provide_topic(world(), "C", scenario.topics.front()));
  world().expect_copies(scenario.topics.front(), "C", "B");
  start_worker();
  write(orders, "kept", "first");
  wait(seconds{10});
  const Broker::Backup backup = broker("A").back_up();
  const RecordId lost = write(orders, "shared", "lost");
  wait(seconds{5});
  wait_until("the cleaner", [&] {
    write({"C", orders.partition}, "shared", "on C");
    return !world().model.logs.at(copy_of(orders)).find(lost).at(0)->is_present;
  });
  wait(seconds{5});
  run(worker().stop());
  restore("A", backup);
  write(orders, "new", "in its place");
  EXPECT_EQ(verdict_on(run(run_verify(world(), seconds{5})).value()), mirror::Verdict::unfinished);
}

TEST_F(CompactedRecovery, NothingIsRepeatedThoughTheTargetHasCleanedTheFirstCopy) {
  start_copying();
  const std::vector<RecordId> written = copy_without_recording({"cleaned", "kept"});
  const LogName copy = copy_of(orders);
  have_cleaned(copy, written.front(), "cleaned");
  write(orders, "new", "first");
  start_worker();
  wait_for_missing_copies();
  for (const RecordId id : written) EXPECT_EQ(std::ranges::count(ids(copy), id), 1);
}

TEST_F(CompactedRecovery, CleanedOriginalsAtTheEndOfALeaderEpochAreNoLoss) {
  start_copying();
  const std::vector<RecordId> written = copy_without_recording({"cleaned"});
  run(broker("A").stop());
  broker("A").start();
  wait(seconds{1});
  have_cleaned(orders, written.front(), "cleaned");
  start_worker();
  wait_for_missing_copies();
  wait(seconds{3});
  EXPECT_EQ(std::ranges::count(status().risks, "source lost records", &mirror::Risk::kind), 0);
}

TEST_F(CompactedRecovery, CopiesThatTheTargetHasCleanedStillShowTheSourcesLoss) {
  start_copying();
  wait(seconds{3});
  const auto tap = hold_back_progress();
  const RecordId first = write(orders, "cleaned", "first");
  write(orders, "cleaned", "second");
  write(orders, "cleaned", "third");
  const Broker::Backup backup = broker("A").back_up();
  copy_without_recording({"lost"});
  have_cleaned(copy_of(orders), first, "cleaned");
  restore("A", backup);
  append(orders, 5);
  EXPECT_EQ(std::ranges::count(status().risks, "source lost records", &mirror::Risk::kind), 1);
}

TEST_F(CompactedRecovery, AMarkerInTheOriginalsPlaceIsNotTakenForTheCleanersWork) {
  lose_two_originals_in_the_same_epoch();
  run(begin_transaction(world().client_settings("A"), orders.partition, seconds{1}));
  wait_until("the marker", [&] { return world().model.logs.at(orders).high_watermark == Offset{11}; });
  for (const char* key : {"three", "four", "five"}) write(orders, key, "first");
  EXPECT_EQ(std::ranges::count(status().risks, "source lost records", &mirror::Risk::kind), 1);
}

TEST_F(CompactedRecovery, AKeyThatTheSourceLacksShowsALossThatItsGapsWouldHide) {
  start_copying();
  const client::SiteSettings site = world().client_settings("A");
  const auto aborting = run(begin_transaction(site, orders.partition, seconds{1}));
  const records::BatchHeader header{.transactional = true,
                                    .producer = {aborting.id, aborting.epoch, Sequence{0}}};
  auto tap = hold_back_progress();
  run(produce_batch(site, orders.partition, make_batch(orders, 3, {}, header), "direct"));
  wait_until("the marker", [&] { return world().model.logs.at(orders).high_watermark == Offset{14}; });
  const Broker::Backup backup = broker("A").back_up();
  copy_without_recording({"lost"});
  tap.reset();
  restore("A", backup);
  have_cleaned(orders, write(orders, "other", "first"), "other");
  EXPECT_EQ(std::ranges::count(status().risks, "source lost records", &mirror::Risk::kind), 1);
  start_worker();
  wait(seconds{20});
  EXPECT_EQ(status().verdict(), mirror::FlowVerdict::at_risk);
}

TEST_F(CompactedRecovery, OtherRecordsInTheOriginalsPlaceShowARestoreInTheSameEpoch) {
  lose_two_originals_in_the_same_epoch();
  for (const char* key : {"three", "four", "five"}) write(orders, key, "first");
  const mirror::FlowStatus now = status();
  EXPECT_EQ(now.lag(), 3);
  EXPECT_EQ(std::ranges::count(now.risks, "source lost records", &mirror::Risk::kind), 1);
}

TEST_F(CompactedRecovery, AGroupDoesNotPassACopyThatLandedWhileItsLinkWasStarting) {
  constexpr Duration lateness{40'000};
  start_copying();
  const Instant lands = steady_now() + lateness;
  auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client == &worker().host && message.is_request && message.is<protocol::ProduceRequest>() &&
        !message.contains("mm2-"))
      message.delay = lateness;
  });
  const RecordId late = write(orders, "cleaned", "first");
  wait(Duration{500});
  worker().kill();
  run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{10}));
  have_cleaned(orders, late, "cleaned");
  wait(std::chrono::floor<Duration>(lands - steady_now()) - seconds{3});

  // The link has looked at the target by the time that it stores its start.
  tap = world().network.add_tap([&](Message& message) {
    if (!message.is_request || !message.is<protocol::ProduceRequest>() || steady_now() > lands) return;
    if (message.contains("mm2-twinlog") && message.contains("A.orders")) message.delay = seconds{5};
  });
  start_worker();
  wait_for_missing_copies();
  wait(seconds{10});
  ASSERT_EQ(ids(copy_of(orders)).at(10), late);
  EXPECT_EQ(run(committed_offset(world().client_settings("B"), "billing", copy_of(orders).partition)),
            Offset{10});
}

}  // namespace
}  // namespace twinlog::simulation
