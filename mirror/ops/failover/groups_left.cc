#include "mirror/ops/failover/groups_left.h"

#include "common/client/offsets.h"
#include "common/client/share_groups.h"

namespace twinlog::mirror {
namespace {

// The move of one offset on the target: in the topic's copy, or in the target's own topic of that name.
std::optional<GroupMove> move_to_source(FlowPair flows, const FlowSnapshot& snapshot,
                                        const std::string& topic, const TopicPartition& read, Offset offset) {
  GroupMove move{.source = read, .from = SourceOffset{offset.value}};
  const LinkProgress* out = flows.out.state().progress({topic, read.partition});
  const LinkProgress* back = flows.back.state().progress(read);
  if (out != nullptr && out->position.target_topic == read.topic) {
    move.target = {topic, read.partition};
    const LinkSnapshot* link = snapshot.find(move.target);
    BackTranslation back = out->translate_back(TargetOffset{offset.value});
    // The source may have lost records and taken others, which the map does not show until its link has
    // noticed.
    if (link != nullptr && link->progress && back.offset > link->source_divergence())
      back = {link->source_divergence(), false};
    move.wanted = TargetOffset{back.offset.value};
    move.exact = back.exact;
  } else if (back != nullptr && read.topic == topic) {
    const Translation translation = back->translate(move.from);
    move.target = {back->position.target_topic, read.partition};
    move.wanted = translation.offset;
    move.exact = translation.exact;
  } else {
    return std::nullopt;
  }
  return move;
}

// Whether the source still has the topic that the move's offset was translated for.
bool has_topic(FlowPair flows, const client::TopicLayouts& source, const GroupMove& move) {
  const LinkProgress* out = flows.out.state().progress(move.target);
  const client::TopicLayout* layout = find_in(source, move.target.topic);
  return layout != nullptr && (out == nullptr || !out->position.source_topic_id.known() ||
                               out->position.source_topic_id == layout->id);
}

// Its copies of the target's local topics may have lost their last records too.
Task<> keep_within_logs(client::Cluster& source, std::vector<GroupMove>& moves) {
  std::set<TopicPartition> targets;
  for (const GroupMove& move : moves) targets.insert(move.target);
  const std::vector<TopicPartition> partitions{targets.begin(), targets.end()};
  const client::ListedOffsets ends =
      co_await client::list_offsets(source, partitions, protocol::latest_timestamp);
  for (GroupMove& move : moves) {
    const TargetOffset end{ends.at(move.target).get().value};
    move.exact = move.exact && move.wanted <= end;
    move.wanted = std::min(move.wanted, end);
    move.commits = move.wanted > move.current;
  }
}

}  // namespace

bool has_groups_left(const State& state, Side side, const Choice& choice) {
  return std::ranges::any_of(state.switches().groups_left, [&](const auto& left) {
    const auto& [name, left_on] = left;
    return left_on == side && choice.groups.accepts(name.group) && choice.topics.accepts(name.topic);
  });
}

Task<> move_earlier_groups(const GroupSwitch& run, SwitchOptions options, const Operator& who,
                           SwitchResult& result) {
  options.moves_groups_only = true;
  const Operator agreed{who.user, who.host};
  try {
    const SwitchResult later = co_await run(options, agreed);
    std::ranges::copy(later.groups, std::back_inserter(result.groups));
    result.warn(later.warnings);
  } catch (const Error& failure) {
    result.warnings.emplace_back(failure.what());
    result.summary += " The groups that were left out earlier are not moved, so do not start those yet.";
  }
}

Task<GroupPlan> plan_groups_left_on_target(FlowPair flows, const Choice& choice) {
  std::vector<GroupTopic> left;
  std::set<std::string> topics;
  for (const auto& [name, side] : flows.out.state().switches().groups_left) {
    if (side != Side::target || !choice.groups.accepts(name.group) || !choice.topics.accepts(name.topic))
      continue;
    left.push_back(name);
    topics.insert(name.topic);
  }
  GroupPlan plan;
  if (left.empty()) co_return plan;
  const TopicTest is_left = [&topics](const std::string& topic) { return topics.contains(topic); };
  const FlowSnapshot snapshot = co_await take_snapshot(flows.out, is_left);
  snapshot.require_responses();
  SiteGroups leaving = co_await read_groups(flows.out.target_groups, choice.groups);
  plan.on_target = co_await read_groups(flows.back.target_groups, choice.groups);
  for (const std::string& group : leaving.share_groups)
    plan.share_groups[group] = co_await client::describe_group_configs(flows.out.target_groups, group);
  for (const auto& [group, topic] : left) {
    for (const auto& [partition, committed] : leaving.positions[group]) {
      std::optional<GroupMove> move = move_to_source(flows, snapshot, topic, partition, committed.offset);
      if (!move) continue;
      move->group = group;
      move->metadata = committed.metadata;
      move->current = TargetOffset{plan.on_target.position(group, move->target).value};
      if (has_topic(flows, snapshot.source, *move)) {
        plan.moves.push_back(std::move(*move));
        continue;
      }
      plan.warnings.push_back(fmt::format("{} was deleted on {}, so the offset of group {} in it is given up",
                                          to_string(move->target), flows.out.settings.source_alias, group));
      plan.left_out.push_back(std::move(*move));
    }
  }
  co_await keep_within_logs(flows.out.source_admin, plan.moves);
  leave_live_groups(flows.back.settings, plan);
  co_return plan;
}

}  // namespace twinlog::mirror
