#include "common/protocol/messages/delete_records.h"
#include "tests/simulation/faults.h"

namespace twinlog::simulation {
namespace {

using BrokerFault = Task<> (*)(World&, Site&, Broker&);

Task<> kill_broker(World& world, Site& /*site*/, Broker& broker) {
  note("{} is killed", broker.host.name);
  broker.kill();
  co_await start_later(world, broker);
}

Task<> stop_broker(World& world, Site& /*site*/, Broker& broker) {
  note("{} is stopped", broker.host.name);
  co_await broker.stop();
  co_await start_later(world, broker);
}

Task<> freeze_broker(World& world, Site& /*site*/, Broker& broker) {
  note("{} is frozen", broker.host.name);
  broker.host.is_frozen = true;
  co_await world.wait_while_faulty(fault_length());
  note("{} is back", broker.host.name);
  broker.host.is_frozen = false;
}

// A standalone broker loses the tails of its logs. A cluster must lose nothing.
Task<> cut_power(World& world, Site& site, Broker& broker) {
  if (!site.is_cluster() && !world.scenario.allows(site.alias, Loss::power)) co_return;
  co_await lose_power(broker);
  co_await start_later(world, broker);
  if (site.is_cluster()) co_await world.wait_while_faulty(Duration{5000});  // For it to catch up.
}

// It goes on answering clients as the leader that it no longer is. This may never heal.
Task<> depose_broker(World& world, Site& site, Broker& broker) {
  if (!site.is_cluster()) co_return;
  const bool is_lasting = !world.scenario.has_switches && dice().percent(40);
  note("{} is cut off from its cluster{}", broker.host.name, is_lasting ? " for good" : "");
  std::vector<std::shared_ptr<void>> blocks;
  for (const Broker* other : site.nodes()) {
    if (other != &broker) blocks.push_back(world.network.block(broker.host, other->host));
  }
  if (is_lasting) {
    world.lasting_faults.insert(world.lasting_faults.end(), blocks.begin(), blocks.end());
    while (world.is_faulty) co_await world.healed.wait();
  } else {
    co_await world.wait_while_faulty(Duration{4000} + fault_length());
    note("{} reaches its cluster again", broker.host.name);
  }
}

// A restart after the backup makes the restored broker use a leader epoch twice. While the workers are cut
// off, its logs may grow past where they were.
Task<> restore_from_backup(World& world, Site& site, Broker& broker) {
  if (!world.scenario.allows(site.alias, Loss::restore)) co_return;
  note("{} is backed up", broker.host.name);
  const Broker::Backup backup = broker.back_up();
  if (dice().percent(50)) broker.start();
  co_await world.wait_while_faulty(dice().between(Duration{1000}, Duration{6000}));
  note("{} is restored from its backup", broker.host.name);
  broker.kill();
  broker.restore(backup);
  broker.start();
  if (dice().percent(50)) co_return;
  note("no worker reaches {}", broker.host.name);
  std::vector<std::shared_ptr<void>> blocks;
  for (const WorkerHost& worker : world.workers)
    blocks.push_back(world.network.block(worker.host, broker.host));
  co_await world.wait_while_faulty(dice().between(Duration{3000}, Duration{15'000}));
  note("workers reach {} again", broker.host.name);
}

template <BrokerFault fault>
Task<> on_a_broker(World& world) {
  Site& site = dice().pick(world.sites);
  if (std::exchange(site.has_faulty_node, true)) co_return;
  co_await fault(world, site, dice().pick(site.brokers));
  site.has_faulty_node = false;
  site.last_fault = steady_now();
}

// As retention does, but to any offset.
Task<> delete_source_records(World& world) {
  const LogName source = dice().pick(world.model.links).source;
  const Log& log = world.model.logs.at(source);
  if (!world.scenario.allows(source.site, Loss::retention) || log.is_compacted || log.stable_end <= log.start)
    co_return;
  const Offset offset{dice().between(log.start.value, log.stable_end.value)};
  note("{} is deleted before offset {}", to_string(source), offset.value);
  const protocol::DeleteRecordsRequest request{
      {{source.partition.topic, {{source.partition.partition, offset}}}}, 1000};
  client::Cluster cluster{world.client_settings(source.site)};
  try {
    const BrokerId leader = co_await cluster.leader_of(source.partition);
    const auto connection = co_await cluster.broker(leader);
    co_await connection->call(request);
  } catch (const Error& failure) {
    note("that failed: {}", failure.what());
  }
}

}  // namespace

Task<> lose_power(Broker& broker) {
  constexpr Duration shortest_boot{2000};
  note("{} loses power", broker.host.name);
  broker.host.is_off = true;
  broker.kill();
  broker.lose_unsynced_data();
  co_await io::sleep_for(shortest_boot);
}

Task<> start_later(World& world, Broker& broker) {
  co_await world.wait_while_faulty(fault_length());
  note("{} starts", broker.host.name);
  broker.host.is_off = false;
  broker.start();
  while (!broker.is_ready()) co_await io::sleep_for(Duration{100});
}

std::vector<Fault> broker_faults() {
  return {on_a_broker<kill_broker>, on_a_broker<stop_broker>,   on_a_broker<freeze_broker>,
          on_a_broker<cut_power>,   on_a_broker<depose_broker>, on_a_broker<depose_broker>};
}

Fault fault_for(Loss loss) {
  if (loss == Loss::retention) return delete_source_records;
  return loss == Loss::power ? on_a_broker<cut_power> : on_a_broker<restore_from_backup>;
}

}  // namespace twinlog::simulation
