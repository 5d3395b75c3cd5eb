#include "mirror/ops/verify/catch_up.h"

#include <algorithm>

#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {
namespace {

struct AwaitedLink {
  const LinkSnapshot* link = nullptr;
  CopyGoal* goal = nullptr;
  SourceOffset position;
  Instant moved;
};

SourceOffset stored_progress(const FlowContext& flow, const LinkSnapshot& link) {
  const LinkProgress* progress = flow.state().progress(link.ends.source);
  PartitionOffsets now = link.offsets;
  // The copy may have been created since it was listed.
  if (progress != nullptr && !link.on_target) now.target_topic_id = progress->position.target_topic_id;
  return progress != nullptr && is_same_pair(progress->position, now) ? progress->position.source
                                                                      : SourceOffset{};
}

std::string explain_stop(FlowContext& flow, const TopicPartition& source) {
  const TopicPolicy& policy = flow.topics;
  if (policy.promotion(source.topic).stage != Promotion::Stage::lifted)
    return "the link is promoted; `twinlog failback` rescues them";
  if (policy.is_paused(source.topic)) return "the link is paused; `twinlog resume` starts it again";
  const Stall* stall = find_in(flow.state().commands().stalls, source);
  if (stall != nullptr && flow.journal().pending_reset(source) == nullptr)
    return "the link is stalled: " + stall->reason;
  return {};
}

// Why a link that has not moved for so long is not awaited any more, if it is not.
std::string explain_no_progress(Duration idle, bool has_members, bool is_held) {
  constexpr Duration until_stalled{30'000};
  // A worker copies while its group is still forming, and a slot is free while it changes hands.
  constexpr Duration until_abandoned{5000};
  if (has_members && is_held)
    return idle < until_stalled ? "" : "the link makes no progress; `twinlog status` says why";
  if (idle < until_abandoned && (has_members || is_held)) return {};
  return "no worker copies the link; start `twinlog mirror`";
}

Task<bool> has_live_workers(FlowContext& flow) {
  try {
    const std::set<std::string> workers = co_await live_workers(flow);
    co_return !workers.empty();
  } catch (const Error&) {
    co_return true;
  }
}

}  // namespace

Task<CopyGoals> list_goals(FlowContext& flow, const FlowSnapshot& snapshot) {
  std::vector<TopicPartition> sources;
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.on_source) sources.push_back(link.ends.source);
  }
  const client::ListedOffsets ends = co_await client::list_offsets(
      flow.source_admin, sources, protocol::latest_timestamp, isolation_of(flow.settings));
  CopyGoals goals;
  for (const LinkSnapshot& link : snapshot.links) {
    CopyGoal& goal = goals[link.ends.source];
    try {
      if (!link.failure.empty()) throw Error("{}", link.failure);
      if (!link.on_source) throw Error("{} has no such partition", flow.settings.source_alias);
      goal.end = std::min(link.offsets.source_end, SourceOffset{ends.at(link.ends.source).get().value});
      goal.is_held_back = goal.end < link.offsets.source_end;
    } catch (const Error& failure) {
      goal.failure = failure.what();
    }
  }
  co_return goals;
}

Task<bool> await_goals(FlowContext& flow, const FlowSnapshot& snapshot, CopyGoals& goals, Duration limit) {
  constexpr Duration pause{200};
  const Instant began = steady_now();
  std::vector<AwaitedLink> awaited;
  for (const LinkSnapshot& link : snapshot.links) {
    CopyGoal& goal = goals.at(link.ends.source);
    const SourceOffset position = stored_progress(flow, link);
    if (goal.failure.empty() && std::max(position, link.offsets.source_start) < goal.end)
      awaited.push_back({&link, &goal, position, began});
  }
  bool has_waited = false;
  while (!awaited.empty()) {
    const bool has_members = co_await has_live_workers(flow);
    const Instant now = steady_now();
    for (AwaitedLink& each : awaited) {
      const TopicPartition& source = each.link->ends.source;
      const SourceOffset position = stored_progress(flow, *each.link);
      if (std::exchange(each.position, position) != position) each.moved = now;
      std::string& unmet = each.goal->unmet;
      unmet = explain_stop(flow, source);
      const auto idle = std::chrono::floor<Duration>(now - each.moved);
      if (unmet.empty())
        unmet = explain_no_progress(idle, has_members, !flow.state().holder(slot_of(source)).is_free());
      if (unmet.empty() && now - began >= limit)
        unmet = "the link is behind; run it again, or with a longer --wait";
    }
    std::erase_if(awaited, [](const AwaitedLink& each) {
      return each.position >= each.goal->end || !each.goal->unmet.empty();
    });
    if (awaited.empty()) break;
    has_waited = true;
    co_await io::sleep_for(pause);
    co_await flow.store.refresh();
  }
  co_return has_waited;
}

}  // namespace twinlog::mirror
