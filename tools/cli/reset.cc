#include "mirror/ops/commands/reset.h"
#include "common/config/values.h"
#include "mirror/ops/commands/holds.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

struct ResetOptions : FlowOptions {
  std::vector<std::string> clusters;
  long partition = -1;
  bool to_earliest = false;
  bool to_latest = false;
  std::string to_offset;
  std::string to_datetime;
  std::string continue_from;
};

mirror::ResetRequest read_request(const ResetOptions& options) {
  std::vector<mirror::ResetDestination> destinations;
  if (options.to_earliest) destinations.emplace_back(mirror::Earliest{});
  if (options.to_latest) destinations.emplace_back(mirror::Latest{});
  if (!options.to_datetime.empty()) destinations.emplace_back(time_of(options.to_datetime, "--to-datetime"));
  if (!options.continue_from.empty()) destinations.emplace_back(mirror::AfterFlowFrom{options.continue_from});
  if (!options.to_offset.empty()) {
    const auto offset = properties::parse_integer(options.to_offset);
    if (!offset) throw Error("--to-offset takes a whole number");
    destinations.emplace_back(mirror::SourceOffset{*offset});
  }
  if (destinations.size() != 1)
    throw Error("give one of --to-earliest, --to-latest, --to-offset, --to-datetime and --continue-from");

  return {options.choice().topics, partition_of(options.partition), destinations.front()};
}

Task<report::Report> reset_links(const ResetOptions& options, const mirror::FlowLoader& loader,
                                 const mirror::Operator& who) {
  const mirror::ResetRequest request = read_request(options);
  const std::string target =
      options.to.empty() && options.clusters.size() == 1 ? options.clusters.front() : options.to;
  mirror::FlowContext flow{loader.load(loader.only_flow_between(options.from, target))};
  const std::vector<mirror::LinkReset> resets = co_await plan_resets(flow, request);
  if (resets.empty()) throw Error("{} copies no partition that matches", flow.settings.name());
  report::Report output = report_about(flow.settings);
  report::Table& table = output.tables.emplace_back(report::Table{"links"});
  for (const auto& [source, from, order, may_repeat] : resets) {
    table.add({{"topic", source.topic}, {"partition", source.partition}, {"from", from}, {"to", order.to}});
    if (may_repeat)
      output.warnings.push_back(fmt::format(
          "the last records of {} may be copied twice, since no worker has stored how far it came",
          to_string(source)));
  }
  output.summary = "Moving a link forward leaves records uncopied, and back copies them again.";
  if (!who.approves(output)) co_return output;
  co_await store_resets(flow, request, resets, who);
  mirror::mark_applied(
      output, "Stored. A running mirror applies it within seconds, and a stopped one when it starts.");
  co_return output;
}

}  // namespace

Command reset_command() {
  const auto options = std::make_shared<ResetOptions>();
  return {.name = "reset",
          .summary = "Move a flow's links to the start, the end, an offset or a time of the source.",
          .example = "twinlog reset mm2.properties --from A --to B --topics orders --to-latest --dry-run",
          .arguments = options->acting(
              {{"--clusters", "The same as --to.", &options->clusters},
               {"--partition", "Only this partition of each topic.", &options->partition},
               {"--to-earliest", "Copy from the start of the source's log.", &options->to_earliest},
               {"--to-latest", "Copy only what is written from now on.", &options->to_latest},
               {"--to-offset", "Copy from this source offset.", &options->to_offset},
               {"--to-datetime", "Copy from this time, such as 2026-03-01T12:00:00Z.", &options->to_datetime},
               {"--continue-from", "Copy what the target has not got from this site, whose flow is paused.",
                &options->continue_from}}),
          .run = [options] {
            static_cast<void>(read_request(*options));
            const mirror::FlowLoader loader = options->loader();
            const mirror::Operator who = operator_of(*options);
            run_and_print(*options, loader, [&] { return reset_links(*options, loader, who); });
            return 0;
          }};
}

}  // namespace twinlog::cli
