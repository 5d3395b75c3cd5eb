#include <fmt/format.h>
#include <algorithm>

#include "mirror/ops/status/flow_status.h"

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
  if (state_of(flow) == name(LinkState::promoted)) return "It is failed over.";
  if (const std::optional<std::int64_t> lag = flow.lag()) {
    return fmt::format("A forced failover now would miss {} ({} s), and groups would read {} again.",
                       report::count_of(*lag, "record"), report::Cell{flow.lag_time()}.text(),
                       report::Cell{flow.read_again()}.text());
  }
  const std::string unknown = fmt::format("What a failover would miss is unknown while {} does not answer",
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

}  // namespace

report::Report report_of(const std::vector<FlowStatus>& flows, const std::vector<std::string>& failures) {
  report::Table whole{"flows",
                      {"source", "target", "verdict", "state", "workers", "guarantee", "lag_records",
                       "lag_seconds", "last_known_lag", "lag_seen_at", "read_again", "source_answers"}};
  report::Table links{
      "links",
      {"source", "target", "topic", "partition", "state", "next_offset", "lag_records", "lag_seconds",
       "last_known_lag", "lag_seen_at", "guarantee", "lost_ranges", "skipped", "reason"}};
  report::Table groups{
      "groups", {"source", "target", "group", "state", "read_again", "checkpoint_age_seconds", "reason"}};
  report::Table risks{"risks", {"source", "target", "kind", "name", "detail", "cure"}};
  report::Table left_out{"left_out", {"source", "target", "kind", "count", "names"}};
  report::Table drills{"drills", {"source", "target", "name", "started", "seconds", "passed", "failures"}};
  report::Report output{.facts = {{"verdict", name(verdict_of(flows, failures))}}};
  for (const FlowStatus& flow : flows) {
    whole.rows.push_back({flow.source, flow.target, name(flow.verdict()), state_of(flow), flow.workers.size(),
                          flow.guarantee, flow.lag(), flow.lag_time(),
                          flow.lag() ? std::nullopt : flow.last_known_lag(), flow.lag_seen(),
                          flow.read_again(), flow.source_failure.empty()});
    for (const LinkReport& link : flow.links) {
      links.rows.push_back({flow.source, flow.target, link.source.topic, link.source.partition,
                            name(link.state), link.next, link.lag, link.lag_time, link.last_known_lag,
                            link.lag_seen, link.guarantee, text_of(link.lost), link.skipped, link.reason});
    }
    for (const GroupReport& group : flow.groups) {
      groups.rows.push_back({flow.source, flow.target, group.group, group.state, group.read_again,
                             group.checkpoint_age, group.reason});
    }
    for (const Risk& risk : flow.risks)
      risks.rows.push_back({flow.source, flow.target, risk.kind, risk.name, risk.detail, risk.cure});
    for (const auto& [kind, names] : flow.left_out)
      left_out.rows.push_back({flow.source, flow.target, kind, names.size(), report::some_of(names)});
    for (const DrillRecord& drill : flow.drills) {
      drills.rows.push_back({flow.source, flow.target, drill.name, drill.started, Duration{drill.length_ms},
                             drill.passed, drill.failures});
    }
    if (!flow.source_failure.empty()) output.warnings.push_back(flow.source_failure);
    output.summary += (output.summary.empty() ? "" : " ") + summary_of(flow);
  }
  output.warnings.insert(output.warnings.end(), failures.begin(), failures.end());
  output.tables = {std::move(whole), std::move(links),    std::move(groups),
                   std::move(risks), std::move(left_out), std::move(drills)};
  return output;
}

}  // namespace twinlog::mirror
