#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

Task<report::Report> look(const FlowOptions& options, const mirror::FlowLoader& loader) {
  const mirror::Choice choice = options.choice();
  mirror::ChosenFlows flows;
  co_await open_flows(loader, options.sites(), flows);
  const report::Report output = co_await committed_offsets_of(flows, choice, loader);
  if (output.tables.front().rows.empty())
    throw Error("no such group has a committed offset in a copied topic; `twinlog status` lists the groups");
  co_return output;
}

}  // namespace

Command offsets_command() {
  const auto options = std::make_shared<FlowOptions>();
  return {.name = "offsets",
          .summary = "Show a group's committed offsets on both sites, each translated to the other.",
          .example = "twinlog offsets mm2.properties --group billing",
          .arguments = options->looking(),
          .run = [options] {
            const mirror::FlowLoader loader = options->loader();
            run_and_print(*options, loader, [&] { return look(*options, loader); });
            return 0;
          }};
}

}  // namespace twinlog::cli
