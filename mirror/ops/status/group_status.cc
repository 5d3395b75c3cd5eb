#include "mirror/ops/status/group_status.h"

#include <algorithm>
#include "mirror/ops/status/standby_risks.h"
#include "mirror/ops/status/stray_commits.h"
#include "mirror/ops/status/streams_applications.h"
#include "mirror/ops/status/switch_risks.h"
#include "mirror/ops/status/unread_local_copies.h"
#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {
namespace {

using Moves = std::map<std::string, std::map<TopicPartition, GroupMove>>;

// Longer than a healthy mirror takes to pass a committed offset on.
constexpr Duration old_checkpoint{60'000};
const std::string checkpoint_cure =
    "keep emit.checkpoints.enabled on, and look in the workers' log for why its checkpoints fail";

Moves by_group(const std::vector<GroupMove>& moves) {
  Moves grouped;
  for (const GroupMove& move : moves) grouped[move.group][move.source] = move;
  return grouped;
}

struct Comparison {
  std::int64_t read_again = 0;
  std::int64_t skipped = 0;
  bool lacks_an_offset = false;
  Timestamp oldest = Timestamp::max();  // Of the checkpoints that are behind.
};

Comparison compare(const std::map<TopicPartition, GroupMove>& exact,
                   const std::map<TopicPartition, GroupMove>& forced, const FlowSnapshot& snapshot) {
  Comparison found;
  for (const auto& [source, right] : exact) {
    const GroupMove* known = find_in(forced, source);
    // A partition with nothing to copy has no checkpoint, and no record to miss.
    const LinkSnapshot& link = *snapshot.find(source);
    found.lacks_an_offset |= known == nullptr && (link.progress->map.last() || link.lag() > 0);
    const TargetOffset place = known == nullptr ? link.offsets.target_start : known->result();
    found.read_again += std::max<std::int64_t>(right.wanted - place, 0);
    if (right.exact) found.skipped += std::max<std::int64_t>(right.result() - right.wanted, 0);
    if (known != nullptr && place < right.wanted && known->checkpointed > no_timestamp)
      found.oldest = std::min(found.oldest, known->checkpointed);
  }
  return found;
}

bool reads_an_unstarted_link(const client::CommittedOffsets& committed, const FlowSnapshot& snapshot) {
  return std::ranges::any_of(committed, [&](const auto& entry) {
    const LinkSnapshot* link = snapshot.find(entry.first);
    return link != nullptr && !link->progress;
  });
}

// With auto.offset.reset=latest, a group may not have read what the link left behind.
void add_unread_uncopied(const std::map<TopicPartition, GroupMove>& moves, const FlowSnapshot& snapshot,
                         FlowStatus& status) {
  for (const auto& [source, move] : moves) {
    const LinkSnapshot& link = *snapshot.find(source);
    const LinkProgress& progress = *link.progress;
    const SourceOffset next = std::max(move.from, link.offsets.source_start);
    if (!move.from.known() || next >= progress.position.source || progress.map.first_chunk() > 0 ||
        !passes_uncopied(next, next + 1, progress, true))
      continue;
    status.risks.push_back(
        {"unread records not copied", move.group,
         fmt::format(
             "it is at offset {} of {}, before the link's first record, so a failover would skip records",
             next.value, to_string(source)),
         "let it read on, or copy them with `twinlog reset`"});
    return;
  }
}

bool was_left_on_target(const State& state, const std::string& group) {
  return std::ranges::any_of(state.switches().groups_left, [&](const auto& left) {
    return left.second == Side::target && left.first.group == group;
  });
}

void judge(const State& state, const Comparison& found, GroupReport& report, FlowStatus& status) {
  report.read_again = found.read_again;
  report.checkpoint_age = found.oldest == Timestamp::max() ? Duration{0} : wall_now() - found.oldest;
  report.state = found.read_again > 0 ? "behind" : "current";
  if (found.skipped > 0) {
    report.state = "ahead";
    report.reason = fmt::format("its own committed offset on {} is {} further than on {}", status.target,
                                report::count_of(found.skipped, "offset"), status.source);
    // That progress has yet to be moved, which is a risk of its own.
    if (was_left_on_target(state, report.group)) return;
    status.risks.push_back(
        {"group ahead", report.group, report.reason,
         fmt::format("if it is not meant to run on {0}, delete its offsets there", status.target)});
  } else if (found.lacks_an_offset) {
    report.state = "no checkpoint";
    report.checkpoint_age.reset();
    status.risks.push_back({"no checkpoint", report.group,
                            "a forced failover would leave it to auto.offset.reset", checkpoint_cure});
  } else if (report.checkpoint_age > old_checkpoint) {
    status.risks.push_back({"old checkpoint", report.group,
                            fmt::format("a forced failover would have it read {} again",
                                        report::count_of(found.read_again, "offset")),
                            checkpoint_cure});
  }
}

// For the groups that would be moved.
Task<> add_application_risks(FlowContext& flow, const FlowSnapshot& snapshot, const SiteGroups& on_source,
                             std::set<std::string> groups, FlowStatus& status) {
  std::erase_if(groups, [&](const std::string& group) { return !flow.settings.groups.accepts(group); });
  std::ranges::move(find_streams_risks(flow, snapshot.source, groups), std::back_inserter(status.risks));
  std::set<std::string> forced = snapshot.topics();
  std::erase_if(forced, [&](const std::string& topic) {
    return !flow.topics.promotion(topic).forced ||
           phase_of(flow.topics, flow.state(), topic) != Phase::promoted;
  });
  std::ranges::move(find_forced_risks(flow, forced, groups), std::back_inserter(status.risks));
  std::erase_if(groups, [&](const std::string& group) { return !on_source.share_groups.contains(group); });
  co_await add_group_type_risks(flow, groups, on_source.unknown_types, status.risks);
}

}  // namespace

Task<> add_groups(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice, FlowStatus& status) {
  // The target first, so that a group which moves on meanwhile does not look as if it were ahead there.
  const SiteGroups on_target = co_await read_groups(flow.target_groups, choice.groups);
  const Checkpoints checkpoints = co_await read_checkpoints(flow, choice.groups);
  co_await flow.store.refresh();
  SiteGroups on_source;
  if (snapshot.has_source) on_source = co_await read_groups(flow.source_admin, choice.groups);

  add_stray_groups(flow, choice, on_source, on_target, status);
  std::vector<Risk> stray_commits = co_await find_stray_commits(flow, snapshot, on_source, on_target);
  std::ranges::move(stray_commits, std::back_inserter(status.risks));
  std::vector<Risk> unread = co_await find_unread_local_copies(flow, snapshot, on_source);
  std::ranges::move(unread, std::back_inserter(status.risks));
  OffsetTranslator translator = co_await translator_for(flow, snapshot);
  const MoveFacts facts{snapshot, flow.state(), flow.settings.groups, on_target, std::move(translator)};
  Moves exact = by_group(exact_moves(facts, on_source));
  Moves forced = by_group(last_known_moves(facts, checkpoints, flow.settings));
  std::set<std::string> groups;
  for (const auto& [group, moves] : forced) groups.insert(group);
  for (const auto& [group, positions] : on_source.positions) {
    if (std::ranges::any_of(positions,
                            [&](const auto& entry) { return snapshot.find(entry.first) != nullptr; }))
      groups.insert(group);
  }

  const auto is_promoted = [&](const auto& entry) {
    return flow.topics.judge(entry.first.topic) == TopicVerdict::promoted;
  };
  for (const std::string& group : groups) {
    GroupReport& report = status.groups.emplace_back(GroupReport{.group = group, .state = "unknown"});
    const bool had_moves = !exact[group].empty() || !forced[group].empty();
    std::erase_if(exact[group], is_promoted);
    std::erase_if(forced[group], is_promoted);
    if (!flow.settings.groups.accepts(group)) {
      report.state = "excluded";
      status.left_out["groups"].push_back(group);
    } else if (had_moves && exact[group].empty() && forced[group].empty()) {
      report.state = "failed over";
    } else if (snapshot.has_source) {
      Comparison found = compare(exact[group], forced[group], snapshot);
      found.lacks_an_offset |= reads_an_unstarted_link(on_source.positions[group], snapshot);
      judge(flow.state(), found, report, status);
      if (flow.settings.start_at == StartAt::latest) add_unread_uncopied(exact[group], snapshot, status);
    } else {
      for (const auto& [source, move] : forced[group]) {
        if (move.checkpointed > no_timestamp)
          report.checkpoint_age =
              std::max<std::optional<Duration>>(report.checkpoint_age, wall_now() - move.checkpointed);
      }
    }
    if (on_target.live.contains(group) && report.reason.empty())
      report.reason = "it has members on " + status.target;
  }
  co_await add_application_risks(flow, snapshot, on_source, groups, status);
}

}  // namespace twinlog::mirror
