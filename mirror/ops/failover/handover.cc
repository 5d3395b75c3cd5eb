#include "mirror/ops/failover/handover.h"

#include <fmt/format.h>
#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/ops/failover/drain_watch.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/sync/group_rules.h"
#include "mirror/sync/status_board.h"
#include "mirror/worker/flow_thread.h"

namespace twinlog::mirror {
namespace {

constexpr Duration look_interval{250};
constexpr Duration report_interval{5000};
// A worker stores its progress every second, and tries a stalled link every four.
constexpr Duration sign_of_no_worker{3000};
constexpr Duration time_to_retry_stalls{5000};
constexpr std::size_t temporary_worker_memory = std::size_t{32} << 20;

void refuse(const FlowContext& flow, const std::vector<std::string>& reasons) {
  if (!reasons.empty())
    throw Error("{} cannot be handed over: {}", flow.settings.name(), fmt::join(reasons, "; "));
}

std::vector<std::string> link_blockers(const FlowContext& flow, const FlowSnapshot& snapshot,
                                       bool trusts_stalls) {
  std::vector<std::string> reasons;
  std::vector<std::string> paused;
  for (const std::string& topic : snapshot.topics()) {
    if (flow.topics.is_paused(topic)) paused.push_back(topic);
  }
  if (!paused.empty())
    reasons.push_back(fmt::format("{} is paused, so run `twinlog resume`", report::some_of(paused)));
  const std::string& origin = flow.state().source_cluster();
  if (!origin.empty() && origin != flow.source_admin.id())
    reasons.emplace_back("it is stalled, because its source is another cluster than before");
  for (const LinkSnapshot& link : snapshot.links) {
    const Stall* stall = find_in(flow.state().commands().stalls, link.ends.source);
    if (!trusts_stalls || stall == nullptr || link.is_drained() || link.awaits_reset) continue;
    reasons.push_back(fmt::format("{} is stalled ({})", to_string(link.ends.source), stall->reason));
    break;
  }
  return reasons;
}

Task<> refuse_open_transactions(FlowContext& flow, const Handover& handover, const FlowSnapshot& snapshot) {
  std::vector<TopicPartition> sources;
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.on_source && link.failure.empty() && handover.must_be_quiet(link.ends.source.topic))
      sources.push_back(link.ends.source);
  }
  const auto ends = co_await client::list_offsets(flow.source_admin, sources, protocol::latest_timestamp,
                                                  protocol::IsolationLevel::read_committed);
  std::vector<std::string> open;
  for (const auto& [source, end] : ends) {
    if (end.get() < on_wire(snapshot.find(source)->offsets.source_end))
      open.push_back(fmt::format("{} from offset {}", to_string(source), end.offset.value));
  }
  if (!open.empty())
    refuse(flow,
           {fmt::format("there is an open transaction on {}, in {}; commit or abort it, or let it time out",
                        flow.settings.source_alias, report::some_of(open))});
}

// A worker inside the command, for a flow that has none.
struct TemporaryWorker {
  explicit TemporaryWorker(const FlowSettings& flow) : thread(flow, temporary_worker_memory, board) {}

  Instant started = steady_now();
  StatusBoard board;
  FlowThread thread;
};

Task<> store_stage(FlowContext& flow, const Handover& handover, Promotion::Stage stage) {
  handover.order(stage);
  co_await store_commands(flow);
}

}  // namespace

Task<GroupPlan> check_handover(FlowContext& flow, const Handover& handover, const FlowSnapshot& snapshot) {
  const std::set<std::string> workers = co_await live_workers(flow);
  const SiteGroups on_target = co_await read_groups(flow.target_groups, handover.chosen_groups);
  const SiteGroups on_source = co_await read_groups(flow.source_admin, handover.chosen_groups);
  std::vector<std::string> live;
  std::vector<std::string> excluded;
  for (const auto& [group, positions] : on_source.positions) {
    const bool reads = std::ranges::any_of(
        positions, [&](const auto& entry) { return snapshot.find(entry.first) != nullptr; });
    if (!handover.followed_groups.accepts(group)) {
      if (reads) excluded.push_back(group);
    } else if (on_source.live.contains(group) && (reads || positions.empty())) {
      live.push_back(group);
    }
  }
  std::vector<std::string> reasons = link_blockers(flow, snapshot, !workers.empty());
  if (!live.empty()) {
    reasons.push_back(
        fmt::format("{} has live consumers in {}, so stop them, or leave them out with --groups",
                    flow.settings.source_alias, report::some_of(live)));
  }
  refuse(flow, reasons);

  OffsetTranslator translator = co_await translator_for(flow, snapshot);
  const MoveFacts facts{snapshot, flow.state(), handover.followed_groups, on_target, std::move(translator)};
  GroupPlan plan{exact_moves(facts, on_source)};
  StateStore opposite{flow.source_admin, flow.settings.target_alias};
  if (snapshot.source.contains(opposite.partition().topic)) co_await opposite.load();
  std::ranges::move(moves_from_copies(facts, on_source, opposite.state(), handover.is_chosen),
                    std::back_inserter(plan.moves));
  if (!excluded.empty())
    plan.warnings.push_back(
        fmt::format("the file excludes these groups, so they are not moved: {}", report::some_of(excluded)));
  warn_of_live_groups(flow.settings, on_target, plan);
  co_return plan;
}

