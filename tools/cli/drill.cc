#include <csignal>
#include <fstream>

#include "common/config/properties.h"
#include "common/io/signals.h"
#include "mirror/ops/drill/live.h"
#include "mirror/ops/drill/sandbox_drill.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

struct DrillOptions : FlowOptions {
  std::string plan;
  std::string junit;
  std::string html;
  bool keep = false;
};

mirror::DrillPlan read_plan(DrillOptions& options) {
  mirror::DrillPlan plan = mirror::parse_plan(properties::read_file(options.plan), options.plan);
  if (options.file.empty()) options.file = plan.mirror_file;
  if (options.file.empty())
    throw Error("{}:1: add `mirror:` with the mirror's properties file, or give --mirror", options.plan);
  const mirror::Choice choice = options.choice();
  const FlowOptions defaults;
  if (options.topics != defaults.topics)
    (plan.is_live ? plan.live.topics : plan.load.topics) = choice.topics.include();
  if (options.groups != defaults.groups)
    (plan.is_live ? plan.live.groups : plan.load.groups) = choice.groups.include();
  return plan;
}

report::Report describe(const mirror::DrillPlan& plan, const mirror::FlowName& flow) {
  report::Table steps{"steps"};
  for (const mirror::DrillStep& step : plan.steps) steps.add({{"line", step.line}, {"step", step.text}});
  return {.tables = {std::move(steps)},
          .summary = plan.is_live ? fmt::format("This makes a topic on {0} and {1}, and groups on {1}, reads "
                                                "recent records on both, and removes what it made.",
                                                flow.source, flow.target)
                                  : "This runs on loopback, and touches none of the file's sites."};
}

// Opened first, so that a wrong path does not cost the drill.
std::ofstream open_report(const std::string& path) {
  std::ofstream file;
  if (!path.empty()) file.open(path);
  if (!file) throw Error("cannot write {}: {}", path, std::generic_category().message(errno));
  return file;
}

int run(DrillOptions& options) {
  const mirror::DrillPlan plan = read_plan(options);
  const mirror::FlowLoader loader = options.loader();
  const mirror::FlowName flow = loader.only_flow_between(plan.from, plan.to);
  std::optional<mirror::FlowSettings> settings;
  if (plan.is_live) settings = loader.load(flow);
  if (!plan.is_live) check_sandbox_plan(plan, loader, flow);
  options.yes = options.yes || !plan.is_live;
  if (report::Report intent = describe(plan, flow); !operator_of(options).approves(intent)) {
    intent.summary += " Dry run: the plan is sound, and nothing was started.";
    options.print(intent);
    return 0;
  }

  std::ofstream junit = open_report(options.junit);
  std::ofstream html = open_report(options.html);
  const io::Signals signals{SIGINT, SIGTERM};
  const mirror::Interruption is_interrupted = [&signals] { return signals.wait_for(Duration{0}) != 0; };
  mirror::DrillOutcome outcome{plan};
  outcome.flow = flow.source + "->" + flow.target;
  io::run_to_end(settings ? run_live_drill(plan, *settings, outcome, is_interrupted)
                          : run_sandbox_drill(plan, loader, flow, options.keep, outcome, is_interrupted));
  outcome.length = outcome.elapsed();
  for (mirror::DrillCheck& check : outcome.checks) {
    if (plan.is_live) check.detail = with_cure(loader, check.detail);
  }

  options.print(report_of(outcome));
  if (junit.is_open() && !(junit << to_junit(outcome) << std::flush))
    throw Error("cannot write {}", options.junit);
  if (html.is_open() && !(html << to_html(outcome) << std::flush))
    throw Error("cannot write {}", options.html);
  return outcome.passed() ? 0 : 1;
}

}  // namespace

Command drill_command() {
  const auto options = std::make_shared<DrillOptions>();
  return {
      .name = "drill",
      .summary =
          "Rehearse a failover, on the live mirror or in a sandbox. Status 0 passed, 1 failed, 2 did not "
          "start.",
      .example = "twinlog drill conf/drill-sandbox.yaml --html report.html",
      .arguments = {{"PLAN", "The drill's plan, in YAML.", &options->plan, true},
                    {"--mirror", "The mirror's properties file, in place of the plan's.", &options->file},
                    {"--topics", "Topics, separated by commas, in place of the plan's.", &options->topics},
                    {"--groups", "Consumer groups, likewise.", &options->groups},
                    {"--json", "Print the report as JSON.", &options->json},
                    {"--junit", "Also write it to this file as JUnit XML.", &options->junit},
                    {"--html", "Also write it to this file as one HTML page.", &options->html},
                    {"--keep", "Keep a sandbox's logs and data.", &options->keep},
                    {"--dry-run", "Check the plan, and start nothing.", &options->dry_run},
                    {"--yes", "Do not ask before a live drill.", &options->yes}},
      .run = [options] { return run(*options); },
      .failure_status = 2};
}

}  // namespace twinlog::cli
