#include "mirror/ops/failover/groups_left.h"
#include "common/client/share_groups.h"

namespace twinlog::mirror {
namespace {

// The move of one offset on the target: in the topic's copy, or in the target's own topic of that name.
std::optional<GroupMove> move_home(RoundTrip trip, const std::string& topic, const TopicPartition& read,
                                   Offset offset) {
  GroupMove move{.source = read, .from = SourceOffset{offset.value}};
  const LinkProgress* out = trip.out.state().progress({topic, read.partition});
  const LinkProgress* home = trip.home.state().progress(read);
  if (out != nullptr && out->position.target_topic == read.topic) {
    const BackTranslation back = out->translate_back(TargetOffset{offset.value});
    move.target = {topic, read.partition};
    move.wanted = TargetOffset{back.offset.value};
    move.exact = back.exact;
  } else if (home != nullptr && read.topic == topic) {
    const Translation translation = home->translate(move.from);
    move.target = {home->position.target_topic, read.partition};
    move.wanted = translation.offset;
    move.exact = translation.exact;
  } else {
    return std::nullopt;
  }
  return move;
}

}  // namespace

Task<GroupPlan> plan_groups_left_on_target(RoundTrip trip, const Choice& choice) {
  std::vector<GroupTopic> left;
  for (const auto& [name, side] : trip.out.state().switches().groups_left) {
    if (side == Side::target && choice.groups.accepts(name.group) && choice.topics.accepts(name.topic))
      left.push_back(name);
  }
  GroupPlan plan;
  if (left.empty()) co_return plan;
  SiteGroups leaving = co_await read_groups(trip.out.target_groups, choice.groups);
  plan.on_target = co_await read_groups(trip.home.target_groups, choice.groups);
  for (const std::string& group : leaving.share_groups)
    plan.share_groups[group] = co_await client::describe_group_configs(trip.out.target_groups, group);
  for (const auto& [group, topic] : left) {
    for (const auto& [partition, committed] : leaving.positions[group]) {
      std::optional<GroupMove> move = move_home(trip, topic, partition, committed.offset);
      if (!move) continue;
      move->group = group;
      move->metadata = committed.metadata;
      move->current = TargetOffset{plan.on_target.position(group, move->target).value};
      move->commits = move->wanted > move->current;
      plan.moves.push_back(std::move(*move));
    }
  }
  leave_live_groups(trip.home.settings, plan);
  co_return plan;
}

}  // namespace twinlog::mirror
