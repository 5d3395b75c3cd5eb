#include <list>

#include "mirror/status/positions.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

Task<report::Sheet> look(const FlowOptions& options, const mirror::FlowLoader& loader) {
  const mirror::Choice choice = options.choice();
  report::Sheet sheet{.tables = {mirror::empty_positions_table()}};
  std::list<mirror::FlowContext> flows = co_await open_flows(options, loader, sheet.warnings);
  for (mirror::FlowContext& flow : flows) {
    const std::string failure = co_await add_positions(flow, choice, sheet.tables.front());
    if (!failure.empty())
      sheet.warnings.push_back(with_cure(loader, failure) +
                               "; its positions are those of the last checkpoints");
  }
  if (sheet.tables.front().rows.empty())
    throw Error("no such group has a position in a copied topic; `twinlog status` lists the groups");
  sheet.summary = "An inexact translation is too early: the group would read records again, and skip none.";
  co_return sheet;
}

}  // namespace

Command offsets_command() {
  const auto options = std::make_shared<FlowOptions>();
  return {.name = "offsets",
          .summary = "Show a group's positions on both sites, each translated to the other.",
          .example = "twinlog offsets mm2.properties --group billing",
          .arguments = options->looking(),
          .run = [options] {
            const mirror::FlowLoader loader = options->loader();
            run_and_print(*options, loader, [&] { return look(*options, loader); });
            return 0;
          }};
}

}  // namespace twinlog::cli
