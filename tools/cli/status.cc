#include <unistd.h>
#include <iostream>

#include "common/io/loop.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

struct StatusOptions : FlowOptions {
  bool watch = false;
  bool check = false;
  std::string max_lag;

  [[nodiscard]] mirror::Choice limits() const {
    mirror::Choice limited = choice();
    if (!max_lag.empty()) limited.max_lag = duration_of(max_lag, "--max-lag");
    return limited;
  }
};

Task<report::Report> look_once(const StatusOptions& options, const mirror::FlowLoader& loader,
                               mirror::FlowVerdict& verdict) {
  const mirror::Choice choice = options.limits();
  mirror::ChosenFlows flows;
  co_await open_flows(loader, options.sites(), flows);
  const std::vector<mirror::FlowStatus> statuses = co_await read_statuses(flows, choice, loader);
  verdict = verdict_of(statuses, flows.failures);
  co_return report_of(statuses, flows.failures);
}

// Whatever keeps it from looking is an unknown verdict, and never a risk that was found.
int check_readiness(const StatusOptions& options) {
  mirror::FlowVerdict verdict = mirror::FlowVerdict::unknown;
  try {
    if (options.watch) throw Error("--check gives one verdict, so it cannot go with --watch");
    const mirror::FlowLoader loader = options.loader();
    run_and_print(options, loader, [&] { return look_once(options, loader, verdict); });
  } catch (const Error& failure) {
    report::Report output = mirror::report_of(std::vector<mirror::FlowStatus>{}, {failure.what()});
    output.summary = "The verdict is unknown.";
    options.print(output);
  }
  return static_cast<int>(verdict);
}

Task<> watch(const StatusOptions& options, const mirror::FlowLoader& loader) {
  constexpr Duration interval{2000};
  while (std::cout) {
    report::Report output;
    try {
      mirror::FlowVerdict verdict{};
      output = co_await look_once(options, loader, verdict);
    } catch (const Error& failure) {
      output = mirror::report_of(std::vector<mirror::FlowStatus>{}, {with_cure(loader, failure.what())});
    }
    if (!options.json) std::cout << (isatty(STDOUT_FILENO) == 0 ? "\n" : "\x1b[H\x1b[2J");
    options.print(output);
    co_await io::sleep_for(interval);
  }
}

}  // namespace

Command status_command() {
  const auto options = std::make_shared<StatusOptions>();
  return {.name = "status",
          .summary = "Show every flow, link and group, and whether a failover now would be safe.",
          .example = "twinlog status mm2.properties --watch",
          .arguments = options->looking(
              {{"--watch", "Show it again every two seconds.", &options->watch},
               {"--check", "Exit with 0 if the verdict is ready, 1 if at risk, and 2 if unknown.",
                &options->check},
               {"--max-lag", "A record that has waited longer than this is a risk. Default: 30s.",
                &options->max_lag}}),
          .run =
              [options] {
                if (options->check) return check_readiness(*options);
                const mirror::FlowLoader loader = options->loader();
                static_cast<void>(options->limits());
                if (options->watch) {
                  run_on_sites(loader, watch(*options, loader));
                } else {
                  mirror::FlowVerdict verdict{};
                  run_and_print(*options, loader, [&] { return look_once(*options, loader, verdict); });
                }
                return 0;
              },
          .failure_status_by_flag = {{"--check", static_cast<int>(mirror::FlowVerdict::unknown)}}};
}

}  // namespace twinlog::cli
