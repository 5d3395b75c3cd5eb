#include <algorithm>

#include "common/client/offsets.h"
#include "mirror/ops/failover/failover.h"
#include "mirror/ops/failover/gateway_switch.h"
#include "mirror/ops/failover/own_topics.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/switch.h"
#include "mirror/sync/preserved_offsets.h"

namespace twinlog::mirror {
namespace {

// The copies' partitions that no link has, and that hold records.
Task<std::vector<std::string>> written_new_partitions(FlowContext& flow, const FlowSnapshot& snapshot) {
  std::vector<TopicPartition> partitions;
  for (const std::string& topic : snapshot.topics()) {
    const std::string copy = flow.topics.target_topic(topic);
    const client::TopicLayout* layout = find_in(snapshot.target, copy);
    for (std::int32_t index = 0; layout != nullptr && index < std::ssize(layout->leaders); ++index) {
      if (flow.state().links_into({copy, index}).empty() && snapshot.find({topic, index}) == nullptr)
        partitions.push_back({copy, index});
    }
  }
  const client::ListedOffsets ends =
      co_await client::list_offsets(flow.target_admin, partitions, protocol::latest_timestamp);
  std::vector<std::string> written;
  for (const auto& [partition, end] : ends) {
    if (end.get() != Offset{0}) written.push_back(to_string(partition));
  }
  co_return written;
}

bool is_done(const FlowContext& flow, const std::string& topic) {
  return flow.topics.promotion(topic).stage == Promotion::Stage::done;
}

// Throws Error if the target has taken writes since the failover.
Task<FlowSnapshot> check_unwritten(FlowContext& flow, const Choice& choice) {
  const TopicTest is_chosen = switched_topics(flow, choice, Operation::undo);
  FlowSnapshot snapshot = co_await take_snapshot(flow, is_chosen, Contact::target_only);
  snapshot.require_responses();
  std::vector<std::string> written = co_await written_new_partitions(flow, snapshot);
  for (const LinkSnapshot& link : snapshot.links) {
    const std::optional<SwitchOffsets> at_switch = flow.state().switch_offsets(link.ends.source);
    // A copy that was made anew has nothing to do with the switch.
    const TargetOffset before =
        at_switch && !link.has_stale_progress ? at_switch->target_end : TargetOffset{0};
    if (is_done(flow, link.ends.source.topic) && link.offsets.target_end > before)
      written.push_back(to_string(link.ends.target));
  }
  const std::map<std::string, std::int64_t> own = co_await own_topics(flow, choice, snapshot, false);
  for (const auto& [topic, ends] : own) {
    const std::int64_t* before = find_in(flow.state().commands().own_topics, topic);
    const bool takes_its_place = before == nullptr || snapshot.find({topic, 0}) != nullptr;
    if (is_done(flow, topic) && takes_its_place && ends > (before == nullptr ? 0 : *before))
      written.push_back(topic);
  }
  if (!written.empty()) {
    throw Error(
        "{} has taken writes since the failover, in {}, so it cannot be undone; run `twinlog failback`",
        flow.settings.target_alias, report::some_of(written));
  }
  co_return snapshot;
}

void refuse_reversed(const FlowContext& flow, const Choice& choice) {
  for (const auto& [topic, promotion] : flow.state().commands().overrides.promoted_topics) {
    if (choice.topics.accepts(topic) && phase_of(flow.topics, flow.state(), topic) == Phase::reversed)
      throw Error("{} has been reversed, so it cannot be undone; run `twinlog failback`",
                  flow.settings.name());
  }
}

// From where a write to the target's local topic is a stray one. Empty unless that topic stands in for the
// source's: it was empty or absent at this failover, or an earlier switch has left it.
std::vector<TargetOffset> local_ends_of(const FlowContext& flow, const std::string& topic,
                                        const FlowSnapshot& snapshot) {
  const State& state = flow.state();
  const client::TopicLayout* layout = find_in(snapshot.target, topic);
  if (layout == nullptr || flow.topics.target_topic(topic) == topic || !is_done(flow, topic) ||
      !state.links_into({topic, 0}).empty() || flow.settings.opposite_topics.accepts(topic))
    return {};
  const std::int64_t* ends_at_failover = find_in(state.commands().own_topics, topic);
  if (ends_at_failover == nullptr || *ends_at_failover == 0)
    return std::vector(layout->leaders.size(), TargetOffset{0});
  const TopicEra* before = state.switches().last_return(topic);
  if (before == nullptr) return {};
  std::vector<TargetOffset> ends = before->local_ends;
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const RescueName name{Side::target, {topic, static_cast<std::int32_t>(index)}, before->began};
    if (const Rescue* counted = find_in(state.switches().rescues, name))
      ends[index] = std::max(ends[index], TargetOffset{counted->counted_end.value});
  }
  return ends;
}

Task<> resume_mirroring(FlowContext& flow, const Choice& choice, Switch& steps, SwitchResult& result) {
  const FlowSnapshot snapshot = co_await check_unwritten(flow, choice);
  for (const std::string& topic : snapshot.topics()) {
    if (flow.preserves(topic))
      co_await reserve_topic(flow.target_admin, flow.topics.target_topic(topic), true);
  }
  result.era = steps.next_era();
  StepRecords records;
  for (auto& [topic, era] : eras_of(snapshot, Side::source, wall_now())) {
    era.local_ends = local_ends_of(flow, topic, snapshot);
    add_messages(records.flow, state_record::era(flow.state().switches(), topic, result.era, era));
  }
  const TopicTest is_lifted = switched_topics(flow, choice, Operation::undo);
  add_messages(records.flow, lift_promotions(flow.state(), choice.topics, is_lifted));
  // A failback of some topics leaves the reverse flow running for the others.
  const Commands& commands = flow.state().commands();
  const auto stays_promoted = [&](const auto& entry) {
    return !entry.second.is_retired && !is_lifted(entry.first);
  };
  if (commands.is_reversed && std::ranges::none_of(commands.overrides.promoted_topics, stays_promoted)) {
    records.flow.push_back(state_record::reversed(false));
    records.reverse.push_back(state_record::reversal({}, {}));
  }
  result.summary = flow.settings.name() + " is mirroring again." + describe_pauses(flow, snapshot.topics());
  co_await steps.commit(std::move(records), result.summary, result.era);
}

}  // namespace

