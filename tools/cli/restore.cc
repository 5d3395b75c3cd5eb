#include "mirror/ops/failover/restore.h"

#include "tools/cli/switch_command.h"

namespace twinlog::cli {
namespace {

Task<mirror::SwitchResult> restore_topics(const SwitchArguments& arguments, const mirror::FlowLoader& loader,
                                          const mirror::Operator& who) {
  if (arguments.topics == FlowOptions{}.topics)
    throw Error("name the topics to restore with --topics; '.+' names all");
  BothFlows flows{loader, loader.only_flow_between(arguments.from, arguments.to)};
  co_return co_await restore(flows.flows(), arguments.switch_options(), who);
}

}  // namespace

Command restore_command() {
  const auto arguments = std::make_shared<SwitchArguments>();
  return {.name = "restore",
          .summary = "Bring back a topic that was deleted or emptied on the source by mistake.",
          .example = "twinlog restore mm2.properties --topics orders --dry-run",
          .arguments = arguments->draining(),
          .run = switch_runner(arguments, [arguments](const auto& loader, const auto& who) {
            return restore_topics(*arguments, loader, who);
          })};
}

}  // namespace twinlog::cli
