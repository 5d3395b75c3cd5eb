#include "mirror/ops/failover/rescued.h"

#include "common/io/loop.h"
#include "tools/cli/switch_command.h"

namespace twinlog::cli {
namespace {

struct RescuedArguments : FlowOptions {
  bool lists = false;
  bool replays = false;
  bool dismisses = false;
};

Task<mirror::SwitchResult> handle_rescued(const RescuedArguments& arguments, const mirror::FlowLoader& loader,
                                          const mirror::Operator& who) {
  if (std::ranges::count(std::array{arguments.lists, arguments.replays, arguments.dismisses}, true) > 1)
    throw Error("give one of --list, --replay and --dismiss");
  const mirror::FlowName name = loader.only_flow_between(arguments.from, arguments.to);
  const mirror::Choice choice = arguments.choice();
  if (arguments.replays) {
    BothFlows flows{loader, name};
    const std::optional<Error> failure = co_await io::error_of(flows.out.source_admin.describe_brokers());
    if (failure && !failure->is(ErrorKind::unreachable)) throw_if_failed(failure);
    const mirror::Contact contact = failure ? mirror::Contact::target_only : mirror::Contact::both_sites;
    co_return co_await replay_rescued(flows.flows(), choice, who, contact);
  }
  mirror::FlowContext flow{loader.load(name, mirror::Contact::target_only)};
  if (arguments.dismisses) co_return co_await dismiss_rescued(flow, choice, who);
  co_return co_await list_rescued(flow, choice);
}

}  // namespace

Command rescued_command() {
  const auto arguments = std::make_shared<RescuedArguments>();
  return {.name = "rescued",
          .summary = "List, replay or dismiss the records that the inactive site took.",
          .example = "twinlog rescued mm2.properties --replay --dry-run",
          .arguments = arguments->acting(
              {{"--list", "Show them. This is the default.", &arguments->lists},
               {"--replay", "Write the unread ones, once, to their topics on the live site.",
                &arguments->replays},
               {"--dismiss", "Give them up, so that they are no longer a risk.", &arguments->dismisses}}),
          .run = switch_runner(arguments, [arguments](const auto& loader, const auto& who) {
            return handle_rescued(*arguments, loader, who);
          })};
}

}  // namespace twinlog::cli
