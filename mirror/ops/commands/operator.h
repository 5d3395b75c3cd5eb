#pragma once

#include <functional>

#include "common/report/report.h"
#include "mirror/state/event.h"

namespace twinlog::mirror {

// Whoever runs a command.
struct Operator {
  std::string user;
  std::string host;
  bool is_dry_run = false;
  // Is shown what the command is about to do, and throws Error to call it off. Without one, all goes ahead.
  std::function<void(const report::Report& plan)> confirm;

  [[nodiscard]] bool approves(const report::Report& plan) const {
    if (!is_dry_run && confirm) confirm(plan);
    return !is_dry_run;
  }

  [[nodiscard]] Event begins(Operation operation, const NameFilter& topics) const {
    return {.operation = operation,
            .user = user,
            .host = host,
            .topics = topics.include(),
            .started = wall_now(),
            .id = random_incarnation()};
  }
  // For a command whose one write is all that it does.
  [[nodiscard]] Event does(Operation operation, const NameFilter& topics, std::string detail) const {
    Event event = begins(operation, topics);
    event.ended = event.started;
    event.result = Event::Result::done;
    event.detail = std::move(detail);
    return event;
  }
};

}  // namespace twinlog::mirror
