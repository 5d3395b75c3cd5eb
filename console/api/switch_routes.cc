// The dry runs of a failover and of the steps after it, and what earlier ones did. Nothing here changes a
// site.

#include <algorithm>

#include "console/api/on_flows.h"
#include "mirror/ops/commands/history.h"
#include "mirror/ops/failover/failback.h"
#include "mirror/ops/failover/failover.h"
#include "mirror/ops/failover/rescued.h"
#include "mirror/ops/failover/reverse.h"

namespace twinlog::console {
namespace {

using report::Report;

std::string command_line(std::string_view command, const Scope& scope, const mirror::FlowName& sites) {
  return fmt::format("twinlog {} {} --from {} --to {}", command, for_shell(scope.file().path()),
                     for_shell(sites.source), for_shell(sites.target));
}

Task<Report> plan_failover(const Scope& scope, mirror::ChosenFlows& chosen, bool force, std::string filters) {
  const mirror::Operator looking{.is_dry_run = true};
  const mirror::FlowName name = scope.file().only_flow_between(scope.sites.source, scope.sites.target);
  mirror::FlowContext& flow = chosen.flows.emplace_back(
      scope.file().load(name, force ? mirror::Contact::target_only : mirror::Contact::both_sites));
  const mirror::SwitchOptions options{.choice = scope.choice, .force = force};
  const mirror::SwitchResult plan = co_await fail_over(flow, options, looking);
  Report output = report_of(plan);
  output.facts.emplace_back("command",
                            command_line("failover", scope, name) + filters + (force ? " --force" : ""));
  co_return output;
}

// `reverse` or `failback`, whose sites are those of the reverse flow.
Task<Report> plan_return(const Scope& scope, mirror::ChosenFlows& chosen, std::string command,
                         std::string filters) {
  const mirror::Operator looking{.is_dry_run = true};
  const mirror::FlowName name = scope.file().only_flow_between(scope.sites.target, scope.sites.source);
  mirror::FlowContext& out = chosen.flows.emplace_back(scope.file().load(name));
  const mirror::FlowPair flows{out, chosen.flows.emplace_back(scope.file().load_reverse_flow(out.settings))};
  const mirror::SwitchOptions options{.choice = scope.choice};
  const auto step = command == "reverse" ? mirror::reverse : mirror::fail_back;
  const mirror::SwitchResult plan = co_await step(flows, options, looking);
  Report output = report_of(plan);
  output.facts.emplace_back("command", command_line(command, scope, {name.target, name.source}) + filters);
  co_return output;
}

Task<Report> read_rescued(const Scope& scope, mirror::ChosenFlows& chosen) {
  const mirror::FlowName name = scope.file().only_flow_between(scope.sites.source, scope.sites.target);
  mirror::FlowContext& flow =
      chosen.flows.emplace_back(scope.file().load(name, mirror::Contact::target_only));
  const mirror::SwitchResult listed = co_await list_rescued(flow, scope.choice);
  Report output = report_of(listed);
  output.facts.emplace_back("command", command_line("rescued", scope, name) + " --replay");
  co_return output;
}

Task<Report> read_history(const Scope& scope, mirror::ChosenFlows& chosen) {
  co_await open_flows(scope.file(), scope.sites, chosen);
  co_return report_of(history_of(chosen, scope.choice.topics));
}

std::string filters_of(const Call& call) {
  std::string filters;
  for (const std::string name : {"topics", "groups"}) {
    if (!call.text(name).empty()) filters += fmt::format(" --{}={}", name, for_shell(call.text(name)));
  }
  return filters;
}

}  // namespace

std::vector<Route> switch_routes() {
  const auto reading = [](auto step) { return [step](const Call& call) { return on_flows(call, step); }; };
  const auto returning = [](const std::string& command) {
    return [command](const Call& call) { return on_flows(call, plan_return, command, filters_of(call)); };
  };
  return {
      {"GET",
       "/api/failover",
       Access::status,
       "What `twinlog failover --dry-run --json` prints, and the `command` to type.",
       scope_and({{"force", "The source is gone: work from the target alone.", Parameter::Type::boolean}}),
       {"links", "groups"},
       [](const Call& call) { return on_flows(call, plan_failover, call.flag("force"), filters_of(call)); }},
      {"GET",
       "/api/reverse",
       Access::status,
       "Likewise for `twinlog reverse`.",
       scope_and(),
       {},
       returning("reverse")},
      {"GET",
       "/api/failback",
       Access::status,
       "Likewise for `twinlog failback`.",
       scope_and(),
       {},
       returning("failback")},
      {"GET",
       "/api/rescued",
       Access::status,
       "What `twinlog rescued --list --json` prints, and the `command` that replays them.",
       scope_and(),
       {"rescued"},
       reading(read_rescued)},
      {"GET",
       "/api/history",
       Access::status,
       "What `twinlog history --json` prints.",
       scope_and(),
       {"history"},
       reading(read_history)},
  };
}

}  // namespace twinlog::console
