#include "mirror/ops/commands/history.h"

#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

Task<report::Report> read_history(const FlowOptions& options, const mirror::FlowLoader& loader) {
  mirror::ChosenFlows chosen;
  co_await open_flows(loader, options.sites(), chosen);
  co_return report_of(history_of(chosen, options.choice().topics));
}

}  // namespace

Command history_command() {
  const auto options = std::make_shared<FlowOptions>();
  return {.name = "history",
          .summary = "List the pauses, skips, resets and switches: who, from where, when, and the result.",
          .example = "twinlog history mm2.properties",
          .arguments = options->looking(),
          .run = [options] {
            const mirror::FlowLoader loader = options->loader();
            run_and_print(*options, loader, [&] { return read_history(*options, loader); });
            return 0;
          }};
}

}  // namespace twinlog::cli
