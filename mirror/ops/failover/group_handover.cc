#include "mirror/ops/failover/group_handover.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/share_groups.h"
#include "common/io/loop.h"
#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/failover/deleted_topic_groups.h"
#include "mirror/ops/failover/rescue.h"
#include "mirror/ops/status/unread_local_copies.h"
#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {
namespace {

using Blocker = GroupMove::Blocker;

std::string some_groups(const std::set<std::string>& groups) {
  return report::some_of({groups.begin(), groups.end()});
}

Task<std::vector<GroupMove>> moves_from_source(const Handover& handover, const FlowSnapshot& snapshot,
                                               GroupPlan& plan) {
  FlowContext& flow = handover.flow;
  const NameFilter& followed = handover.out.settings.groups;
  const NameFilter all = Choice{}.groups;
  const SiteGroups on_source = co_await read_groups(flow.source_admin, all);
  for (const std::string& group : on_source.share_groups) {
    if (followed.accepts(group))
      plan.share_groups[group] = co_await client::describe_group_configs(flow.source_admin, group);
  }
  for (const auto& [group, type] : on_source.unknown_types) {
    if (followed.accepts(group))
      plan.warnings.push_back(
          fmt::format("the group {} has the unknown type {}, and is not moved", group, type));
  }
  std::set<std::string> excluded;
  for (const auto& [group, offsets] : on_source.positions) {
    const auto is_switched = [&](const auto& entry) { return snapshot.find(entry.first) != nullptr; };
    if (!followed.accepts(group) && handover.options.choice.groups.accepts(group) &&
        std::ranges::any_of(offsets, is_switched))
      excluded.insert(group);
  }
  if (!excluded.empty())
    plan.warnings.push_back("the file excludes these groups, so they are not moved: " +
                            some_groups(excluded));

  const std::vector<Risk> unread = co_await find_unread_local_copies(flow, snapshot, on_source);
  for (const Risk& risk : unread) plan.warnings.push_back("group " + risk.sentence());

  OffsetTranslator translator = co_await translator_for(flow, snapshot);
  const MoveFacts facts{snapshot, flow.state(), followed, plan.on_target, std::move(translator)};
  std::vector<GroupMove> moves = exact_moves(facts, on_source);
  StateStore opposite{flow.source_admin, flow.settings.target_alias};
  if (snapshot.source.contains(opposite.partition().topic)) co_await opposite.load();
  std::ranges::move(moves_from_copies(facts, on_source, opposite.state(), handover.is_chosen),
                    std::back_inserter(moves));
  co_return moves;
}

Task<std::vector<GroupMove>> moves_from_target(const Handover& handover, const FlowSnapshot& snapshot,
                                               GroupPlan& plan) {
  FlowContext& flow = handover.flow;
  const NameFilter all = Choice{}.groups;
  const Checkpoints checkpoints = co_await read_checkpoints(flow, all);
  plan.share_groups = flow.state().standby().share_groups;
  const MoveFacts facts{snapshot, flow.state(), flow.settings.groups, plan.on_target};
  std::vector<GroupMove> moves = last_known_moves(facts, checkpoints, flow.settings);
  std::ranges::move(last_known_moves_from_copies(facts, checkpoints, flow.settings, handover.is_chosen),
                    std::back_inserter(moves));
  co_return moves;
}

void keep_before_earlier_topics(const FlowContext& flow, const FlowSnapshot& snapshot,
                                std::vector<GroupMove>& moves) {
  for (GroupMove& move : moves) {
    const LinkSnapshot* link = snapshot.find(move.source);
    if (link == nullptr || !link->progress ||
        !is_before_earlier_topics_end(flow.topics, move.source, link->progress->position, move.current))
      continue;
    move.wanted = move.current;
    move.commits = move.exact = false;
  }
}

// MirrorMaker 2 knew its own copies better than its offset syncs tell, and its checkpoint shows that.
bool is_checkpointed(const GroupMove& move, const Checkpoints& checkpoints) {
  const StoredCheckpoint* checkpoint = find_in(checkpoints, {move.group, move.target});
  return !move.exact && checkpoint != nullptr && checkpoint->upstream <= move.from &&
         checkpoint->downstream >= move.current;
}

Task<> judge_groups_ahead(const Handover& handover, const FlowSnapshot& snapshot, GroupPlan& plan) {
  if (std::ranges::count(plan.moves, Blocker::ahead, &GroupMove::blocker) == 0) co_return;
  const Checkpoints checkpoints = co_await read_checkpoints(handover.flow, handover.options.choice.groups);
  const Ahead wanted = handover.options.ahead;
  // A worker may have copied and committed more since the snapshot.
  co_await handover.flow.store.refresh();
  const auto is_synced_since = [&](const GroupMove& move) {
    const LinkProgress* progress = handover.flow.state().progress(move.source);
    return progress != nullptr &&
           progress->position.source > snapshot.find(move.source)->progress->position.source &&
           progress->translate(move.from).offset >= move.current;
  };
  std::vector<std::string> ahead;
  for (GroupMove& move : plan.moves) {
    if (move.blocker != Blocker::ahead) continue;
    move.commits = wanted == Ahead::rewind;
    const Side* stayed_on = find_in(handover.out.state().switches().groups_left, handover.group_topic(move));
    const bool never_left = stayed_on != nullptr && *stayed_on != handover.left();
    if (move.commits || never_left || is_synced_since(move) || is_checkpointed(move, checkpoints) ||
        handover.explains(move, *snapshot.find(move.source))) {
      move.blocker = Blocker::none;
    } else if (wanted == Ahead::refuse) {
      ahead.push_back(fmt::format("{} is at {} of {} and not at {}", move.group, move.current.value,
                                  to_string(move.target), move.wanted.value));
    }
  }
  if (ahead.empty()) co_return;
  const FlowSettings& flow = handover.flow.settings;
  throw Error(
      "groups are further on {0} than on {1}, and could skip records: {2}. Add --ahead rewind to put them "
      "where they are on {1}, or --ahead keep if they have read those records on {0}",
      flow.target_alias, flow.source_alias, report::some_of(ahead));
}

Task<> check_share_groups(const Handover& handover, GroupPlan& plan) {
  const auto is_share_group = [&](const GroupMove& move) { return plan.share_groups.contains(move.group); };
  if (std::ranges::none_of(plan.moves, is_share_group)) co_return;
  const bool can_move = co_await client::has_share_groups(handover.flow.target_groups);
  for (GroupMove& move : plan.moves) {
    if (can_move || !is_share_group(move)) continue;
    if (!handover.options.force)
      throw Error("{} has no share groups, so {} cannot be moved; leave it out with --groups",
                  handover.flow.settings.target_alias, move.group);
    move.commits = false;
    move.blocker = Blocker::no_share_groups;
  }
}

Task<std::map<TopicPartition, protocol::ErrorCode>> commit_group(FlowContext& flow, const GroupPlan& plan,
                                                                 const std::string& group,
                                                                 const client::CommittedOffsets& offsets) {
  const GroupConfigs* configs = find_in(plan.share_groups, group);
  if (configs == nullptr) co_return co_await client::commit_offsets(flow.target_groups, group, offsets);
  co_await client::set_group_configs(flow.target_groups, group, *configs);
  co_return co_await client::set_start_offsets(flow.target_groups, group, offsets);
}

using MovesByPartition = std::multimap<TopicPartition, const GroupMove*>;  // As the flow's source names it.

// Shows `change` each of the source's open rescues with each move in its partition. That returns whether it
// has changed the rescue.
Messages change_open_rescues(
    const State& state, const MovesByPartition& moves,
    const std::function<bool(const RescueName&, Rescue&, const GroupMove&)>& change) {
  Messages messages;
  for (auto [name, rescue] : state.switches().rescues) {
    if (name.side != Side::source || rescue.open_records() == 0) continue;
    bool has_changed = false;
    for (auto [entry, end] = moves.equal_range(name.partition); entry != end; ++entry)
      has_changed |= change(name, rescue, *entry->second);
    if (has_changed) messages.push_back(state_record::rescue(name, rescue));
  }
  return messages;
}

std::string describe_not_moved(const std::set<std::string>& groups) {
  return groups.empty() ? "" : fmt::format(" These groups are not moved: {}.", some_groups(groups));
}

}  // namespace

