#include <fmt/format.h>
#include <algorithm>

#include "mirror/ops/status/flow_status.h"
#include "mirror/ops/status/gateway_status.h"

namespace twinlog::mirror {
namespace {

// That of the link which most needs attention.
std::string_view state_of(const FlowStatus& flow) {
  for (const LinkState state :
       {LinkState::stalled, LinkState::paused, LinkState::no_worker, LinkState::held_back,
        LinkState::starting, LinkState::copying, LinkState::promoted}) {
    if (std::ranges::count(flow.links, state, &LinkReport::state) > 0) return name(state);
  }
  return flow.workers.empty() ? name(LinkState::no_worker) : "no topics";
}

std::string text_of(const std::vector<LostRange>& lost) {
  std::vector<std::string> ranges;
  ranges.reserve(lost.size());
  for (const auto& [first, end] : lost) ranges.push_back(fmt::format("{}-{}", first.value, end.value - 1));
  return fmt::format("{}", fmt::join(ranges, ","));
}

std::string cost_of(const FlowStatus& flow) {
  if (!flow.under_way.empty()) return fmt::format("A switch is under way: {}.", flow.under_way);
  if (state_of(flow) == name(LinkState::promoted)) return "It is failed over.";
  if (const std::optional<std::int64_t> lag = flow.lag()) {
    return fmt::format("A forced failover now would miss {} ({} s), and groups would read {} again.",
                       report::count_of(*lag, "record"), report::Cell{flow.lag_time()}.text(),
                       report::Cell{flow.read_again()}.text());
  }
  const std::string unknown = fmt::format("What a failover would miss is unknown while {} does not respond",
                                          flow.source_failure.empty() ? "a partition" : flow.source);
  const std::optional<std::int64_t> last = flow.last_known_lag();
  if (!last) return unknown + '.';
  return fmt::format("{}: at least {}, as last seen at {}.", unknown, report::count_of(*last, "record"),
                     report::Cell{flow.lag_seen()}.text());
}

std::string summary_of(const FlowStatus& flow) {
  const FlowVerdict verdict = flow.verdict();
  return fmt::format("{}->{} {}. {}", flow.source, flow.target,
                     verdict == FlowVerdict::unknown ? "may not be ready: not all could be checked"
                                                     : fmt::format("is {}", name(verdict)),
                     cost_of(flow));
}

report::Table table_of_gateways(const std::vector<FlowStatus>& flows) {
  report::Table table{"gateways"};
  for (const FlowStatus& flow : flows) {
    for (const auto& [name, gateway] : flow.gateways) {
      table.add({{"source", flow.source},
                 {"target", flow.target},
                 {"gateway", name},
                 {"state", state_of(gateway, wall_now())},
                 {"site", gateway.live == Side::source ? flow.source : flow.target},
                 {"era", gateway.era},
                 {"connections", gateway.connections},
                 {"clients", fmt::format("{}", fmt::join(gateway.client_ids, ", "))}});
    }
  }
  return table;
}

}  // namespace

report::Report report_of(const std::vector<FlowStatus>& flows, const std::vector<std::string>& failures) {
  report::Table whole{"flows"};
  report::Table links{"links"};
  report::Table groups{"groups"};
  report::Table risks{"risks"};
  report::Table left_out{"left_out"};
  report::Table drills{"drills"};
  report::Report output{.facts = {{"verdict", name(verdict_of(flows, failures))}}};
  for (const FlowStatus& flow : flows) {
    whole.add({{"source", flow.source},
               {"target", flow.target},
               {"verdict", name(flow.verdict())},
               {"state", state_of(flow)},
               {"workers", flow.workers.size()},
               {"guarantee", flow.guarantee},
               {"lag_records", flow.lag()},
               {"lag_seconds", flow.lag_time()},
               {"last_known_lag", flow.lag() ? std::nullopt : flow.last_known_lag()},
               {"lag_seen_at", flow.lag_seen()},
               {"read_again", flow.read_again()},
               {"source_answers", flow.source_failure.empty()}});
    for (const LinkReport& link : flow.links) {
      links.add({{"source", flow.source},
                 {"target", flow.target},
                 {"topic", link.source.topic},
                 {"partition", link.source.partition},
                 {"state", name(link.state)},
                 {"phase", name(link.phase)},
                 {"next_offset", link.next},
                 {"lag_records", link.lag},
                 {"lag_seconds", link.lag_time},
                 {"last_known_lag", link.last_known_lag},
                 {"lag_seen_at", link.lag_seen},
                 {"guarantee", link.guarantee},
                 {"lost_ranges", text_of(link.lost)},
                 {"skipped", link.skipped},
                 {"reason", link.reason}});
    }
    for (const GroupReport& group : flow.groups) {
      groups.add({{"source", flow.source},
                  {"target", flow.target},
                  {"group", group.group},
                  {"state", group.state},
                  {"read_again", group.read_again},
                  {"checkpoint_age_seconds", group.checkpoint_age},
                  {"reason", group.reason}});
    }
    for (const Risk& risk : flow.risks)
      risks.add({{"source", flow.source},
                 {"target", flow.target},
                 {"kind", risk.kind},
                 {"name", risk.name},
                 {"detail", risk.detail},
                 {"cure", risk.cure}});
    for (const auto& [kind, names] : flow.left_out)
      left_out.add({{"source", flow.source},
                    {"target", flow.target},
                    {"kind", kind},
                    {"count", names.size()},
                    {"names", report::some_of(names)}});
    for (const DrillRecord& drill : flow.drills) {
      drills.add({{"source", flow.source},
                  {"target", flow.target},
                  {"name", drill.name},
                  {"started", drill.started},
                  {"seconds", Duration{drill.length_ms}},
                  {"passed", drill.passed},
                  {"failures", drill.failures}});
    }
    if (!flow.source_failure.empty()) output.warnings.push_back(flow.source_failure);
    output.summary += (output.summary.empty() ? "" : " ") + summary_of(flow);
  }
  output.warnings.insert(output.warnings.end(), failures.begin(), failures.end());
  output.tables = {std::move(whole),    std::move(links),  std::move(groups),       std::move(risks),
                   std::move(left_out), std::move(drills), table_of_gateways(flows)};
  return output;
}

}  // namespace twinlog::mirror
