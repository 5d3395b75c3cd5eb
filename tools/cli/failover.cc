#include "mirror/ops/failover/failover.h"
#include "mirror/ops/failover/failback.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

struct FailoverOptions : FlowOptions {
  std::string quiet_for = "5s";
  std::string timeout = "5m";
  std::string rescue = "topic";
  bool force = false;
  bool undo = false;

  Argument quiet_for_argument() {
    return {"--quiet-for", "How long no write must have come. Default: 5s.", &quiet_for};
  }
  Argument timeout_argument() {
    return {"--timeout", "How long to wait for that, and for the links to drain. Default: 5m.", &timeout};
  }
  Argument rescue_argument() {
    return {"--rescue", "Where records go that never left the old site: `topic` (rescued.TOPIC) or `append`.",
            &rescue};
  }

  [[nodiscard]] mirror::Timeouts timeouts() const {
    return {duration_of(quiet_for, "--quiet-for"), duration_of(timeout, "--timeout")};
  }
  [[nodiscard]] mirror::RescueMode rescue_mode() const {
    if (rescue != "topic" && rescue != "append") throw Error("--rescue takes topic or append");
    return rescue == "topic" ? mirror::RescueMode::topic : mirror::RescueMode::append;
  }
};

using Step = Task<report::Report> (*)(const FailoverOptions&, const mirror::FlowLoader&,
                                      const mirror::Approve&);

Task<report::Report> fail_over(const FailoverOptions& options, const mirror::FlowLoader& loader,
                               const mirror::Approve& approve) {
  if (options.force && options.undo) throw Error("give --force or --undo, not both");
  const mirror::Choice choice = options.choice();
  const mirror::Timeouts timeouts = options.timeouts();
  const mirror::Contact contact =
      options.force || options.undo ? mirror::Contact::target_only : mirror::Contact::both_sites;
  mirror::FlowContext flow{loader.load(loader.only_flow_between(options.from, options.to), contact)};
  if (options.undo) co_return co_await undo_failover(flow, choice, approve);
  try {
    co_return co_await mirror::fail_over(flow, choice, timeouts, options.force, approve);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::unreachable) ||
        !std::string_view{failure.what()}.starts_with("site " + flow.settings.source_alias + " "))
      throw;
    throw Error("{}; if it is gone, add --force", failure.what());
  }
}

struct Flows {
  Flows(const FailoverOptions& options, const mirror::FlowLoader& loader)
      : out(loader.load(failed_over(options, loader))), home(loader.load_reverse_flow(out.settings)) {}

  static mirror::FlowName failed_over(const FailoverOptions& options, const mirror::FlowLoader& loader) {
    if (loader.enables({options.from, options.to}) && !loader.enables({options.to, options.from})) {
      throw Error("the reverse flow leads the other way: --from {} --to {}", options.to, options.from);
    }
    return loader.only_flow_between(options.to, options.from);
  }

  mirror::FlowContext out;
  mirror::FlowContext home;
};

Task<report::Report> reverse(const FailoverOptions& options, const mirror::FlowLoader& loader,
                             const mirror::Approve& approve) {
  Flows flows{options, loader};
  const mirror::RoundTrip trip{flows.out, flows.home};
  const mirror::Choice choice = options.choice();
  co_return co_await mirror::reverse(trip, choice, options.rescue_mode(), approve);
}

Task<report::Report> fail_back(const FailoverOptions& options, const mirror::FlowLoader& loader,
                               const mirror::Approve& approve) {
  Flows flows{options, loader};
  const mirror::RoundTrip trip{flows.out, flows.home};
  const mirror::Choice choice = options.choice();
  const mirror::Timeouts timeouts = options.timeouts();
  co_return co_await mirror::fail_back(trip, choice, timeouts, options.rescue_mode(), approve);
}

std::function<int()> runner(std::shared_ptr<FailoverOptions> options, Step step) {
  return [options = std::move(options), step] {
    const mirror::FlowLoader loader = options->loader();
    const mirror::Approve approve = approval(*options);
    run_and_print(*options, loader, [&] { return step(*options, loader, approve); });
    return 0;
  };
}

}  // namespace

Command failover_command() {
  const auto options = std::make_shared<FailoverOptions>();
  return {.name = "failover",
          .summary = "Move the consumer groups to the target, and stop mirroring so that it can take writes.",
          .example = "twinlog failover mm2.properties --from A --to B --dry-run",
          .arguments = options->acting(
              {options->quiet_for_argument(),
               options->timeout_argument(),
               {"--force", "The source is gone: work from the target alone.", &options->force},
               {"--undo", "Resume mirroring, if the target has taken no writes.", &options->undo}}),
          .run = runner(options, fail_over)};
}

Command reverse_command() {
  const auto options = std::make_shared<FailoverOptions>();
  return {.name = "reverse",
          .summary = "After a failover, have the workers mirror the promoted topics home.",
          .example = "twinlog reverse mm2.properties --from B --to A",
          .arguments = options->acting({options->rescue_argument()}),
          .run = runner(options, reverse)};
}

Command failback_command() {
  const auto options = std::make_shared<FailoverOptions>();
  return {.name = "failback",
          .summary = "After a failover, bring records and groups home, and resume the mirror.",
          .example = "twinlog failback mm2.properties --from B --to A --dry-run",
          .arguments = options->acting(
              {options->quiet_for_argument(), options->timeout_argument(), options->rescue_argument()}),
          .run = runner(options, fail_back)};
}

}  // namespace twinlog::cli