std::set<std::string> GroupPlan::names() const {
  std::set<std::string> groups;
  for (const GroupMove& move : moves) groups.insert(move.group);
  return groups;
}

Task<SiteGroups> find_consumers(client::Cluster& site, NameFilter chosen, NameFilter followed,
                                TopicTest reads) {
  SiteGroups groups = co_await read_groups(site, std::move(chosen));
  std::erase_if(groups.live, [&](const std::string& group) {
    const client::CommittedOffsets& offsets = groups.positions[group];
    const auto is_read = [&](const auto& entry) { return reads(entry.first.topic); };
    return !followed.accepts(group) || (!offsets.empty() && std::ranges::none_of(offsets, is_read));
  });
  std::erase_if(groups.positions, [&](const auto& entry) { return !groups.live.contains(entry.first); });
  co_return groups;
}

void refuse_consumers(const client::Cluster& site, const SiteGroups& consumers) {
  throw Error(
      "{} has live consumers in {}, so stop them, or leave them out with --groups and move them later",
      site.alias(), some_groups(consumers.live));
}

Task<> await_no_consumers(client::Cluster& site, SiteGroups consumers, Instant deadline) {
  constexpr Duration pause{500};
  // One that has only just been stopped may still commit.
  constexpr Duration time_to_close{5000};
  const Instant began = steady_now();
  for (Instant reported = began - time_to_close; !consumers.live.empty();) {
    if (steady_now() > deadline) refuse_consumers(site, consumers);
    if (steady_now() - reported >= time_to_close) {
      reported = steady_now();
      log::info("waiting for the members of {} on {} to leave or time out", some_groups(consumers.live),
                site.alias());
    }
    co_await io::sleep_for(pause);
    client::GroupList list = co_await client::list_groups_with_offsets(site);
    std::erase_if(list.groups, [&](const std::string& group) { return !consumers.live.contains(group); });
    consumers.live = co_await client::live_groups(site, list);
    for (const std::string& group : consumers.live) {
      const auto fetch =
          list.share_groups.contains(group) ? client::fetch_start_offsets : client::fetch_committed_offsets;
      client::CommittedOffsets now = co_await fetch(site, group);
      const auto has_moved = [&](const auto& entry) {
        return consumers.position(group, entry.first) != entry.second.offset;
      };
      if (steady_now() - began > time_to_close && std::ranges::any_of(now, has_moved))
        refuse_consumers(site, consumers);
      consumers.positions[group] = std::move(now);
    }
  }
}

