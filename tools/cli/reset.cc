#include "mirror/orders/reset.h"

#include <Poco/DateTime.h>
#include <Poco/DateTimeParser.h>
#include <Poco/JSON/Array.h>
#include <Poco/JSON/Object.h>
#include <unistd.h>

#include <iostream>
#include <memory>

#include "common/io/loop.h"
#include "common/properties/values.h"
#include "mirror/config/mirror_file.h"
#include "mirror/policy/pattern.h"
#include "tools/cli/command.h"

namespace twinlog::cli {
namespace {

struct Options {
  std::string file;
  std::vector<std::string> clusters;
  std::string from;
  std::string to;
  std::string topics = ".*";
  long partition = -1;
  bool to_earliest = false;
  bool to_latest = false;
  std::string to_offset;
  std::string to_datetime;
  bool dry_run = false;
  bool yes = false;
  bool json = false;
};

Timestamp parse_time(const std::string& text) {
  const mirror::Pattern with_zone{R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d))"};
  Poco::DateTime time;
  int zone_seconds = 0;
  if (!with_zone.matches(text) ||
      !Poco::DateTimeParser::tryParse("%Y-%m-%dT%H:%M:%s%z", text, time, zone_seconds)) {
    throw Error(
        "--to-datetime takes a time with its zone, such as 2026-03-01T12:00:00Z or "
        "2026-03-01T13:00:00+01:00");
  }
  time.makeUTC(zone_seconds);
  return std::max(Timestamp{}, Timestamp{Duration{time.timestamp().epochMicroseconds() / 1000}});
}

mirror::ResetRequest read_request(const Options& options) {
  std::vector<mirror::ResetDestination> destinations;
  if (options.to_earliest) destinations.emplace_back(mirror::Earliest{});
  if (options.to_latest) destinations.emplace_back(mirror::Latest{});
  if (!options.to_datetime.empty()) destinations.emplace_back(parse_time(options.to_datetime));
  if (!options.to_offset.empty()) {
    const auto offset = properties::parse_integer(options.to_offset);
    if (!offset) throw Error("--to-offset takes a whole number");
    destinations.emplace_back(mirror::SourceOffset{*offset});
  }
  if (destinations.size() != 1)
    throw Error("give one of --to-earliest, --to-latest, --to-offset and --to-datetime");

  mirror::ResetRequest request{.topics = {properties::parse_list(options.topics), {}},
                               .destination = destinations.front()};
  if (options.partition != -1) {
    if (!std::in_range<std::int32_t>(options.partition) || options.partition < 0)
      throw Error("--partition takes a partition's number");
    request.partition = static_cast<std::int32_t>(options.partition);
  }
  return request;
}

mirror::FlowSettings choose_flow(const Options& options) {
  // Naming the target spares the secrets of flows into other sites.
  const std::vector<std::string> targets = options.to.empty() ? options.clusters : std::vector{options.to};
  mirror::MirrorFile file = mirror::load_mirror_file(options.file, targets);
  for (const mirror::Problem& problem : file.problems) {
    if (problem.severity == mirror::Severity::error) std::cerr << to_string(options.file, problem) << '\n';
  }
  if (file.has_errors()) throw Error("{} has errors", options.file);
  std::erase_if(file.flows, [&](const mirror::FlowSettings& flow) {
    return !flow.enabled || (!options.from.empty() && flow.source_alias != options.from);
  });
  if (file.flows.empty()) throw Error("{} enables no such flow", options.file);
  if (file.flows.size() > 1)
    throw Error("{} enables several flows; choose one with --from and --to", options.file);
  return file.flows.front();
}

void print_table(const std::string& flow, const std::vector<mirror::LinkReset>& resets, std::ostream& out) {
  std::size_t width = 5;
  for (const mirror::LinkReset& reset : resets) width = std::max(width, reset.source.topic.size());
  out << fmt::format("{:<{}}  {:<{}}  {:>9}  {:>12}  {:>12}\n", "FLOW", flow.size(), "TOPIC", width,
                     "PARTITION", "FROM", "TO");
  for (const auto& [source, from, order] : resets) {
    out << fmt::format("{}  {:<{}}  {:>9}  {:>12}  {:>12}\n", flow, source.topic, width, source.partition,
                       from ? std::to_string(from->value) : "-", order.to.value);
  }
}

void print_json(const mirror::FlowSettings& flow, const std::vector<mirror::LinkReset>& resets,
                bool applied) {
  Poco::JSON::Array links;
  for (const auto& [source, from, order] : resets) {
    Poco::JSON::Object link{Poco::JSON_PRESERVE_KEY_ORDER};
    link.set("topic", source.topic);
    link.set("partition", source.partition);
    link.set("from", from ? Poco::Dynamic::Var{from->value} : Poco::Dynamic::Var{});
    link.set("to", order.to.value);
    links.add(link);
  }
  Poco::JSON::Object report{Poco::JSON_PRESERVE_KEY_ORDER};
  report.set("source", flow.source_alias);
  report.set("target", flow.target_alias);
  report.set("applied", applied);
  report.set("links", links);
  report.stringify(std::cout, 2);
  std::cout << '\n';
}

void confirm() {
  if (isatty(STDIN_FILENO) == 0) throw Error("nothing was changed; add --yes to move these links");
  std::cerr << "Moving a link forward leaves records uncopied, and back copies them again. Go on? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = properties::lower_case(properties::trim(answer));
  if (answer != "y" && answer != "yes") throw Error("nothing was changed");
}

Task<> reset_links(const Options& options, mirror::FlowSettings settings, mirror::ResetRequest request) {
  mirror::FlowContext flow{std::move(settings)};
  const std::vector<mirror::LinkReset> resets = co_await plan_resets(flow, request);
  if (resets.empty()) throw Error("{} copies no partition that matches", flow.settings.name());
  const bool asks = !options.dry_run && !options.yes;
  if (!options.json || asks) print_table(flow.settings.name(), resets, options.json ? std::cerr : std::cout);
  if (asks) confirm();
  if (!options.dry_run) co_await order_resets(flow, resets);

  if (options.json) {
    print_json(flow.settings, resets, !options.dry_run);
  } else {
    std::cout << (options.dry_run
                      ? "Dry run: nothing was changed.\n"
                      : "Stored. A running mirror obeys within seconds, and a stopped one when it starts.\n");
  }
}

}  // namespace

