#pragma once

// What the routes that take `from` and `to` share.

#include "console/api/route.h"

namespace twinlog::console {

// A call's flows and filters, which outlast it.
struct Scope {
  explicit Scope(const Call& call)
      : config(call.config),
        sites{call.text("from"), call.text("to")},
        choice(mirror::choose(call.text("topics", ".*"), call.text("groups", ".*"))) {
    if (!config->file) throw Rejection(Status::not_found, "this process runs no flow; ask a mirror");
  }

  [[nodiscard]] const mirror::FlowLoader& file() const { return *config->file; }

  std::shared_ptr<const ConsoleConfig> config;
  mirror::FlowName sites;
  mirror::Choice choice;
};

// `step` is a coroutine that takes the scope, the flows and `more` by value.
AdminExecutor::Work work(const Call& call, auto step, auto... more) {
  return [scope = Scope{call}, step, more...](Workspace& workspace) {
    return step(scope, workspace.chosen, more...);
  };
}

Response on_flows(const Call& call, auto step, auto... more) {
  return {await(call.executor.start(work(call, step, more...)))};
}

inline std::vector<Parameter> scope_and(const std::vector<Parameter>& more = {}) {
  std::vector<Parameter> parameters{
      {"from", "The site that records come from."},
      {"to", "The site that they go to."},
      {"topics", "Patterns of topics, by their original names, separated by commas."},
      {"groups", "Patterns of consumer groups, likewise."}};
  parameters.insert(parameters.end(), more.begin(), more.end());
  return parameters;
}

}  // namespace twinlog::console
