#include <unistd.h>
#include <iostream>

#include "common/io/loop.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

struct StatusOptions : FlowOptions {
  bool watch = false;
};

Task<report::Sheet> look_once(const StatusOptions& options, const mirror::FlowLoader& loader) {
  const mirror::Choice choice = options.choice();
  mirror::ChosenFlows flows;
  co_await open_flows(loader, options.sites(), flows);
  co_return co_await status_of(flows, choice, loader);
}

Task<> watch(const StatusOptions& options, const mirror::FlowLoader& loader) {
  constexpr Duration interval{2000};
  while (std::cout) {
    report::Sheet sheet;
    try {
      sheet = co_await look_once(options, loader);
    } catch (const Error& failure) {
      sheet.warnings.push_back(with_cure(loader, failure.what()));
    }
    if (!options.json) std::cout << (isatty(STDOUT_FILENO) == 0 ? "\n" : "\x1b[H\x1b[2J");
    options.print(sheet);
    co_await io::sleep_for(interval);
  }
}

}  // namespace

Command status_command() {
  const auto options = std::make_shared<StatusOptions>();
  return {.name = "status",
          .summary = "Show every flow, link and group, and what a failover now would cost.",
          .example = "twinlog status mm2.properties --watch",
          .arguments = options->looking({{"--watch", "Show it again every two seconds.", &options->watch}}),
          .run = [options] {
            const mirror::FlowLoader loader = options->loader();
            static_cast<void>(options->choice());
            if (options->watch) {
              run_on_sites(loader, watch(*options, loader));
            } else {
              run_and_print(*options, loader, [&] { return look_once(*options, loader); });
            }
            return 0;
          }};
}

}  // namespace twinlog::cli
