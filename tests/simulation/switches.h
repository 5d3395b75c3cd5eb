#pragma once

#include "tests/simulation/gateway_reader.h"
#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Rounds of random switch commands, which overlap and are killed or frozen, with applications on each topic's
// live site between them. It needs running workers, and goes on while the world is faulty.
Task<> switch_at_random(World& world, GatewayReader& reader);
// Fails every topic back, replays what was rescued, and accounts for every record and group.
Task<> return_and_account(World& world, GatewayReader& reader);

// Tells the model of every partition that a switch may give the topic.
void expect_switches(World& world, const TopicPlan& topic);

}  // namespace twinlog::simulation
