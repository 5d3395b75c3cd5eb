#include "mirror/ops/status/gateway_status.h"

#include "common/report/report.h"

namespace twinlog::mirror {

bool has_gateway(const FlowContext& flow) {
  return flow.settings.has_gateway || !flow.state().gateways().reports.empty();
}

PlacedCopies placed_copies(const LinkProgress& progress, TargetOffset target_start) {
  PlacedCopies copies;
  const SourceOffset copied_from = progress.position.copied_from;
  std::vector<MapEntry> entries = progress.map.entries();
  entries.push_back({{progress.position.source, progress.position.target, 0}});
  for (std::size_t index = 0; index + 1 < entries.size(); ++index) {
    Run& run = copies.runs.emplace_back(entries[index].run);
    const Run& next = entries[index + 1].run;
    if (!entries[index].hole_after) continue;
    if (next.source - run.source == next.target - run.target) run.count = next.source - run.source;
    // Later records have taken the place of those that the source has compacted away.
    if (copied_from.known() && entries[index].run.source_end() >= copied_from) continue;
    copies.unplaced += std::max<std::int64_t>(next.target - std::max(run.target_end(), target_start), 0);
  }
  return copies;
}

std::vector<Risk> find_unplaced_copies(const FlowContext& flow, const FlowSnapshot& snapshot) {
  std::vector<Risk> risks;
  for (const LinkSnapshot& link : snapshot.links) {
    if (!link.progress || flow.topics.promotion(link.ends.source.topic).stage == Promotion::Stage::done)
      continue;
    const std::int64_t unplaced = placed_copies(*link.progress, link.offsets.target_start).unplaced;
    if (unplaced == 0) continue;
    risks.push_back(
        {"unplaced copies", to_string(link.ends.source),
         fmt::format("the originals of {} on {} are unknown, so a gateway's clients cannot read them there",
                     report::count_of(unplaced, "offset"), flow.settings.target_alias),
         "wait until retention has removed them, or delete the copy to have it made afresh"});
  }
  return risks;
}

std::string_view state_of(const GatewayReport& report, Timestamp now) {
  constexpr int missed_reports = 8;
  if (now - report.time > missed_reports * GatewayReport::interval) return "silent";
  if (!report.failure.empty()) return "failing";
  return report.confirmed.stage > HoldStage::announced ? "holding" : "serving";
}

std::vector<Risk> find_gateway_risks(const FlowContext& flow, const FlowSnapshot& snapshot, Timestamp now) {
  if (!has_gateway(flow)) return {};
  std::vector<Risk> risks = find_unplaced_copies(flow, snapshot);
  const std::map<std::string, GatewayReport>& reports = flow.state().gateways().reports;
  if (reports.empty() && !flow.settings.is_reverse_only)
    risks.push_back(
        {"gateway", flow.settings.name(), "no gateway runs", "start a worker, or `twinlog gateway`"});
  std::set<std::string> uncopied;
  for (const auto& [name, report] : reports) {
    uncopied.insert(report.uncopied_topics.begin(), report.uncopied_topics.end());
    if (state_of(report, now) == "silent") {
      risks.push_back({"gateway", name, "it has not reported since " + report::Cell{report.time}.text(),
                       "start it again; the next switch forgets one that is gone"});
    } else if (!report.failure.empty()) {
      const std::size_t cure = std::min(report.failure.rfind("; "), report.failure.size());
      risks.push_back({"gateway", name, report.failure.substr(0, cure),
                       cure < report.failure.size() ? report.failure.substr(cure + 2) : "look in its log"});
    }
  }
  for (const std::string& topic : uncopied) {
    risks.push_back({"uncopied topic", topic,
                     "clients use it through a gateway, and would lose it at a failover",
                     "add it to topics, or have them use it without the gateway"});
  }
  return risks;
}

}  // namespace twinlog::mirror
