#include "tests/simulation/faults.h"

namespace twinlog::simulation {
namespace {

enum class WorkerFault : std::uint8_t { kill, stop, freeze };

// `hosts` names the workers or the gateways.
template <WorkerFault kind, auto hosts>
Task<> disturb_worker(World& world) {
  auto& worker = dice().pick(world.*hosts);
  if (std::exchange(worker.is_faulty, true)) co_return;
  constexpr std::array verbs{"killed", "stopped", "frozen"};
  note("{} is {}", worker.host.name, verbs.at(static_cast<std::size_t>(kind)));
  if (kind == WorkerFault::kill) worker.kill();
  if (kind == WorkerFault::stop) co_await worker.stop();
  worker.host.is_frozen = kind == WorkerFault::freeze;
  co_await world.wait_while_faulty(fault_length());
  note("{} is back", worker.host.name);
  if (!std::exchange(worker.host.is_frozen, false)) worker.start();
  worker.is_faulty = false;
}

// From a whole site, or from one of its brokers.
template <auto hosts>
Task<> cut_worker_off(World& world) {
  const Host& worker = dice().pick(world.*hosts).host;
  Site& site = dice().pick(world.sites);
  const Broker* only = dice().percent(50) ? &dice().pick(site.brokers) : nullptr;
  const std::string peer = only != nullptr ? only->host.name : site.alias;
  note("{} cannot reach {}", worker.name, peer);
  std::vector<std::shared_ptr<void>> blocks;
  for (const Broker& broker : site.brokers) {
    if (only == nullptr || only == &broker) blocks.push_back(world.network.block(worker, broker.host));
  }
  co_await world.wait_while_faulty(fault_length());
  note("{} reaches {} again", worker.name, peer);
}

template <auto hosts>
std::vector<Fault> faults_of() {
  return {disturb_worker<WorkerFault::kill, hosts>, disturb_worker<WorkerFault::stop, hosts>,
          disturb_worker<WorkerFault::freeze, hosts>, cut_worker_off<hosts>};
}

}  // namespace

std::vector<std::shared_ptr<void>> cut_workers_off(World& world, const std::string& site) {
  note("{} is out of reach", site);
  std::vector<std::shared_ptr<void>> blocks;
  for (const Broker& broker : world.site(site).brokers) {
    for (const WorkerHost& worker : world.workers)
      blocks.push_back(world.network.block(worker.host, broker.host));
  }
  return blocks;
}

std::vector<Fault> worker_faults() { return faults_of<&World::workers>(); }
std::vector<Fault> gateway_faults() { return faults_of<&World::gateways>(); }

}  // namespace twinlog::simulation