Task<GroupPlan> plan_groups(const Handover& handover, const FlowSnapshot& snapshot) {
  GroupPlan plan;
  const NameFilter all = Choice{}.groups;
  plan.on_target = co_await read_groups(handover.flow.target_groups, all);
  Task<std::vector<GroupMove>> finding = snapshot.has_source ? moves_from_source(handover, snapshot, plan)
                                                             : moves_from_target(handover, snapshot, plan);
  std::vector<GroupMove> moves = co_await std::move(finding);
  keep_before_earlier_topics(handover.flow, snapshot, moves);
  const bool is_failover = handover.left() == Side::source;
  if (is_failover && snapshot.has_source) co_await return_to_deleted_topics(handover, snapshot, moves, plan);
  // A restore voids the source's offsets, so a group that it leaves out is left on the target.
  const NameFilter& chosen = is_failover && handover.options.refills ? all : handover.options.choice.groups;
  for (GroupMove& move : moves)
    (chosen.accepts(move.group) ? plan.moves : plan.left_out).push_back(std::move(move));
  leave_live_groups(handover.flow.settings, plan);
  co_await check_share_groups(handover, plan);
  co_await judge_groups_ahead(handover, snapshot, plan);
  co_return plan;
}

void leave_live_groups(const FlowSettings& flow, GroupPlan& plan) {
  std::set<std::string> live;
  for (GroupMove& move : plan.moves) {
    if (!plan.on_target.live.contains(move.group)) continue;
    live.insert(move.group);
    move.commits = false;
    move.blocker = Blocker::members;
  }
  for (const std::string& group : live) {
    plan.warnings.push_back(fmt::format(
        "group {} has live members on {}, so its offsets there are left alone", group, flow.target_alias));
  }
}

Task<> commit_moves(FlowContext& flow, GroupPlan& plan) {
  constexpr std::size_t groups_at_once = 64;
  std::map<std::string, client::CommittedOffsets> by_group;
  for (const GroupMove& move : plan.moves) {
    if (!move.commits) continue;
    by_group[move.group][move.target] = {on_wire(move.wanted), move.metadata};
    const GroupPartition name{move.group, move.target};
    flow.journal().set_our_commit(
        name,
        {move.wanted, choose_commit(move.current, flow.state().our_commit(name), move.wanted).ours.offset});
  }
  if (by_group.empty()) co_return;
  co_await store_commands(flow);

  const std::vector<std::pair<std::string, client::CommittedOffsets>> commits{by_group.begin(),
                                                                              by_group.end()};
  plan.on_target.live.clear();
  const auto commit = [&](std::size_t index) -> Task<> {
    const auto& [group, offsets] = commits[index];
    const auto refused = co_await commit_group(flow, plan, group, offsets);
    if (refused.empty()) {
      for (const auto& [target, committed] : offsets)
        flow.journal().set_our_commit({group, target}, {TargetOffset{committed.offset.value}});
    } else if (means_live_members(refused.begin()->second)) {
      plan.on_target.live.insert(group);
    } else {
      client::throw_if_error(refused.begin()->second,
                             fmt::format("committing for group {} on {}", group, flow.settings.target_alias));
    }
  };
  co_await io::for_each_index(commits.size(), groups_at_once, commit);
  leave_live_groups(flow.settings, plan);
  co_await store_commands(flow);
}

