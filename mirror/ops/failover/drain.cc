#include "mirror/ops/failover/drain.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/ops/failover/drain_watch.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/sync/status_board.h"
#include "mirror/worker/flow_thread.h"

namespace twinlog::mirror {
namespace {

using Stage = Promotion::Stage;

constexpr Duration look_interval{250};
constexpr Duration report_interval{5000};
// A worker stores its progress every second, and tries a stalled link every four.
constexpr Duration sign_of_no_worker{3000};
constexpr Duration time_to_retry_stalls{5000};
constexpr std::size_t temporary_worker_memory = std::size_t{32} << 20;

void refuse_handover(const FlowContext& flow, const std::vector<std::string>& reasons) {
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
    if (!trusts_stalls || stall == nullptr || !link.on_source || link.is_drained() || link.awaits_reset)
      continue;
    reasons.push_back(fmt::format("{} is stalled ({})", to_string(link.ends.source), stall->reason));
    break;
  }
  return reasons;
}

Task<> refuse_open_transactions(const Handover& handover, const FlowSnapshot& snapshot) {
  FlowContext& flow = handover.flow;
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
    refuse_handover(
        flow,
        {fmt::format("there is an open transaction on {}, in {}; commit or abort it, or let it time out",
                     flow.settings.source_alias, report::some_of(open))});
}

StepRecords for_drained_flow(const Handover& handover, Messages messages) {
  StepRecords records;
  (handover.left() == Side::source ? records.flow : records.reverse) = std::move(messages);
  return records;
}

std::set<std::string> topics_at(const Handover& handover, const FlowSnapshot& snapshot, Stage stage) {
  std::set<std::string> topics = snapshot.topics();
  std::erase_if(topics, [&](const std::string& topic) {
    return !handover.is_stopped(topic) || handover.flow.topics.promotion(topic).stage != stage;
  });
  return topics;
}

// Writes came after all, or a command of format 1 was killed here.
Task<> resume_links(Switch& steps, const Handover& handover, const FlowSnapshot& snapshot) {
  Messages messages;
  for (const std::string& topic : topics_at(handover, snapshot, Stage::stopping))
    messages.push_back(state_record::topic_promotion(topic, std::nullopt));
  if (messages.empty()) co_return;
  add_messages(messages, lift_unfinished_patterns(handover.flow.state()));
  co_await steps.advance(for_drained_flow(handover, std::move(messages)));
}

Task<> fence_writers(Switch& steps, const Handover& handover) {
  StepRecords records;
  StepRecords undo;
  for (const std::string& topic : handover.fenced) {
    const FenceName name{handover.left(), topic};
    records.flow.push_back(state_record::fence(name, fence_for(handover.out.settings, name.side)));
    if (!handover.out.state().switches().is_fenced(name.side, topic))
      undo.flow.push_back(state_record::fence(name, {}));
  }
  if (records.flow.empty()) co_return;
  co_await steps.advance(std::move(records), std::move(undo));
  co_await apply_fences(handover.out, handover.left());
}

// A worker inside the command, for a flow that has none.
struct TemporaryWorker {
  explicit TemporaryWorker(const FlowSettings& flow) : thread(flow, temporary_worker_memory, board) {}

  Instant started = steady_now();
  StatusBoard board;
  FlowThread thread;
};

}  // namespace

Task<> check_links(FlowContext& flow, const FlowSnapshot& snapshot) {
  const std::set<std::string> workers = co_await live_workers(flow);
  refuse_handover(flow, link_blockers(flow, snapshot, !workers.empty()));
}

Task<> stop_links(Switch& steps, const Handover& handover, const FlowSnapshot& snapshot) {
  std::set<std::string> topics = topics_at(handover, snapshot, Stage::lifted);
  // A topic that the source has deleted is switched too, so that a failback knows of that.
  for (const TopicPartition& source : handover.flow.state().links()) {
    const TopicPolicy& policy = handover.flow.topics;
    if (handover.is_chosen(source.topic) && handover.is_stopped(source.topic) &&
        policy.judge(source.topic) == TopicVerdict::copied)
      topics.insert(source.topic);
  }
  Messages stops;
  Messages lifts;
  for (const std::string& topic : topics) {
    stops.push_back(
        state_record::topic_promotion(topic, Promotion{Stage::stopping, handover.options.force, wall_now()}));
    lifts.push_back(state_record::topic_promotion(topic, std::nullopt));
  }
  if (!topics.empty())
    co_await steps.advance(for_drained_flow(handover, stops), for_drained_flow(handover, lifts));
  co_await await_workers(handover.flow);
}

Task<FlowSnapshot> drain(Switch& steps, const Handover& handover, Instant deadline) {
  FlowContext& flow = handover.flow;
  DrainWatch watch{handover.options.quiet_for, handover.must_be_quiet};
  const std::set<std::string> workers = co_await live_workers(flow);
  std::optional<TemporaryWorker> temporary_worker;
  bool is_fenced = false;
  for (Instant reported = steady_now() - report_interval;;) {
    steps.require_turn();
    FlowSnapshot snapshot = co_await take_snapshot(flow, handover.is_chosen);
    watch.look(snapshot, steady_now());
    const bool trusts_stalls =
        temporary_worker ? steady_now() - temporary_worker->started > time_to_retry_stalls : !workers.empty();
    refuse_handover(flow, link_blockers(flow, snapshot, trusts_stalls));
    if (watch.is_quiet()) {
      co_await refuse_open_transactions(handover, snapshot);
      if (!std::exchange(is_fenced, true)) co_await fence_writers(steps, handover);
    }
    if (watch.is_quiet() && watch.is_drained()) {
      co_await stop_links(steps, handover, snapshot);
      snapshot = co_await take_snapshot(flow, handover.is_chosen);
      watch.look(snapshot, steady_now());
      if (watch.is_quiet() && watch.is_drained() && topics_at(handover, snapshot, Stage::lifted).empty())
        co_return snapshot;
    }
    if (!watch.is_drained()) co_await resume_links(steps, handover, snapshot);

    if (steady_now() > deadline) {
      refuse_handover(
          flow, {fmt::format("time ran out while waiting for {}; stop the writers on {}, or raise --timeout",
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

}  // namespace twinlog::mirror