Command reset_command() {
  const auto options = std::make_shared<Options>();
  return {.name = "reset",
          .summary = "Move a flow's links to the start, the end, an offset or a time of the source.",
          .example = "twinlog reset mm2.properties --from A --to B --topics orders --to-latest --dry-run",
          .arguments = {{"FILE", "The mirror's properties file.", &options->file, true},
                        {"--clusters", "Consider only the flows into these sites.", &options->clusters},
                        {"--from", "The flow's source, if the file enables several flows.", &options->from},
                        {"--to", "The flow's target, likewise.", &options->to},
                        {"--topics", "Patterns of source topics, separated by commas. Default: all.",
                         &options->topics},
                        {"--partition", "Only this partition of each topic.", &options->partition},
                        {"--to-earliest", "Copy from the start of the source's log.", &options->to_earliest},
                        {"--to-latest", "Copy only what is written from now on.", &options->to_latest},
                        {"--to-offset", "Copy from this source offset.", &options->to_offset},
                        {"--to-datetime", "Copy from this time, such as 2026-03-01T12:00:00Z.",
                         &options->to_datetime},
                        {"--dry-run", "Show the moves and change nothing.", &options->dry_run},
                        {"--yes", "Do not ask first.", &options->yes},
                        {"--json", "Print the moves as JSON.", &options->json}},
          .run = [options] {
            const mirror::ResetRequest request = read_request(*options);
            io::run_to_end(reset_links(*options, choose_flow(*options), request));
            return 0;
          }};
}

}  // namespace twinlog::cli
