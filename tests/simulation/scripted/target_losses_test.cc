// Telling whether the target has lost copies.

#include "common/io/loop.h"
#include "common/protocol/messages/list_offsets.h"
#include "common/protocol/messages/produce.h"
#include "mirror/state/inbound_flows.h"
#include "tests/simulation/scripted/script.h"
#include "tests/unit/support/memory_disk.h"

namespace twinlog::simulation {
namespace {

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

class TargetLosses : public Script {
 protected:
  [[nodiscard]] std::int64_t size_of_copy() { return broker("B").back_up()->open(first_segment)->size(); }

  // The state topic keeps all its records.
  void cut_copy_to(std::int64_t size) { cut_segment(first_segment, size); }

  void cut_segment(const std::string& path, std::int64_t size) {
    Broker& target = broker("B");
    const Broker::Backup backup = target.back_up();
    const auto segment = backup->open(path);
    segment->truncate(size);
    segment->sync();
    restore("B", backup);
  }

  const std::string first_segment = "/data/A.orders-0/00000000000000000000.log";
};

TEST_F(TargetLosses, ALossIsNoticedThoughItCameWhileALinkWasStarting) {
  scenario.request_timeout = seconds{30};
  start_copying();
  run(worker().stop());
  append(orders, 5);

  // The link's start is stored, and reading it back takes long.
  bool is_stored = false;
  bool is_waiting = false;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client != &worker().host || !message.contains("mm2-twinlog")) return;
    is_stored = is_stored || (message.is<protocol::ProduceRequest>() && message.contains("A.orders"));
    if (is_stored && !message.is_request && message.is<protocol::ListOffsetsRequest>() &&
        !std::exchange(is_waiting, true))
      message.delay = seconds{5};
  });
  start_worker();
  wait_until("the store", [&] { return is_waiting; });
  wait(seconds{2});
  cut_copy_to(0);
  wait_for_missing_copies();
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

TEST_F(TargetLosses, TheLeaderEpochShowsALossThoughAllThatTookTheCopiesPlaceIsCleaned) {
  scenario.topics.front().cleanup = Cleanup::compact;
  start_sites();
  start_worker();
  write(orders, "early", "first");
  wait_for_copies();
  const LogName copy = copy_of(orders);
  write(copy, "own", "on B");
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
  const std::int64_t size = broker("B").back_up()->open(transactions)->size();
  copy_in_one_session(orders);
  run(worker().stop());
  cut_segment(transactions, size);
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

}  // namespace
}  // namespace twinlog::simulation
