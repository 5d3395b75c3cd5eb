#include "mirror/ops/commands/holds.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

Task<report::Report> order(const FlowOptions& options, const mirror::FlowLoader& loader, bool pauses,
                           const mirror::Operator& who) {
  mirror::FlowContext flow{load_flow_or_reverse(loader, options.sites())};
  const mirror::Choice choice = options.choice();
  co_return co_await set_paused(flow, choice, pauses, who);
}

Command command(bool pauses, std::string name, std::string summary) {
  const auto options = std::make_shared<FlowOptions>();
  return {.name = name,
          .summary = std::move(summary),
          .example = "twinlog " + name + " mm2.properties --topics orders --yes",
          .arguments = options->acting(),
          .run = [options, pauses] {
            const mirror::FlowLoader loader = options->loader();
            const mirror::Operator who = operator_of(*options);
            run_and_print(*options, loader, [&] { return order(*options, loader, pauses, who); });
            return 0;
          }};
}

}  // namespace

Command pause_command() {
  return command(true, "pause", "Stop copying topics until they are resumed, across restarts.");
}
Command resume_command() { return command(false, "resume", "Go on copying paused topics."); }

}  // namespace twinlog::cli
