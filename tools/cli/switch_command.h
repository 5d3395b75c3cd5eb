#pragma once

// What the commands that switch a flow share.

#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/failover/switch_result.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {

struct SwitchArguments : FlowOptions {
  std::string quiet_for = "5s";
  std::string timeout = "5m";
  std::string rescue = "topic";
  std::string ahead;
  bool no_fence = false;
  bool force = false;

  // For a command that drains a flow and moves its groups.
  std::vector<Argument> draining(const std::vector<Argument>& more = {});
  Argument rescue_argument();
  // Throws Error that names the option.
  [[nodiscard]] mirror::SwitchOptions switch_options() const;
};

// A flow of the file, and its reverse flow.
struct BothFlows {
  BothFlows(const mirror::FlowLoader& loader, const mirror::FlowName& name)
      : out(loader.load(name)), back(loader.load_reverse_flow(out.settings)) {}

  mirror::FlowPair flows() { return {out, back}; }

  mirror::FlowContext out;
  mirror::FlowContext back;
};

using SwitchStep =
    std::function<Task<mirror::SwitchResult>(const mirror::FlowLoader&, const mirror::Operator&)>;
// Runs the step, again after faults that pass, and prints its result.
std::function<int()> switch_runner(std::shared_ptr<const FlowOptions> options, SwitchStep step);

}  // namespace twinlog::cli
