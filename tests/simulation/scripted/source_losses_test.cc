// Telling whether the source has lost records that were copied.

#include "common/protocol/messages/list_offsets.h"
#include "common/protocol/messages/produce.h"
#include "tests/simulation/scripted/script.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

class SourceLosses : public Script {
 protected:
  // The source is restored to before five records whose copies are not recorded, and gets eight others.
  void lose_originals_of_unrecorded_copies(const Broker::Backup& backup) {
    const auto tap = hold_back_progress();
    append(orders, 5);
    wait_for_copies();
    worker().host.is_frozen = true;
    restore("A", backup);
    append(orders, 8);
  }

  bool does_status_name_a_loss() {
    return std::ranges::count(status().risks, "source lost records", &mirror::Risk::kind) == 1;
  }

  // Only new segments make the cleaner run.
  void wait_for_cleaning_of(RecordId id) {
    wait_until("the cleaner", [&] {
      append(orders, 1);
      return !world().model.logs.at(orders).find(id).front()->is_present;
    });
  }

  // A restore then brings the source back under the leader epoch that it has now.
  Broker::Backup back_up_before_the_current_epoch() {
    start_copying();
    Broker& source = broker("A");
    run(source.stop());
    Broker::Backup backup = source.back_up();
    source.start();
    wait(seconds{5});
    return backup;
  }
};

TEST_F(SourceLosses, ARestoreIsNoticedThoughNoFetchWasUnderWay) {
  scenario.flow_memory = 16 << 10;
  scenario.request_timeout = seconds{30};
  start_copying();
  Broker& source = broker("A");
  run(source.stop());
  const Broker::Backup backup = source.back_up();
  source.start();
  wait_until("the source", [&] { return source.is_ready(); });
  wait(seconds{3});

  // A slow target fills the flow's memory, which stops the fetches.
  auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client == &worker().host && !message.is_request && message.is<protocol::ProduceRequest>() &&
        message.contains("orders"))
      message.delay = seconds{5};
  });
  for (int batches = 0; batches < 40; ++batches) append(orders, 100);
  restore("A", backup);
  for (int batches = 0; batches < 50; ++batches) append(orders, 100);
  tap.reset();
  wait_for_missing_copies();
  EXPECT_TRUE(has_logged({"the source has lost its offsets"}));
}

TEST_F(SourceLosses, StatusSeesThatARestoreToTheSameEpochTookTheOriginalsOfUnrecordedCopies) {
  const Broker::Backup backup = back_up_before_the_current_epoch();
  lose_originals_of_unrecorded_copies(backup);
  EXPECT_EQ(status().lag(), 8);
  EXPECT_TRUE(does_status_name_a_loss());
}

TEST_F(SourceLosses, StatusSeesARestoreThatOlderRecordsHideWhileNoWorkerCopies) {
  const Broker::Backup backup = back_up_before_the_current_epoch();
  append(orders, 5);
  wait(seconds{5});
  run(worker().stop());
  restore("A", backup);
  append(orders, 8, seconds{60});
  wait(seconds{5});
  EXPECT_TRUE(does_status_name_a_loss());
}

TEST_F(SourceLosses, AnOffsetThatOutlivesItsRecordsCountsNoneOfThoseInTheirPlace) {
  const auto commit = [&](const std::string& group, std::int64_t offset) {
    run(commit_offset(world().client_settings("A"), group, orders.partition, Offset{offset}));
  };
  const auto synced = [&](const std::string& group) {
    wait(seconds{6});
    return run(committed_offset(world().client_settings("B"), group, copy_of(orders).partition)).value;
  };
  start_copying();
  const std::int64_t size = broker("A").size_of(first_segment(orders.partition));
  append(orders, 5);
  commit("billing", 15);
  commit("search", 15);
  ASSERT_EQ(synced("billing"), 15);

  broker("A").kill();
  broker("A").truncate(first_segment(orders.partition), size);
  broker("A").start();
  wait(seconds{3});
  append(orders, 8);
  commit("search", 13);
  EXPECT_EQ(synced("billing"), 15);
  EXPECT_EQ(synced("search"), 18);
}

TEST_F(SourceLosses, StatusDoesNotTakeLostOriginalsForTheCleanersWork) {
  scenario.topics.front().cleanup = Cleanup::compact;
  start_copying();
  lose_originals_of_unrecorded_copies(broker("A").back_up());
  EXPECT_TRUE(does_status_name_a_loss());
  wait_for_cleaning_of(world().model.next_id() - 1);
  EXPECT_TRUE(does_status_name_a_loss());
}

TEST_F(SourceLosses, ALossOfWhatLatestLeftBehindIsNoticedThoughNothingWasCopied) {
  scenario.starts_at_latest = true;
  start_sites();
  Broker& source = broker("A");
  const Broker::Backup backup = source.back_up();
  append(orders, 10);
  world().model.links.front().first_owed = world().model.next_id();
  start_worker();
  wait(seconds{10});
  run(worker().stop());
  restore("A", backup);
  append(orders, 15);
  start_worker();
  wait_for_missing_copies();
}

TEST_F(SourceLosses, StatusCountsWhatHasReplacedTheRecordsThatLatestLeftBehind) {
  scenario.starts_at_latest = true;
  start_sites();
  append(orders, 10);
  world().model.links.front().first_owed = world().model.next_id();
  start_worker();
  wait(seconds{10});
  run(worker().stop());
  cut("A", first_segment(orders.partition), 0);
  append(orders, 15);
  EXPECT_EQ(status().lag(), 15);
}

TEST_F(SourceLosses, StatusCountsThemAlsoWhereTheTargetHasRecordsOfItsOwn) {
  scenario.layout = Layout::two_way;
  scenario.keeps_names = scenario.starts_at_latest = true;
  scenario.flows.push_back({"B", "A"});
  start_sites();
  run(provide_topic(world(), "B", scenario.topics.front()));
  world().expect_copies(scenario.topics.front(), "B", "A");
  append(orders, 10);
  append({"B", orders.partition}, 3);
  for (Link& link : world().model.links) link.first_owed = world().model.next_id();
  start_worker();
  wait(seconds{10});
  run(worker().stop());
  cut("A", first_segment(orders.partition), 0);
  append(orders, 15);
  EXPECT_EQ(status().lag(), 15);
}

TEST_F(SourceLosses, ProgressThatLandsWhileTheNextWorkerStartsIsNoLoss) {
  scenario.request_timeout = seconds{30};
  start_copying();
  run(broker("A").stop());
  broker("A").start();
  wait(seconds{5});

  // The first worker's progress in the new leader epoch lands while the second lists the source's offsets.
  const Instant lands = steady_now() + seconds{10};
  Instant second_started = Instant::max();
  bool was_listing = false;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client != &worker().host || !message.is_request || steady_now() > lands) return;
    const Duration left = std::chrono::ceil<Duration>(lands - steady_now());
    if (message.connected < second_started) {
      if (message.is<protocol::ProduceRequest>() && message.contains("mm2-twinlog") &&
          message.contains("A.orders"))
        message.delay = left;
    } else if (&message.server == &broker("A").host && message.is<protocol::ListOffsetsRequest>()) {
      message.delay = left + seconds{3};
      was_listing = true;
    }
  });
  append(orders, 5);
  wait_for_copies();
  wait(seconds{2});
  worker().kill();
  second_started = steady_now();
  start_worker();
  wait(seconds{20});
  append(orders, 1);
  wait_for_copies();
  EXPECT_TRUE(was_listing);
  EXPECT_FALSE(has_logged({"the source has lost its offsets"}));
}

}  // namespace
}  // namespace twinlog::simulation
