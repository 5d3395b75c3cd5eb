// A gateway holds its clients only for as long as a switch is alive.

#include "common/client/transactions.h"
#include "common/protocol/messages/list_offsets.h"
#include "tests/simulation/scripted/failback.h"

namespace twinlog::simulation {
namespace {

Task<std::vector<std::string>> read_history(World& world) {
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front())};
  co_await flow.store.load();
  const auto& switches = flow.state().switches();
  std::vector<std::string> history;
  for (const auto& [key, event] : switches.events)
    history.push_back(fmt::format("{} {}", event.command(), name(event.result)));
  if (switches.step().is_open()) history.emplace_back("a switch is under way");
  co_return history;
}

using GatewayHolds = Script;

TEST_F(GatewayHolds, EndAfterTheCommandIsKilled) {
  scenario.keeps_names = scenario.has_switches = true;
  scenario.gateways = 1;
  start_copying();
  GatewayHost& gateway = world().gateways.front();
  const auto is_set = [&](const std::string& name) { return metric(gateway.statuses(), name) == Samples{1}; };
  wait_until("the gateway", [&] { return is_set("twinlog_gateway_serving"); });

  // The failover cannot get past this transaction.
  const client::SiteSettings source = world().client_settings("A");
  const client::TransactionalProducer producer =
      run(begin_transaction(source, orders.partition, seconds{600}));
  const records::BatchHeader header{.transactional = true,
                                    .producer = {producer.id, producer.epoch, Sequence{0}}};
  run(produce_batch(source, orders.partition, make_batch(orders, 1, {}, header), producer.name));

  const SwitchCommand failover{mirror::Operation::failover};
  Process command{world().operator_host};
  command.run_to_end(carry_out(world(), failover));
  wait_until("the hold", [&] { return is_set("twinlog_gateway_holding"); });
  command.kill();

  const Instant killed = steady_now();
  client::SiteSettings patient = world().gateway_client_settings();
  patient.request_timeout = seconds{60};
  EXPECT_EQ(run(produce_batch(patient, orders.partition, make_batch(orders, 1))), Offset{11});
  EXPECT_LT(steady_now() - killed, seconds{30});
  EXPECT_EQ(world().model.logs.at(orders).high_watermark, Offset{12});
  EXPECT_THAT(run(read_history(world())), ElementsAre("failover failed"));
  wait_until("the hold to end", [&] { return !is_set("twinlog_gateway_holding"); }, seconds{2});
}

using GatewayEras = Failback;

TEST_F(GatewayEras, AGatewayThatHearsOfAFailbackFromTheSourceFirstLeavesItsEraAlone) {
  scenario.gateways = 1;
  start();
  GatewayHost& gateway = world().gateways.front();
  gateway.start();
  wait_for_log({"serves A, in era 0"});
  command(Operation::failover);
  wait_for_log({"serves B, in era 1"});
  wait(seconds{3});

  // Its reading of B ends long after it began, and the write that waits behind it has to be repeated.
  bool is_late = false;
  auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client != &gateway.host || &message.server != &broker("B").host || message.is_request)
      return;
    if (message.is<protocol::ListOffsetsRequest>() && !std::exchange(is_late, true))
      message.delay = seconds{25};
    if (message.is<protocol::ProduceRequest>() && is_late) message.delay = for_ever;
  });
  wait(seconds{3});
  tap.reset();
  command(Operation::failback);
  wait_for_log({"serves A, in era 2"});
  wait(seconds{70});
  EXPECT_FALSE(has_logged({"in era 3"}));
}

}  // namespace
}  // namespace twinlog::simulation
