#include "tools/cli/flow_command.h"

#include <Poco/DateTime.h>
#include <Poco/DateTimeParser.h>
#include <unistd.h>
#include <algorithm>
#include <iostream>

#include <Poco/Environment.h>
#include <pwd.h>
#include "common/config/properties.h"
#include "common/config/values.h"
#include "common/io/loop.h"
#include "mirror/model/pattern.h"
#include "mirror/sync/jobs.h"

namespace twinlog::cli {
namespace {

Task<> repeat_and_print(const FlowOptions& options, const std::function<Task<report::Report>()>& step) {
  report::Report output;
  const mirror::Job job = [&]() -> Task<bool> {
    output = co_await step();
    co_return true;
  };
  co_await mirror::with_retries(job);
  if (options.dry_run) output.summary += " Dry run: nothing was changed.";
  options.print(output);
}

}  // namespace

std::vector<Argument> FlowOptions::looking(const std::vector<Argument>& more) {
  std::vector<Argument> arguments{
      {"FILE", "The mirror's properties file.", &file, true},
      {"--from", "The site that records come from.", &from},
      {"--to", "The site that they go to.", &to},
      {"--topics", "Patterns of topics, by their original names, separated by commas. Default: all.",
       &topics},
      {"--groups,--group", "Patterns of consumer groups, likewise.", &groups}};
  arguments.insert(arguments.end(), more.begin(), more.end());
  arguments.push_back({"--json", "Print JSON in place of tables.", &json});
  return arguments;
}

std::vector<Argument> FlowOptions::acting(const std::vector<Argument>& more) {
  std::vector<Argument> arguments = looking(more);
  arguments.push_back({"--dry-run", "Show what would be done, and change nothing.", &dry_run});
  arguments.push_back({"--yes", "Do not ask first.", &yes});
  return arguments;
}

mirror::FlowLoader FlowOptions::loader() const { return {file, properties::read_file(file)}; }

mirror::Choice FlowOptions::choice() const { return mirror::choose(topics, groups); }

void confirm(const report::Report& plan) {
  std::cerr << to_text(plan);
  if (isatty(STDIN_FILENO) == 0) throw Error("nothing was changed; add --yes to go on");
  std::cerr << "Go on? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = properties::lower_case(properties::trim(answer));
  if (answer != "y" && answer != "yes") throw Error("nothing was changed");
}

mirror::Operator operator_of(const FlowOptions& options) {
  const passwd* account = getpwuid(getuid());  // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  const std::string user = account != nullptr ? account->pw_name : std::to_string(getuid());
  const auto ask_once = [agreed = std::make_shared<bool>(options.yes)](const report::Report& plan) {
    if (!std::exchange(*agreed, true)) confirm(plan);
  };
  return {Poco::Environment::get("SUDO_USER", user), Poco::Environment::nodeName(), options.dry_run,
          ask_once};
}

void run_on_sites(const mirror::FlowLoader& loader, Task<> task) {
  try {
    io::run_to_end(std::move(task));
  } catch (const Error& failure) {
    throw Error("{}", with_cure(loader, failure.what()));
  }
}

void run_and_print(const FlowOptions& options, const mirror::FlowLoader& loader,
                   const std::function<Task<report::Report>()>& step) {
  run_on_sites(loader, repeat_and_print(options, step));
}

Duration duration_of(const std::string& text, std::string_view option) {
  const std::optional<Duration> duration = properties::parse_duration(text);
  if (!duration) throw Error("{} takes a length of time, such as 500ms, 30s, 5m, 2h or 7d", option);
  return *duration;
}

Timestamp time_of(const std::string& text, std::string_view option) {
  const mirror::Pattern with_zone{R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d))"};
  Poco::DateTime time;
  int zone_seconds = 0;
  if (!with_zone.matches(text) ||
      !Poco::DateTimeParser::tryParse("%Y-%m-%dT%H:%M:%s%z", text, time, zone_seconds)) {
    throw Error("{} takes a time with its zone, such as 2026-03-01T12:00:00Z or 2026-03-01T13:00:00+01:00",
                option);
  }
  time.makeUTC(zone_seconds);
  return std::max(Timestamp{}, Timestamp{Duration{time.timestamp().epochMicroseconds() / 1000}});
}

std::optional<std::int32_t> partition_of(long number) {
  if (number == -1) return std::nullopt;
  if (!std::in_range<std::int32_t>(number) || number < 0)
    throw Error("--partition takes a partition's number");
  return static_cast<std::int32_t>(number);
}

}  // namespace twinlog::cli
