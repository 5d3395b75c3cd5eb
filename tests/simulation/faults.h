#pragma once

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Does its harm, waits with World::wait_while_faulty(), and undoes it. If it cannot be done now, it does
// nothing.
using Fault = Task<> (*)(World&);

// Those that the scenario allows: of workers and the ways to them, of brokers, and of single messages.
std::vector<Fault> worker_faults();
std::vector<Fault> broker_faults(const Scenario& scenario);
std::vector<Fault> message_faults();

// Injects faults of a few kinds, which overlap, until the world heals. Returns when all are undone.
Task<> inject_faults(World& world);

// Mostly shorter than the timeouts, and sometimes longer than all of them.
Duration fault_length();

}  // namespace twinlog::simulation
