#pragma once

// What a drill found.

#include "common/report/report.h"
#include "mirror/model/readiness.h"
#include "mirror/ops/drill/plan.h"

namespace twinlog::mirror {

enum class CheckResult : std::uint8_t { passed, failed, not_rehearsed };

struct DrillCheck {
  std::string name;
  CheckResult result{};
  std::string detail;
};

struct DrillOutcome {
  struct Event {
    Duration at;
    std::string text;
  };
  struct LagSample {
    Duration at;
    std::int64_t records = 0;
  };
  // An objective beside its measurement.
  struct Measure {
    std::string_view name;
    report::Cell objective;
    report::Cell measured;
    std::string_view result;  // "met", "missed", "measured" or "not measured".
  };

  explicit DrillOutcome(const DrillPlan& plan)
      : name(plan.name), is_live(plan.is_live), objectives(plan.objectives) {}

  [[nodiscard]] Duration elapsed() const { return std::chrono::floor<Duration>(steady_now() - began); }
  // Also logs it.
  void note(std::string event);
  void check(std::string what, bool passed, std::string detail);

  [[nodiscard]] std::vector<Measure> measures() const;
  // An objective that could not be measured is missed.
  [[nodiscard]] bool passed() const;

  std::string name;
  bool is_live;
  std::string flow;
  Timestamp started = wall_now();
  Instant began = steady_now();
  Duration length{};
  std::optional<FlowVerdict> verdict;  // The flow's, at the end of a live drill.
  Objectives objectives;
  Objectives measured;
  std::vector<DrillCheck> checks;
  std::vector<Event> timeline;
  std::vector<LagSample> lag;
};

std::string_view name(CheckResult result);
report::Report report_of(const DrillOutcome& outcome);
std::string to_junit(const DrillOutcome& outcome);
// One page that loads nothing else.
std::string to_html(const DrillOutcome& outcome);

}  // namespace twinlog::mirror
