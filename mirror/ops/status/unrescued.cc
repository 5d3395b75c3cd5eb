#include "mirror/ops/status/unrescued.h"

#include "mirror/ops/status/inactive_site.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

// Also reads the reverse flow's state, if there are any.
Task<std::vector<const LinkSnapshot*>> failed_over_links(FlowContext& flow, const FlowSnapshot& snapshot) {
  std::vector<const LinkSnapshot*> links;
  for (const LinkSnapshot& link : snapshot.links) {
    const std::string& topic = link.ends.source.topic;
    const Phase phase = phase_of(flow.topics, flow.state(), topic);
    if (link.on_source && link.failure.empty() && (phase == Phase::promoted || phase == Phase::reversed) &&
        !flow.topics.is_overridden(topic))
      links.push_back(&link);
  }
  if (!links.empty() && flow.state().commands().is_reversed) co_await flow.neighbours.read_source();
  co_return links;
}

// Of the reverse link that writes to the source's partition. Null if none does.
const LinkPosition* reverse_position(const FlowContext& flow, const LinkSnapshot& link) {
  const State* back = flow.neighbours.into_source(flow.settings.target_alias);
  const LinkPosition* position = back == nullptr ? nullptr : back->position(link.ends.target);
  return position != nullptr && position->target_topic == link.ends.source.topic ? position : nullptr;
}

TargetOffset first_unrescued(const FlowContext& flow, const LinkSnapshot& link) {
  const TopicPartition& source = link.ends.source;
  const Rescue* rescue = find_in(flow.state().switches().rescues, source_rescue_name(flow, source));
  return TargetOffset{
      std::max(on_wire(link.offsets.source_start), rescue == nullptr ? Offset{0} : rescue->counted_end)
          .value};
}

bool was_never_copied(const FlowContext& flow, const LinkSnapshot& link) {
  if (flow.state().progress(link.ends.source) != nullptr || flow.is_two_way(link.ends.source.topic))
    return false;
  const LinkPosition* back = reverse_position(flow, link);
  const TargetOffset own_end =
      back != nullptr ? back->others_end : TargetOffset{link.offsets.source_end.value};
  return own_end > first_unrescued(flow, link);
}

std::string cure_of_never_copied(const FlowSettings& flow, const LinkSnapshot& link) {
  const std::string options = fmt::format("--from {} --to {}", flow.target_alias, flow.source_alias);
  if (link.ends.target.topic != link.ends.source.topic)
    return fmt::format("`twinlog failback {}` has them copied", options);
  const std::string reverse = fmt::format("`twinlog reverse {}` rescues the records", options);
  return link.on_target
             ? reverse
             : fmt::format("create or grow {} on {} so that it has partition {}; {}", link.ends.target.topic,
                           flow.target_alias, link.ends.target.partition, reverse);
}

}  // namespace

Task<Unrescued> find_unrescued(FlowContext& flow, const FlowSnapshot& snapshot) {
  const FlowSettings& settings = flow.settings;
  Unrescued risks;
  if (settings.is_reverse_only) co_return risks;
  const std::vector<const LinkSnapshot*> links = co_await failed_over_links(flow, snapshot);
  if (links.empty()) co_return risks;
  const std::optional<Risk> forced = co_await find_forced_failback(flow);
  for (const LinkSnapshot* link : links) {
    const TopicPartition& source = link->ends.source;
    if (forced) {
      risks[source] = *forced;
    } else if (was_never_copied(flow, *link)) {
      risks[source] = {"stray writes", to_string(source),
                       fmt::format("{} has records in it that were never copied", settings.source_alias),
                       fmt::format("stop any writers on {}; {}", settings.source_alias,
                                   cure_of_never_copied(settings, *link))};
    }
  }
  co_return risks;
}

Task<Unrescued> find_strays_since_reversal(FlowContext& flow, const FlowSnapshot& snapshot) {
  const FlowSettings& settings = flow.settings;
  Unrescued risks;
  const std::vector<const LinkSnapshot*> links = co_await failed_over_links(flow, snapshot);
  for (const LinkSnapshot* link : links) {
    const LinkPosition* back = reverse_position(flow, *link);
    if (back == nullptr || phase_of(flow.topics, flow.state(), link->ends.source.topic) != Phase::reversed ||
        back->foreign.last < first_unrescued(flow, *link) || flow.is_two_way(link->ends.source.topic))
      continue;
    risks[link->ends.source] = {
        "stray writes", to_string(link->ends.source),
        fmt::format("{} has taken writes since the reversal", settings.source_alias),
        fmt::format("stop its writers on {0}; `twinlog reverse --from {1} --to {0}` rescues them once a "
                    "later record has come from {1}, and `twinlog failback` at any time",
                    settings.source_alias, settings.target_alias)};
  }
  co_return risks;
}

}  // namespace twinlog::mirror
