#include "mirror/ops/failover/deleted_topic_groups.h"

#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {
namespace {

// A topic may also have come back with fewer partitions.
Task<std::vector<GroupMove>> moves_in_absent_partitions(const Handover& handover,
                                                        const FlowSnapshot& snapshot, const GroupPlan& plan) {
  FlowContext& flow = handover.flow;
  const auto is_absent = [&](const TopicPartition& source) {
    const client::TopicLayout* layout = find_in(snapshot.source, source.topic);
    return layout == nullptr || source.partition >= layout->partition_count();
  };
  std::set<std::string> topics;
  for (const TopicPartition& source : flow.state().links()) {
    if (is_absent(source) && handover.is_chosen(source.topic) && flow.topics.covers(source.topic))
      topics.insert(source.topic);
  }
  if (topics.empty()) co_return std::vector<GroupMove>{};
  const TopicTest has_absent = [&topics](const std::string& topic) { return topics.contains(topic); };
  FlowSnapshot copies = co_await take_snapshot(flow, has_absent, Contact::target_only);
  std::erase_if(copies.links, [&](const LinkSnapshot& link) { return !is_absent(link.ends.source); });
  copies.require_responses();
  const NameFilter all = Choice{}.groups;
  const Checkpoints checkpoints = co_await read_checkpoints(flow, all);
  co_return last_known_moves({copies, flow.state(), flow.settings.groups, plan.on_target}, checkpoints,
                             flow.settings);
}

Task<> return_in_recreated_partitions(const Handover& handover, const FlowSnapshot& snapshot,
                                      std::vector<GroupMove>& moves, GroupPlan& plan) {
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
  const NameFilter all = Choice{}.groups;
  Checkpoints earlier = co_await read_checkpoints(handover.flow, all, is_earlier);

  for (GroupMove& move : moves) {
    if (!recreated.contains(move.target)) continue;
    const auto last = earlier.extract({move.group, move.target});
    if (!handover.options.refills) continue;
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
  for (const auto& [name, checkpoint] : earlier) {
    const TargetOffset current{plan.on_target.position(name.group, name.partition).value};
    if (!handover.out.settings.groups.accepts(name.group) ||
        !choose_commit(current, handover.out.state().our_commit(name), checkpoint.downstream).commits)
      continue;
    moves.push_back({name.group,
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

}  // namespace

Task<> return_to_deleted_topics(const Handover& handover, const FlowSnapshot& snapshot,
                                std::vector<GroupMove>& moves, GroupPlan& plan) {
  co_await return_in_recreated_partitions(handover, snapshot, moves, plan);
  std::vector<GroupMove> in_absent = co_await moves_in_absent_partitions(handover, snapshot, plan);
  std::ranges::move(in_absent, std::back_inserter(moves));
}

}  // namespace twinlog::mirror
