#pragma once

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Deletes the brief topic on its live site, while no application runs. It is then gone for good, perhaps with
// its copy, or is created again by the applications, or is brought back by `twinlog restore`.
Task<> delete_brief_topic(World& world, std::string live_site);

// REQUIRES: the topic has one partition.
Task<> delete_topic(World& world, LogName name);
// From now on no site need have the records that the topic has taken so far.
void give_up_records(Model& model, const std::string& topic);

}  // namespace twinlog::simulation
