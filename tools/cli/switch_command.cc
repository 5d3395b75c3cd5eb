#include "tools/cli/switch_command.h"

namespace twinlog::cli {
namespace {

Task<report::Report> report_on(Task<mirror::SwitchResult> step) {
  try {
    const mirror::SwitchResult result = co_await std::move(step);
    co_return report_of(result);
  } catch (const Error& failure) {
    // Records were deleted after their offsets were listed, as Kafka Streams does while it runs.
    if (failure.code() != protocol::ErrorCode::offset_out_of_range) throw;
    throw Error(ErrorKind::retriable, "{}", failure.what());
  }
}

}  // namespace

std::vector<Argument> SwitchArguments::draining(const std::vector<Argument>& more) {
  std::vector<Argument> arguments{
      {"--quiet-for", "How long no write must have come. Default: 5s.", &quiet_for},
      {"--timeout",
       "How long to wait for consumers to leave, for that, and for the links to drain. Default: 5m.",
       &timeout},
      {"--ahead", "For groups that are further on the other site: `keep` them there, or `rewind` them.",
       &ahead},
      {"--no-fence", "Let applications go on writing to the site that the topics leave.", &no_fence}};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return acting(arguments);
}

Argument SwitchArguments::rescue_argument() {
  return {"--rescue", "Where records go that never left the old site: `topic` (rescued.TOPIC) or `append`.",
          &rescue};
}

mirror::SwitchOptions SwitchArguments::switch_options() const {
  using mirror::Ahead;
  if (rescue != "topic" && rescue != "append") throw Error("--rescue takes topic or append");
  const std::map<std::string, Ahead> aheads{
      {"", Ahead::refuse}, {"keep", Ahead::keep}, {"rewind", Ahead::rewind}};
  if (!aheads.contains(ahead)) throw Error("--ahead takes keep or rewind");
  if (force && !ahead.empty())
    throw Error("--ahead needs the source's committed offsets, so it does not go with --force");
  return {.choice = choice(),
          .quiet_for = duration_of(quiet_for, "--quiet-for"),
          .timeout = duration_of(timeout, "--timeout"),
          .force = force,
          .fences = !no_fence,
          .ahead = aheads.at(ahead),
          .rescue = rescue == "topic" ? mirror::RescueMode::topic : mirror::RescueMode::append};
}

std::function<int()> switch_runner(std::shared_ptr<const FlowOptions> options, SwitchStep step) {
  return [options = std::move(options), step = std::move(step)] {
    const mirror::FlowLoader loader = options->loader();
    const mirror::Operator who = operator_of(*options);
    run_and_print(*options, loader, [&] { return report_on(step(loader, who)); });
    return 0;
  };
}

}  // namespace twinlog::cli
