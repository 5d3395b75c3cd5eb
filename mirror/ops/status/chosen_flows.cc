#include "mirror/ops/status/chosen_flows.h"

#include <algorithm>

#include "common/io/loop.h"
#include "mirror/config/value_check.h"
#include "mirror/ops/status/committed_offsets.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/sync/jobs.h"

namespace twinlog::mirror {
namespace {

NameFilter filter_of(const std::string& text, std::string_view option) {
  try {
    std::vector<std::string> patterns = parse_patterns(text);
    if (patterns.empty()) throw Error("it is empty");
    return {std::move(patterns), {}};
  } catch (const Error& failure) {
    throw Error("{} takes names or regular expressions, separated by commas: {}", option, failure.what());
  }
}

}  // namespace

Choice choose(const std::string& topics, const std::string& groups) {
  return {filter_of(topics, "--topics"), filter_of(groups, "--groups")};
}

std::string with_cure(const FlowLoader& loader, std::string failure) {
  for (const std::string& site : loader.embedded_sites()) {
    if (failure.find(fmt::format("site {} is unreachable", site)) == std::string::npos) continue;
    return fmt::format(
        "{0}; {1} runs inside the mirror, so start that, or the site alone with `twinlog broker {2} --site "
        "{1}`",
        failure, site, loader.path());
  }
  return failure;
}

Task<> open_flows(const FlowLoader& loader, FlowName sites, ChosenFlows& chosen) {
  const auto is_chosen = [&](const std::string& source, const std::string& target) {
    return (sites.source.empty() || sites.source == source) &&
           (sites.target.empty() || sites.target == target);
  };
  std::list<FlowContext>& flows = chosen.flows;
  std::optional<Error> unreachable;
  for (const auto& [source, target] : loader.flows_between("", "")) {
    const bool wants_reverse_flow = is_chosen(target, source) && !loader.enables({target, source});
    if (!is_chosen(source, target) && !wants_reverse_flow) continue;
    FlowSettings settings = loader.load({source, target});
    limit_source_wait(settings.source_admin);
    FlowContext& flow = flows.emplace_back(std::move(settings));
    const Job load = [&flow]() -> Task<bool> {
      co_await flow.store.refresh();
      co_return true;
    };
    try {
      co_await with_retries(load);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::unreachable)) throw;
      chosen.failures.push_back(
          fmt::format("{}: {}", flow.settings.name(), with_cure(loader, failure.what())));
      flows.pop_back();
      unreachable = failure;
      continue;
    }
    const auto out = std::prev(flows.end());
    if (wants_reverse_flow && flow.state().commands().is_reversed)
      flows.emplace_back(loader.load_reverse_flow(flow.settings));
    if (!is_chosen(source, target)) flows.erase(out);
  }
  if (flows.empty() && unreachable) throw_if_failed(unreachable);
  if (flows.empty()) static_cast<void>(loader.flows_between(sites.source, sites.target));
}

Task<std::vector<FlowStatus>> read_statuses(ChosenFlows& chosen, const Choice& choice,
                                            const FlowLoader& loader) {
  // At once, since each flow from a silent source waits for it.
  constexpr std::size_t flows_at_once = 16;
  std::vector<FlowStatus> statuses(chosen.flows.size());
  const std::function<Task<>(std::size_t)> read = [&](std::size_t index) -> Task<> {
    FlowContext& flow = *std::next(chosen.flows.begin(), static_cast<std::ptrdiff_t>(index));
    FlowStatus status = co_await read_status(flow, choice);
    status.source_failure = with_cure(loader, status.source_failure);
    statuses[index] = std::move(status);
  };
  co_await io::for_each_index(statuses.size(), flows_at_once, read);
  co_return statuses;
}

Task<report::Report> status_of(ChosenFlows& chosen, const Choice& choice, const FlowLoader& loader) {
  const std::vector<FlowStatus> statuses = co_await read_statuses(chosen, choice, loader);
  co_return report_of(statuses, chosen.failures);
}

Task<report::Report> committed_offsets_of(ChosenFlows& chosen, const Choice& choice,
                                          const FlowLoader& loader) {
  report::Report output{.tables = {empty_offsets_table()}, .warnings = chosen.failures};
  for (FlowContext& flow : chosen.flows) {
    const std::string failure = co_await add_committed_offsets(flow, choice, output.tables.front());
    if (!failure.empty())
      output.warnings.push_back(with_cure(loader, failure) +
                                "; its committed offsets are those of the last checkpoints");
  }
  output.summary = "An inexact translation is too early: the group would read records again, and skip none.";
  co_return output;
}

FlowSettings load_flow_or_reverse(const FlowLoader& loader, const FlowName& sites) {
  const FlowName opposite{sites.target, sites.source};
  if (loader.enables(opposite) && !loader.enables(sites))
    return loader.load_reverse_flow(loader.load(opposite));
  return loader.load(loader.only_flow_between(sites.source, sites.target), Contact::target_only);
}

NameFilter exactly(const std::set<std::string>& topics) {
  std::vector<std::string> patterns;
  for (const std::string& topic : topics) {
    std::string& pattern = patterns.emplace_back();
    for (const char letter : topic) pattern += letter == '.' ? std::string{"\\."} : std::string{letter};
  }
  return {patterns, {}};
}

}  // namespace twinlog::mirror
