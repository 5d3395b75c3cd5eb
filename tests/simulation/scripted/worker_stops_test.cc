// A command that stops links returns only once no worker can write.

#include "common/client/offsets.h"
#include "common/protocol/messages/fetch.h"
#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/join_group.h"
#include "mirror/ops/failover/failover.h"
#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

const TopicPartition new_partition{"later", 0};

// Once `begin` is notified, it creates a topic on A, and writes to it for ever.
Task<> write_to_new_topic(World& world, io::Event& begin, records::Batch batch) {
  co_await begin.wait();
  const TopicPlan topic{new_partition.topic};
  co_await provide_topic(world, "A", topic);
  while (true) {
    co_await produce_batch(world.client_settings("A"), new_partition, batch);
    co_await io::sleep_for(Duration{200});
  }
}

// Returns how many copies of the new topic B has, beyond those that the report names.
Task<std::int64_t> fail_over_beside(World& world, Task<> writer) {
  io::Scope writing;
  writing.spawn(std::move(writer));
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front(), mirror::Contact::target_only)};
  const mirror::SwitchOptions options{.force = true};
  const mirror::Operator who{"ops", "host", false, [](const report::Report&) {}};
  const mirror::SwitchResult result = co_await mirror::fail_over(flow, options, who);
  co_await io::sleep_for(seconds{5});
  const Offset end =
      co_await client::list_offset(flow.target_admin, new_partition, protocol::latest_timestamp);
  co_return end.value - (result.promoted.at(0).last_copied.value + 1);
}

using WorkerStops = Failback;

TEST_F(WorkerStops, AForcedFailoverStopsALinkThatStartsMeanwhile) {
  start();
  io::Event is_stopping;
  bool is_delayed = false;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client != &world().application_host || &message.server != &broker("B").host) return;
    message.delay = Duration{30};
    if (!message.is<protocol::ProduceRequest>() || !message.contains("orders") ||
        std::exchange(is_delayed, true))
      return;
    is_stopping.notify();
    message.delay = seconds{4};
  });
  EXPECT_EQ(run(fail_over_beside(world(), write_to_new_topic(world(), is_stopping, make_batch(orders, 1)))),
            0);
}

// The parameter says whether that happens before the command, or while it waits.
class Pauses : public Script, public testing::WithParamInterface<bool> {};

INSTANTIATE_TEST_SUITE_P(Handovers, Pauses, testing::Bool());

TEST_P(Pauses, WaitForAWorkerWhoseSlotsAreTaken) {
  scenario.workers = 2;
  scenario.topics.front().partitions = 8;
  start_sites();
  std::vector<LogName> logs(8, orders);
  for (std::int32_t number = 0; LogName& log : logs) log.partition.partition = number++;
  for (const LogName& log : logs) append(log, 1);
  for (WorkerHost& each : world().workers) each.start();
  wait(seconds{10});
  bool is_removed = false;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (message.is_request && message.is<protocol::JoinGroupRequest>()) message.delay = seconds{1};
    if (&message.client != &worker().host || &message.server != &broker("B").host) return;
    if (message.is<protocol::HeartbeatRequest>() || (is_removed && message.is<protocol::FetchRequest>()))
      message.delay = for_ever;
  });
  wait_for_log({"missed its heartbeats"});
  is_removed = true;
  if (GetParam()) wait_for_log({"worker2", "holds 64 of 64"});
  ASSERT_TRUE(run(run_pause(world(), true)));
  for (const LogName& log : logs) append(log, 1);
  wait(seconds{5});
  for (const LogName& log : logs) EXPECT_EQ(ids(copy_of(log)).size(), 1);
}

}  // namespace
}  // namespace twinlog::simulation
