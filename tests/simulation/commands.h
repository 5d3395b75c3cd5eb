#pragma once

// The operator's commands. Each runs in a process of its own, as tools/cli runs it, and returns whether it
// succeeded. What `status` and `verify` report is checked against the model.

#include "mirror/ops/verify/verify.h"
#include "tests/simulation/world.h"

namespace twinlog::simulation {

Task<std::optional<std::vector<mirror::FlowStatus>>> run_status(World& world);
Task<std::optional<mirror::VerifyReport>> run_verify(World& world, Duration wait);

// It acts on the first flow.
Task<bool> run_pause(World& world, bool pauses);
// `disturb` runs beside the command, and may kill or freeze its process.
Task<bool> run_command(Host& host, std::string name, std::function<Task<>()> command,
                       std::function<Task<>(Process&)> disturb = {});

// Runs a command again until it succeeds. It fails the simulation if that takes long with no fault to blame.
Task<> insist(World& world, std::function<Task<bool>()> command);

}  // namespace twinlog::simulation
