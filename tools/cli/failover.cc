#include "mirror/ops/failover/failover.h"

#include "mirror/ops/failover/failback.h"
#include "mirror/ops/failover/reverse.h"
#include "tools/cli/switch_command.h"

namespace twinlog::cli {
namespace {

using mirror::Contact;

struct FailoverArguments : SwitchArguments {
  bool undo = false;
};

bool is_about_unreachable(const Error& failure, const std::string& site) {
  return failure.is(ErrorKind::unreachable) &&
         std::string_view{failure.what()}.starts_with("site " + site + " ");
}

// Without the source's secrets, the workers lift its fences.
Task<mirror::SwitchResult> undo(const FailoverArguments& arguments, const mirror::FlowLoader& loader,
                                const mirror::Operator& who) {
  if (arguments.force) throw Error("give --force or --undo, not both");
  const mirror::FlowName name = loader.only_flow_between(arguments.from, arguments.to);
  Contact contact = Contact::both_sites;
  mirror::FlowSettings settings;
  try {
    settings = loader.load(name, contact);
    mirror::limit_source_wait(settings.source_admin);
  } catch (const Error&) {
    contact = Contact::target_only;
    settings = loader.load(name, contact);
  }
  mirror::FlowContext flow{std::move(settings)};
  const mirror::Choice choice = arguments.choice();
  co_return co_await undo_failover(flow, choice, who, contact);
}

Task<mirror::SwitchResult> fail_over(const FailoverArguments& arguments, const mirror::FlowLoader& loader,
                                     const mirror::Operator& who) {
  const mirror::SwitchOptions options = arguments.switch_options();
  const Contact contact = options.force ? Contact::target_only : Contact::both_sites;
  mirror::FlowContext flow{loader.load(loader.only_flow_between(arguments.from, arguments.to), contact)};
  try {
    co_return co_await mirror::fail_over(flow, options, who);
  } catch (const Error& failure) {
    if (!is_about_unreachable(failure, flow.settings.source_alias)) throw;
    throw Error("{}; if it is gone, add --force", failure.what());
  }
}

using ReturnStep = Task<mirror::SwitchResult> (*)(mirror::FlowPair, const mirror::SwitchOptions&,
                                                  const mirror::Operator&);

Task<mirror::SwitchResult> go_home(ReturnStep step, const SwitchArguments& arguments,
                                   const mirror::FlowLoader& loader, const mirror::Operator& who) {
  if (loader.enables({arguments.from, arguments.to}) && !loader.enables({arguments.to, arguments.from}))
    throw Error("the reverse flow leads the other way: --from {} --to {}", arguments.to, arguments.from);
  const mirror::SwitchOptions options = arguments.switch_options();
  BothFlows flows{loader, loader.only_flow_between(arguments.to, arguments.from)};
  const std::string& left = flows.out.settings.target_alias;
  try {
    co_return co_await step(flows.flows(), options, who);
  } catch (const Error& failure) {
    if (!is_about_unreachable(failure, left)) throw;
    throw Error("{}; if it is gone, run `twinlog failback` with --force", failure.what());
  }
}

std::function<int()> home_runner(const std::shared_ptr<SwitchArguments>& arguments, ReturnStep step) {
  return switch_runner(arguments, [arguments, step](const auto& loader, const auto& who) {
    return go_home(step, *arguments, loader, who);
  });
}

}  // namespace

Command failover_command() {
  const auto arguments = std::make_shared<FailoverArguments>();
  return {.name = "failover",
          .summary = "Move the consumer groups to the target, and stop mirroring so that it can take writes.",
          .example = "twinlog failover mm2.properties --from A --to B --dry-run",
          .arguments = arguments->draining(
              {{"--force", "The source is gone: work from the target alone.", &arguments->force},
               {"--undo", "Resume mirroring, if the target has taken no writes.", &arguments->undo}}),
          .run = switch_runner(arguments, [arguments](const auto& loader, const auto& who) {
            return arguments->undo ? undo(*arguments, loader, who) : fail_over(*arguments, loader, who);
          })};
}

Command reverse_command() {
  const auto arguments = std::make_shared<SwitchArguments>();
  return {.name = "reverse",
          .summary = "After a failover, have the workers mirror the promoted topics back.",
          .example = "twinlog reverse mm2.properties --from B --to A",
          .arguments = arguments->acting({arguments->rescue_argument()}),
          .run = home_runner(arguments, mirror::reverse)};
}

Command failback_command() {
  const auto arguments = std::make_shared<SwitchArguments>();
  return {.name = "failback",
          .summary = "After a failover, bring records and groups back, and resume the mirror.",
          .example = "twinlog failback mm2.properties --from B --to A --dry-run",
          .arguments = arguments->draining(
              {arguments->rescue_argument(),
               {"--force", "The site that applications leave is gone: work from the other alone.",
                &arguments->force}}),
          .run = home_runner(arguments, mirror::fail_back)};
}

}  // namespace twinlog::cli
