#include "mirror/ops/failover/retire.h"

#include "tools/cli/switch_command.h"

namespace twinlog::cli {
namespace {

Task<mirror::SwitchResult> retire_topics(const FlowOptions& options, const mirror::FlowLoader& loader,
                                         const mirror::Operator& who) {
  BothFlows flows{loader, loader.only_flow_between(options.from, options.to)};
  const mirror::Choice choice = options.choice();
  co_return co_await retire(flows.flows(), choice, who);
}

}  // namespace

Command retire_command() {
  const auto options = std::make_shared<FlowOptions>();
  return {.name = "retire",
          .summary = "End a migration: leave promoted topics on the target for good.",
          .example = "twinlog retire mm2.properties --topics 'orders.*' --dry-run",
          .arguments = options->acting(),
          .run = switch_runner(options, [options](const auto& loader, const auto& who) {
            return retire_topics(*options, loader, who);
          })};
}

}  // namespace twinlog::cli