Messages note_groups_left(const Handover& handover, const GroupPlan& plan) {
  const auto& stored = handover.out.state().switches().groups_left;
  std::map<GroupTopic, bool> is_left;
  const auto note = [&](const GroupMove& move, bool stays) {
    const GroupTopic name = handover.group_topic(move);
    // One that never left the other site is where it belongs again.
    const Side* side = find_in(stored, name);
    is_left[name] |= stays && (side == nullptr || *side == handover.left());
  };
  for (const GroupMove& move : plan.moves)
    note(move, move.blocker == Blocker::members && move.current < move.wanted);
  for (const GroupMove& move : plan.left_out) note(move, true);
  Messages messages;
  for (const auto& [name, stays] : is_left) {
    if (stays || stored.contains(name))
      messages.push_back(
          state_record::group_left(name, stays ? std::optional{handover.left()} : std::nullopt));
  }
  return messages;
}

Messages note_passed_rescues(const State& state, const GroupPlan& plan) {
  MovesByPartition moves;
  for (const GroupMove& move : plan.moves) moves.emplace(move.source, &move);
  // The reverse flow commits for a group that is left out too.
  for (const GroupMove& move : plan.left_out) moves.emplace(move.source, &move);
  return change_open_rescues(state, moves, [](const RescueName&, Rescue& rescue, const GroupMove& move) {
    rescue.note_departure(move.group, on_wire(move.from));
    return true;
  });
}

std::vector<std::string> describe_passed_rescues(const State& state, const GroupPlan& plan) {
  MovesByPartition moves;
  for (const GroupMove& move : plan.moves) moves.emplace(move.source, &move);
  std::vector<std::string> warnings;
  change_open_rescues(state, moves, [&](const RescueName& name, Rescue& rescue, const GroupMove& move) {
    const std::size_t missing = rescue.groups_that_miss().size();
    rescue.note_departure(move.group, on_wire(move.from));
    if (rescue.groups_that_miss().size() > missing && rescue.appended_end <= rescue.last)
      warnings.push_back(
          fmt::format("group {} has yet to read rescued records of {}, which the copy lacks; run "
                      "`twinlog rescued --replay` after the failover",
                      move.group, to_string(name.partition)));
    return false;
  });
  return warnings;
}

Messages note_groups_new_to_rescues(const FlowContext& out, const GroupPlan& plan) {
  MovesByPartition moves;
  for (const GroupMove& move : plan.moves) moves.emplace(move.target, &move);
  for (const GroupMove& move : plan.left_out) moves.emplace(move.target, &move);
  return change_open_rescues(
      out.state(), moves, [&out](const RescueName& name, Rescue& rescue, const GroupMove& move) {
        const bool is_earlier = !is_of_failover(name, out.topics.promotion(rescue.topic).time);
        if (!is_earlier || std::ranges::count(rescue.groups, move.group, &GroupReading::group) > 0)
          return false;
        rescue.note_placement(move.group, on_wire(move.result()));
        return true;
      });
}

Messages note_late_placements(const State& state, const GroupPlan& plan) {
  MovesByPartition moves;
  for (const GroupMove& move : plan.moves) {
    if (move.commits) moves.emplace(move.target, &move);
  }
  return change_open_rescues(state, moves, [](const RescueName&, Rescue& rescue, const GroupMove& move) {
    rescue.note_departure(move.group, on_wire(move.current));
    rescue.note_placement(move.group, on_wire(move.wanted));
    return true;
  });
}

std::string describe_groups_left(const GroupPlan& plan) {
  std::set<std::string> groups;
  for (const GroupMove& move : plan.left_out) groups.insert(move.group);
  for (const GroupMove& move : plan.moves) {
    if (move.blocker != Blocker::none) groups.insert(move.group);
  }
  return describe_not_moved(groups);
}

std::string describe_groups_left(const State& state, Side side) {
  std::set<std::string> groups;
  for (const auto& [name, left_on] : state.switches().groups_left) {
    if (left_on == side) groups.insert(name.group);
  }
  return describe_not_moved(groups);
}

}  // namespace twinlog::mirror
