#pragma once

// `twinlog history`.

#include "mirror/ops/status/chosen_flows.h"

namespace twinlog::mirror {

struct FlowEvent {
  FlowName flow;
  Event event;
};

struct History {
  std::vector<FlowEvent> events;  // Oldest first, with any switch that is under way.
  std::vector<std::string> failures;
};

// Of the events that may concern a topic which the filter names outright, or else of all.
History history_of(const ChosenFlows& chosen, const NameFilter& topics);
report::Report report_of(const History& history);

}  // namespace twinlog::mirror
