// What the console's charts show.

#include <cmath>

#include "console/api/route.h"

namespace twinlog::console {
namespace {

Response show_samples(const mirror::FlowSamples& kept, Timestamp after) {
  const Timestamp now = wall_now();
  report::Table table{"samples"};
  for (const auto& [flow, samples] : kept.by_flow) {
    for (const auto& [time, rate, lag] : samples) {
      if (time <= std::max(after, now - mirror::FlowSamples::kept)) continue;
      table.add({{"source", flow.first},
                 {"target", flow.second},
                 {"time_ms", epoch_ms(time)},
                 {"records_per_second", rate ? report::Cell{std::round(*rate * 10) / 10} : report::Cell{}},
                 {"lag_records", lag}});
    }
  }
  return {to_json(report::Report{.facts = {{"time_ms", epoch_ms(now)}}, .tables = {std::move(table)}})};
}

}  // namespace

std::vector<Route> sample_routes(const mirror::StatusRegistry& statuses) {
  return {{"GET",
           "/api/samples",
           Access::status,
           "The last hour of each flow's rate and lag, for all of its workers, as this one has seen them "
           "since it "
           "started. Samples are 5 s apart or more, and null is unknown.",
           {{"after_ms", "Only later ones, in milliseconds since 1970.", Parameter::Type::integer}},
           {"samples"},
           [&statuses](const Call& call) {
             const Duration after{call.number("after_ms", 0, INT64_MAX).value_or(0)};
             return show_samples(statuses.read_samples(), Timestamp{after});
           }}};
}

}  // namespace twinlog::console