void warn_of_live_groups(const FlowSettings& flow, const SiteGroups& on_target, GroupPlan& plan) {
  std::set<std::string> live;
  for (GroupMove& move : plan.moves) {
    if (!on_target.live.contains(move.group)) continue;
    live.insert(move.group);
    move.commits = false;
  }
  for (const std::string& group : live) {
    plan.warnings.push_back(fmt::format(
        "group {} has live members on {}, so its positions there are left alone", group, flow.target_alias));
  }
}

Task<FlowSnapshot> drain(FlowContext& flow, const Handover& handover) {
  DrainWatch watch{handover.timeouts.quiet_for, handover.must_be_quiet};
  const std::set<std::string> workers = co_await live_workers(flow);
  std::optional<TemporaryWorker> temporary_worker;
  const Instant began = steady_now();
  for (Instant reported = began - report_interval;;) {
    FlowSnapshot snapshot = co_await take_snapshot(flow, handover.is_chosen);
    watch.look(snapshot, steady_now());
    const bool trusts_stalls =
        temporary_worker ? steady_now() - temporary_worker->started > time_to_retry_stalls : !workers.empty();
    refuse(flow, link_blockers(flow, snapshot, trusts_stalls));
    if (watch.is_quiet()) co_await refuse_open_transactions(flow, handover, snapshot);

    if (watch.is_quiet() && watch.is_drained()) {
      co_await store_stage(flow, handover, Promotion::Stage::stopping);
      co_await await_workers(flow);
      snapshot = co_await take_snapshot(flow, handover.is_chosen);
      watch.look(snapshot, steady_now());
      if (watch.is_quiet() && watch.is_drained()) co_return snapshot;
    }
    // Writes came after all, or an earlier run was killed here.
    const auto is_stopping = [&](const std::string& topic) {
      return flow.topics.promotion(topic).stage != Promotion::Stage::lifted;
    };
    if (std::ranges::any_of(snapshot.topics(), is_stopping))
      co_await store_stage(flow, handover, Promotion::Stage::lifted);

    if (steady_now() - began > handover.timeouts.timeout) {
      refuse(flow,
             {fmt::format("time ran out while waiting for {}; stop the writers on {}, or raise --timeout",
                          watch.awaited(), flow.settings.source_alias)});
    }
    if (!temporary_worker && !watch.is_drained() &&
        (workers.empty() || watch.standstill(steady_now()) > sign_of_no_worker)) {
      log::info("{}: no worker is copying, so this command does", flow.settings.name());
      temporary_worker.emplace(flow.settings);
    }
    if (steady_now() - reported >= report_interval) {
      reported = steady_now();
      log::info("{}: waiting for {}", flow.settings.name(), watch.awaited());
    }
    co_await io::sleep_for(look_interval);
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
  co_await store_commands(flow);

  const std::vector<std::pair<std::string, client::CommittedOffsets>> commits{by_group.begin(),
                                                                              by_group.end()};
  const auto commit = [&](std::size_t index) -> Task<> {
    const auto& [group, positions] = commits[index];
    const auto refused = co_await client::commit_offsets(flow.target_groups, group, positions);
    if (refused.empty()) {
      for (const auto& [target, committed_offset] : positions)
        flow.journal().set_our_commit({group, target}, {TargetOffset{committed_offset.offset.value}});
    } else if (means_live_members(refused.begin()->second)) {
      plan.warnings.push_back(
          fmt::format("group {} gained members on {} meanwhile, so its positions there are left alone", group,
                      flow.settings.target_alias));
    } else {
      throw client::kafka_error(refused.begin()->second, fmt::format("committing for group {} on {}", group,
                                                                     flow.settings.target_alias));
    }
  };
  co_await io::for_each_index(commits.size(), groups_at_once, commit);
  co_await store_commands(flow);
}

}  // namespace twinlog::mirror
