#pragma once

// What must come true once the faults have healed and the applications have stopped. Each waits for that, and
// fails the simulation if it takes too long.

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Says what is still wrong, or nothing.
using ValidationError = std::function<Task<std::string>()>;
Task<> await_no_complaint(ValidationError complaint, Duration interval);

// Every record has its copy.
Task<> await_copies(World& world);
// On each link that has no other writer, every group is exactly where it is on the source.
Task<> await_groups(World& world, std::string source);
// `status` gives no lag and names each loss. Unless the sites have a reason to differ, `verify` says
// identical and `status` ready.
Task<> await_good_reports(World& world);

}  // namespace twinlog::simulation
