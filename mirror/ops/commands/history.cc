#include "mirror/ops/commands/history.h"

#include <fmt/format.h>

#include <algorithm>

namespace twinlog::mirror {
namespace {

bool concerns(const Event& event, const NameFilter& topics, const std::set<std::string>& known) {
  if (topics == Choice{}.topics) return true;
  const NameFilter its{event.topics, {}};
  return std::ranges::any_of(
      known, [&](const std::string& topic) { return topics.accepts(topic) && its.accepts(topic); });
}

}  // namespace

History history_of(const ChosenFlows& chosen, const NameFilter& topics) {
  History history{.failures = chosen.failures};
  for (const FlowContext& flow : chosen.flows) {
    const Switches& switches = flow.state().switches();
    auto events = switches.events;
    if (const Step& step = switches.step(); step.is_open())
      events.try_emplace({step.event.started, step.event.id}, step.event);
    std::set<std::string> known = names_in(topics.include());
    for (const TopicPartition& source : flow.state().links()) known.insert(source.topic);
    for (const auto& [key, event] : events) {
      if (concerns(event, topics, known))
        history.events.push_back({{flow.settings.source_alias, flow.settings.target_alias}, event});
    }
  }
  std::ranges::stable_sort(history.events, {}, [](const FlowEvent& each) { return each.event.started; });
  return history;
}

report::Report report_of(const History& history) {
  report::Table table{"history"};
  for (const auto& [flow, event] : history.events) {
    const std::optional<Duration> length =
        event.ended == no_timestamp ? std::nullopt : std::optional{event.ended - event.started};
    table.add({{"started", event.started},
               {"source", flow.source},
               {"target", flow.target},
               {"command", event.command()},
               {"topics", fmt::format("{}", fmt::join(event.topics, ","))},
               {"user", event.user},
               {"host", event.host},
               {"seconds", length},
               {"result", name(event.result)},
               {"era", event.era},
               {"detail", event.detail}});
  }
  return {.tables = {std::move(table)},
          .warnings = history.failures,
          .summary = history.events.empty() ? "No command is on record."
                                            : report::count_of(std::ssize(history.events), "command") + '.'};
}

}  // namespace twinlog::mirror
