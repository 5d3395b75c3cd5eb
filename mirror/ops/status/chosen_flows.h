#pragma once

// The flows of a file that a command or the console looks at.

#include <list>

#include "common/report/report.h"
#include "mirror/config/flow_loader.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

struct ChosenFlows {
  std::list<FlowContext> flows;
  std::vector<std::string>
      failures;  // A line for each flow that is left out, since its target does not respond.
};

// Opens the flows between the sites, of which an empty one is any, and the reverse flow of each that is
// reversed. Their sources get only a short time to respond. Throws Error if that leaves none.
Task<> open_flows(const FlowLoader& loader, FlowName sites, ChosenFlows& chosen);

Task<std::vector<FlowStatus>> read_statuses(ChosenFlows& chosen, const Choice& choice,
                                            const FlowLoader& loader);
// What `twinlog status` and `twinlog offsets` print.
Task<report::Report> status_of(ChosenFlows& chosen, const Choice& choice, const FlowLoader& loader);
Task<report::Report> committed_offsets_of(ChosenFlows& chosen, const Choice& choice,
                                          const FlowLoader& loader);

// One flow that the file enables, without its source's secrets, or else the reverse flow of one.
FlowSettings load_flow_or_reverse(const FlowLoader& loader, const FlowName& sites);

// From patterns that are separated by commas. Throws Error.
Choice choose(const std::string& topics, const std::string& groups);

// If the failure is that an embedded site is not running, adds how to start it.
std::string with_cure(const FlowLoader& loader, std::string failure);

// The patterns that match these topics and no others.
NameFilter exactly(const std::set<std::string>& topics);

}  // namespace twinlog::mirror
