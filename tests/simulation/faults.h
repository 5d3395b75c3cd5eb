#pragma once

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Does its harm, waits with World::wait_while_faulty(), and undoes it. If it cannot be done now, it does
// nothing.
using Fault = Task<> (*)(World&);

// Of workers, of gateways, and of the ways to them; of brokers, and of single messages.
std::vector<Fault> worker_faults();
std::vector<Fault> gateway_faults();
std::vector<Fault> broker_faults();
std::vector<Fault> message_faults();
Fault fault_for(Loss loss);

// No worker reaches the site until the result is dropped.
[[nodiscard]] std::vector<std::shared_ptr<void>> cut_workers_off(World& world, const std::string& site);
// Returns when the machine could be up again.
Task<> lose_power(Broker& broker);
// After the length of a fault. Returns when the broker is ready.
Task<> start_later(World& world, Broker& broker);

// Injects faults of a few kinds, which overlap, until the world heals. Returns when all are undone.
Task<> inject_faults(World& world);

// Mostly shorter than the timeouts, and sometimes longer than all of them.
Duration fault_length();

}  // namespace twinlog::simulation
