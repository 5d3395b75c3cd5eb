#pragma once

// The files that an operator would write for a scenario.

#include <map>

#include "tests/simulation/scenario.h"

namespace twinlog::simulation {

inline constexpr Duration worker_session_timeout{6000};

// Node 0 is the controller of a site with several brokers.
std::string host_of(const SitePlan& site, int node);
std::map<std::string, std::string> node_properties(const Scenario& scenario, const SitePlan& site, int node);
std::map<std::string, std::string> topic_configs(Cleanup cleanup);
std::string mirror_file(const Scenario& scenario);

}  // namespace twinlog::simulation
