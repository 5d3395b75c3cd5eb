#include "tools/cli/flow_command.h"

#include <Poco/DateTime.h>
#include <Poco/DateTimeParser.h>
#include <unistd.h>
#include <algorithm>
#include <iostream>
#include <list>

#include "common/io/loop.h"
#include "common/properties/properties.h"
#include "common/properties/values.h"
#include "mirror/config/value_check.h"
#include "mirror/policy/pattern.h"
#include "mirror/sync/jobs.h"

namespace twinlog::cli {
namespace {

mirror::NameFilter filter_of(const std::string& text, std::string_view option) {
  try {
    std::vector<std::string> patterns = mirror::parse_patterns(text);
    if (patterns.empty()) throw Error("it is empty");
    return {std::move(patterns), {}};
  } catch (const Error& failure) {
    throw Error("{} takes names or regular expressions, separated by commas: {}", option, failure.what());
  }
}

Task<> repeat_and_print(const FlowOptions& options, const std::function<Task<report::Sheet>()>& step) {
  report::Sheet sheet;
  const mirror::Job job = [&]() -> Task<bool> {
    sheet = co_await step();
    co_return true;
  };
  co_await mirror::with_patience(job);
  if (options.dry_run) sheet.summary += " Dry run: nothing was changed.";
  options.print(sheet);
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

mirror::Choice FlowOptions::choice() const {
  return {filter_of(topics, "--topics"), filter_of(groups, "--groups")};
}

void FlowOptions::print(const report::Sheet& sheet) const {
  std::cout << (json ? to_json(sheet) : to_text(sheet)) << std::flush;
}

mirror::Approve approval(const FlowOptions& options) {
  return [&options, agreed = std::make_shared<bool>(options.yes)](const report::Sheet& plan) {
    if (options.dry_run) return false;
    if (std::exchange(*agreed, true)) return true;
    std::cerr << to_text(plan);
    if (isatty(STDIN_FILENO) == 0) throw Error("nothing was changed; add --yes to go on");
    std::cerr << "Go on? [y/N] ";
    std::string answer;
    std::getline(std::cin, answer);
    answer = properties::lower_case(properties::trim(answer));
    if (answer != "y" && answer != "yes") throw Error("nothing was changed");
    return true;
  };
}

std::string with_cure(const mirror::FlowLoader& loader, std::string failure) {
  for (const std::string& site : loader.embedded_sites()) {
    if (failure.find(fmt::format("site {} is unreachable", site)) == std::string::npos) continue;
    return fmt::format(
        "{0}; {1} runs inside the mirror, so start that, or the site alone with `twinlog broker {2} --site "
        "{1}`",
        failure, site, loader.path());
  }
  return failure;
}

void run_on_sites(const mirror::FlowLoader& loader, Task<> task) {
  try {
    io::run_to_end(std::move(task));
  } catch (const Error& failure) {
    throw Error("{}", with_cure(loader, failure.what()));
  }
}

void run_and_print(const FlowOptions& options, const mirror::FlowLoader& loader,
                   const std::function<Task<report::Sheet>()>& step) {
  run_on_sites(loader, repeat_and_print(options, step));
}

Task<std::list<mirror::FlowContext>> open_flows(const FlowOptions& options, const mirror::FlowLoader& loader,
                                                std::vector<std::string>& failures) {
  constexpr Duration longest_wait{5000};
  const auto is_chosen = [&](const std::string& source, const std::string& target) {
    return (options.from.empty() || options.from == source) && (options.to.empty() || options.to == target);
  };
  std::list<mirror::FlowContext> flows;
  std::exception_ptr unreachable;
  for (const auto& [source, target] : loader.flows_between("", "")) {
    const bool wants_way_home = is_chosen(target, source) && !loader.enables({target, source});
    if (!is_chosen(source, target) && !wants_way_home) continue;
    mirror::FlowSettings settings = loader.load({source, target});
    client::SiteSettings& site = settings.source_admin;
    site.connect_timeout = std::min(site.connect_timeout, longest_wait);
    site.request_timeout = std::min(site.request_timeout, longest_wait);
    mirror::FlowContext& flow = flows.emplace_back(std::move(settings));
    const mirror::Job load = [&flow]() -> Task<bool> {
      co_await flow.store.refresh();
      co_return true;
    };
    try {
      co_await mirror::with_patience(load);
    } catch (const client::Unreachable& failure) {
      failures.push_back(fmt::format("{}: {}", flow.settings.name(), with_cure(loader, failure.what())));
      flows.pop_back();
      unreachable = std::current_exception();
      continue;
    }
    const auto out = std::prev(flows.end());
    if (wants_way_home && flow.state().orders().is_reversed)
      flows.emplace_back(loader.load_way_home(flow.settings));
    if (!is_chosen(source, target)) flows.erase(out);
  }
  if (flows.empty() && unreachable) std::rethrow_exception(unreachable);
  if (flows.empty()) static_cast<void>(loader.flows_between(options.from, options.to));
  co_return flows;
}

mirror::FlowSettings load_either_way(const FlowOptions& options, const mirror::FlowLoader& loader) {
  if (loader.enables({options.to, options.from}) && !loader.enables({options.from, options.to}))
    return loader.load_way_home(loader.load({options.to, options.from}));
  return loader.load(loader.only_flow_between(options.from, options.to), mirror::Contact::target_only);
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
