#include "mirror/sync/stray_writes.h"

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "mirror/state/phase.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {

bool watches_for_stray_writes(const FlowContext& flow, const std::string& topic) {
  const TopicPolicy& policy = flow.topics;
  return phase_of(policy, flow.state(), topic) == Phase::promoted && !flow.is_two_way(topic) &&
         !policy.is_overridden(topic) && !is_failed_back_by_force(flow, topic);
}

std::int64_t count_stray_writes(const State& state, const TopicPartition& source, SourceOffset end) {
  const LinkProgress* progress = state.progress(source);
  if (progress == nullptr) return 0;
  return end - std::max(progress->position.source,
                        state.switch_offsets(source).value_or(SwitchOffsets{}).rescued_end);
}

namespace {

std::string describe_stray_writes(const FlowSettings& flow, const TopicPartition& source,
                                  std::int64_t count) {
  return fmt::format(
      "{0}: {1} is failed over to {2}, but {3} has taken writes that {2} lacks ({4} offsets); stop its "
      "writers there. `twinlog reverse` rescues those records",
      flow.name(), to_string(source), flow.target_alias, flow.source_alias, count);
}

}  // namespace

Task<bool> warn_of_stray_writes(FlowContext& flow) {
  // The flow that has resumed finds those after a failback.
  if (flow.settings.is_reverse_only) co_return true;
  std::vector<TopicPartition> promoted;
  for (const TopicPartition& source : flow.state().links()) {
    if (watches_for_stray_writes(flow, source.topic)) promoted.push_back(source);
  }
  const client::ListedOffsets ends =
      co_await client::list_offsets(flow.source_admin, promoted, protocol::latest_timestamp);
  const auto has_strays = [&flow](const auto& entry) {
    return count_stray_writes(flow.state(), entry.first, SourceOffset{entry.second.offset.value}) > 0;
  };
  if (std::ranges::any_of(ends, has_strays)) co_await flow.neighbours.read_source();
  for (const auto& [source, end] : ends) {
    const std::int64_t count = count_stray_writes(flow.state(), source, SourceOffset{end.offset.value});
    if (count <= 0 || !watches_for_stray_writes(flow, source.topic)) continue;
    // It is said again each time that the count has grown tenfold.
    const std::string kind = fmt::format("{} {}", epoch_ms(flow.topics.promotion(source.topic).time),
                                         std::to_string(count).size());
    log::trouble(fmt::format("{} writes to {}", flow.settings.name(), to_string(source)),
                 describe_stray_writes(flow.settings, source, count), kind);
  }
  co_return true;
}

}  // namespace twinlog::mirror
