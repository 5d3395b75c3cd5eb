#include <fmt/format.h>
#include <algorithm>

#include "mirror/status/flow_status.h"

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
  const std::string start = fmt::format("{}->{}", flow.source, flow.target);
  if (state_of(flow) == name(LinkState::promoted)) return start + " is failed over.";
  const std::optional<std::int64_t> lag = flow.lag();
  if (!lag)
    return fmt::format("{}: what a failover would miss is unknown while {} does not answer.", start,
                       flow.source);
  return fmt::format("{}: a forced failover now would miss {} ({} s), and groups would read {} again.", start,
                     report::count_of(*lag, "record"), report::Cell{flow.lag_time()}.text(),
                     report::Cell{flow.read_again()}.text());
}

}  // namespace

report::Sheet sheet_of(const std::vector<FlowStatus>& flows) {
  report::Table whole{"flows",
                      {"source", "target", "state", "workers", "guarantee", "lag_records", "lag_seconds",
                       "read_again", "source_answers"}};
  report::Table links{"links",
                      {"source", "target", "topic", "partition", "state", "next_offset", "lag_records",
                       "lag_seconds", "guarantee", "lost_ranges", "skipped", "reason"}};
  report::Table groups{
      "groups", {"source", "target", "group", "state", "read_again", "checkpoint_age_seconds", "reason"}};
  report::Table risks{"risks", {"source", "target", "kind", "name", "detail"}};
  report::Table drills{"drills", {"source", "target", "name", "started", "seconds", "passed", "failures"}};
  report::Sheet sheet;
  for (const FlowStatus& flow : flows) {
    whole.rows.push_back({flow.source, flow.target, state_of(flow), flow.workers.size(), flow.guarantee,
                          flow.lag(), flow.lag_time(), flow.read_again(), flow.source_failure.empty()});
    for (const LinkReport& link : flow.links) {
      links.rows.push_back({flow.source, flow.target, link.source.topic, link.source.partition,
                            name(link.state), link.next, link.lag, link.lag_time, link.guarantee,
                            text_of(link.lost), link.skipped, link.reason});
    }
    for (const GroupReport& group : flow.groups) {
      groups.rows.push_back({flow.source, flow.target, group.group, group.state, group.read_again,
                             group.checkpoint_age, group.reason});
    }
    for (const Risk& risk : flow.risks)
      risks.rows.push_back({flow.source, flow.target, risk.kind, risk.name, risk.detail});
    for (const DrillRecord& drill : flow.drills) {
      drills.rows.push_back({flow.source, flow.target, drill.name, drill.started, Duration{drill.length_ms},
                             drill.passed, drill.failures});
    }
    if (!flow.source_failure.empty()) sheet.warnings.push_back(flow.source_failure);
    sheet.summary += (sheet.summary.empty() ? "" : " ") + cost_of(flow);
  }
  sheet.tables = {std::move(whole), std::move(links), std::move(groups), std::move(risks), std::move(drills)};
  return sheet;
}

}  // namespace twinlog::mirror