Task<SwitchResult> undo_failover(FlowContext& flow, const Choice& choice, const Operator& who,
                                 Contact contact) {
  Switch steps{flow, who, contact};
  SwitchResult result{Operation::undo, flow.settings};
  co_await steps.prepare();
  refuse_with_gateway(flow, "--undo", "run `twinlog failback`");
  refuse_reversed(flow, choice);
  const FlowSnapshot snapshot = co_await check_unwritten(flow, choice);
  for (const std::string& topic : snapshot.topics()) result.topics.push_back(topic);
  if (snapshot.links.empty()) {
    result.is_applied = true;
    result.summary = "No such topic of " + flow.settings.name() + " is failed over.";
    if (!who.is_dry_run) co_await steps.update_sites(result);
    co_return result;
  }
  result.summary = fmt::format("This resumes {} of {}, and lifts their fences on {}.",
                               report::count_of(std::ssize(snapshot.links), "link"), flow.settings.name(),
                               flow.settings.source_alias);
  if (!who.approves(report_of(result))) co_return result;
  const std::function<Task<>()> resume = [&] { return resume_mirroring(flow, choice, steps, result); };
  co_await steps.run(choice.topics, result, resume);
  if (contact == Contact::target_only)
    result.warnings.push_back("any fence on " + flow.settings.source_alias +
                              " stays until a worker lifts it");
  co_return result;
}

}  // namespace twinlog::mirror
