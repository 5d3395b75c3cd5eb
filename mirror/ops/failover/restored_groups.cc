#include "mirror/ops/failover/restored_groups.h"

#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {

Task<> return_to_deleted_topics(const Handover& handover, const FlowSnapshot& snapshot, GroupPlan& plan) {
  std::map<TopicPartition, const LinkSnapshot*> recreated;  // By target.
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.progress && link.progress->position.earlier_topic_end > link.offsets.target_start)
      recreated[link.ends.target] = &link;
  }
  if (recreated.empty()) co_return;
  const std::function<bool(const mm2::Checkpoint&)> is_earlier = [&](const mm2::Checkpoint& checkpoint) {
    const LinkSnapshot* const* link = find_in(recreated, checkpoint.partition);
    return link != nullptr && checkpoint.restarts != mm2::restarts_of((*link)->progress->position) &&
           checkpoint.downstream <= (*link)->progress->position.earlier_topic_end;
  };
  Checkpoints earlier = co_await read_checkpoints(handover.flow, handover.options.choice.groups, is_earlier);

  for (GroupMove& move : plan.moves) {
    if (!recreated.contains(move.target)) continue;
    const auto last = earlier.extract({move.group, move.target});
    if (!last) {
      plan.warnings.push_back(fmt::format(
          "group {} has no checkpoint from before {} was recreated, and goes on after the restored records",
          move.group, to_string(move.source)));
    } else if (last.mapped().downstream < recreated.at(move.target)->progress->position.orphans_end) {
      move.wanted = last.mapped().downstream;
      move.commits = true;
      move.exact = false;
      move.blocker = GroupMove::Blocker::none;
    }
  }
  // Their committed offsets went with the topic.
  for (const auto& [name, checkpoint] : earlier) {
    const TargetOffset current{plan.on_target.position(name.group, name.partition).value};
    if (!handover.out.settings.groups.accepts(name.group) ||
        !choose_commit(current, handover.out.state().our_commit(name), checkpoint.downstream).commits)
      continue;
    plan.moves.push_back({name.group,
                          recreated.at(name.partition)->ends.source,
                          name.partition,
                          {},
                          checkpoint.downstream,
                          current,
                          false,
                          true,
                          checkpoint.metadata,
                          checkpoint.written});
  }
}

}  // namespace twinlog::mirror
