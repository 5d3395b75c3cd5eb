#include "mirror/ops/drill/outcome.h"

#include <algorithm>
#include <array>

#include "common/base/log.h"

namespace twinlog::mirror {
namespace {

template <class T>
DrillOutcome::Measure measure(std::string_view name, const std::optional<T>& objective,
                              const std::optional<T>& measured) {
  if (!objective) return {name, {}, measured, measured ? "measured" : "not measured"};
  return {name, objective, measured, measured && *measured <= *objective ? "met" : "missed"};
}

}  // namespace

void DrillOutcome::note(std::string event) {
  log::info("drill: {}", event);
  timeline.push_back({elapsed(), std::move(event)});
}

void DrillOutcome::check(std::string what, bool passed, std::string detail) {
  checks.push_back({std::move(what), passed ? CheckResult::passed : CheckResult::failed, std::move(detail)});
}

std::vector<DrillOutcome::Measure> DrillOutcome::measures() const {
  return {measure("records_lost", objectives.records_lost, measured.records_lost),
          measure("seconds_lost", objectives.seconds_lost, measured.seconds_lost),
          measure("records_read_again", objectives.records_read_again, measured.records_read_again),
          measure("time_to_recover", objectives.time_to_recover, measured.time_to_recover)};
}

bool DrillOutcome::passed() const {
  return std::ranges::count(measures(), "missed", &Measure::result) == 0 &&
         std::ranges::count(checks, CheckResult::failed, &DrillCheck::result) == 0;
}

std::string_view name(CheckResult result) {
  constexpr std::array<std::string_view, 3> names{"passed", "failed", "not rehearsed"};
  return names.at(static_cast<std::size_t>(result));
}

report::Report report_of(const DrillOutcome& outcome) {
  report::Table timeline{"timeline"};
  for (const auto& [at, text] : outcome.timeline) timeline.add({{"seconds", at}, {"event", text}});
  report::Table checks{"checks"};
  for (const auto& [what, result, detail] : outcome.checks)
    checks.add({{"check", what}, {"result", name(result)}, {"detail", detail}});
  report::Table objectives{"objectives"};
  for (const auto& [what, objective, measured, result] : outcome.measures())
    objectives.add({{"name", what}, {"at_most", objective}, {"measured", measured}, {"result", result}});
  const std::string_view mode = outcome.is_live ? "live" : "sandbox";
  const report::Cell verdict = outcome.verdict ? report::Cell{name(*outcome.verdict)} : report::Cell{};
  return {.facts = {{"name", outcome.name},
                    {"mode", mode},
                    {"flow", outcome.flow},
                    {"started", outcome.started},
                    {"seconds", outcome.length},
                    {"verdict", verdict},
                    {"passed", outcome.passed()}},
          .tables = {std::move(timeline), std::move(checks), std::move(objectives)},
          .summary = fmt::format("The {} drill of {} {}.", mode, outcome.flow,
                                 outcome.passed() ? "passed" : "failed")};
}

}  // namespace twinlog::mirror
