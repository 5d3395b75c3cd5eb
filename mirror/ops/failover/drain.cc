#include "mirror/ops/failover/drain.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/ops/failover/drain_watch.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/sync/status_registry.h"
#include "mirror/worker/flow_runner.h"

namespace twinlog::mirror {
namespace {

using Stage = Promotion::Stage;

constexpr Duration look_interval{250};
constexpr Duration report_interval{5000};
// A worker stores its progress every second, and tries a stalled link every four.
constexpr Duration sign_of_no_worker{3000};
constexpr Duration time_to_retry_stalls{5000};
// While gateways hold their clients.
constexpr Duration held_look_interval{25};
constexpr Duration held_quiet_time{100};
constexpr Duration longest_hold{15'000};
// Links that copy what the source held within this time have caught up.
constexpr Duration catch_up_time{2500};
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

Task<client::ListedOffsets> list_stable_offsets(const Handover& handover, const FlowSnapshot& snapshot) {
  std::vector<TopicPartition> sources;
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.on_source && link.failure.empty() && handover.must_be_quiet(link.ends.source.topic))
      sources.push_back(link.ends.source);
  }
  return client::list_offsets(handover.flow.source_admin, sources, protocol::latest_timestamp,
                              protocol::IsolationLevel::read_committed);
}

Task<std::vector<std::string>> find_open_transactions(const Handover& handover,
                                                      const FlowSnapshot& snapshot) {
  const FlowContext& flow = handover.flow;
  const client::ListedOffsets ends = co_await list_stable_offsets(handover, snapshot);
  std::vector<std::string> open;
  for (const auto& [source, end] : ends) {
    if (end.get() < on_wire(snapshot.find(source)->offsets.source_end))
      open.push_back(fmt::format("{} from offset {}", to_string(source), end.offset.value));
  }
  if (open.empty()) co_return open;
  co_return std::vector{
      fmt::format("there is an open transaction on {}, in {}; commit or abort it, or let it time out",
                  flow.settings.source_alias, report::some_of(open))};
}

// Such a transaction may have its records in topics that stay, and would move the group after the switch has.
Task<std::vector<std::string>> find_pending_offsets(const Handover& handover, const FlowSnapshot& snapshot) {
  constexpr std::size_t groups_at_once = 64;
  client::Cluster& site = handover.flow.source_admin;
  const client::GroupList list = co_await client::list_consumer_groups(site);
  throw_if_failed(list.failure);
  std::vector<std::string> groups;
  std::ranges::copy_if(list.groups, std::back_inserter(groups), [&](const std::string& group) {
    return handover.options.choice.groups.accepts(group) && handover.out.settings.groups.accepts(group);
  });
  const std::set<std::string> switched = snapshot.topics();
  std::set<std::string> pending;
  const auto look = [&](std::size_t index) -> Task<> {
    const std::set<std::string> topics = co_await client::find_unstable_offsets(site, groups[index]);
    if (std::ranges::any_of(topics, [&](const std::string& topic) { return switched.contains(topic); }))
      pending.insert(groups[index]);
  };
  co_await io::for_each_index(groups.size(), groups_at_once, look);
  if (pending.empty()) co_return std::vector<std::string>{};
  co_return std::vector{fmt::format(
      "there is an open transaction on {}, with offsets of {}; commit or abort it, or let it time out",
      site.alias(), report::some_of({pending.begin(), pending.end()}))};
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

// A worker inside the command, for a flow that has none.
struct TemporaryWorker {
  explicit TemporaryWorker(const FlowSettings& flow) : runner(flow, temporary_worker_memory, statuses) {}

  Instant started = steady_now();
  StatusRegistry statuses;
  FlowRunner runner;
};

// Returns when the workers have stopped the links of the chosen topics, or can send no more.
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

class Drain {
 public:
  Drain(Switch& steps, const Handover& handover, Instant deadline)
      : steps_(steps), handover_(handover), flow_(handover.flow), deadline_(deadline) {}

  Task<FlowSnapshot> run(GatewaySwitch& gateways) {
    const std::set<std::string> workers = co_await live_workers(flow_);
    has_workers_ = !workers.empty();
    if (!gateways.is_needed()) co_return co_await stop_writers_and_links(handover_.options.quiet_for);
    co_await gateways.announce(deadline_);
    co_await catch_up();
    co_await gateways.hold_clients();
    is_holding_ = true;
    deadline_ = steady_now() + longest_hold;
    FlowSnapshot drained = co_await stop_writers_and_links(held_quiet_time);
    co_await gateways.await_stable_offsets();
    co_return drained;
  }

 private:
  Task<FlowSnapshot> look(DrainWatch& watch) {
    steps_.require_not_taken_over();
    FlowSnapshot snapshot = co_await take_snapshot(flow_, handover_.is_chosen);
    watch.look(snapshot, steady_now());
    const bool trusts_stalls =
        temporary_worker_ ? steady_now() - temporary_worker_->started > time_to_retry_stalls : has_workers_;
    refuse_handover(flow_, link_blockers(flow_, snapshot, trusts_stalls));
    co_return snapshot;
  }

  Task<> wait(const DrainWatch& watch) {
    const FlowSettings& flow = flow_.settings;
    if (steady_now() > deadline_) {
      const bool is_bypassed = is_holding_ && !watch.is_quiet();
      refuse_handover(
          flow_, {fmt::format("time ran out while waiting for {}; stop the writers on {}{}", watch.awaited(),
                              flow.source_alias,
                              is_bypassed ? " that do not use a gateway" : ", or raise --timeout")});
    }
    if (!temporary_worker_ && !watch.is_drained() &&
        (!has_workers_ || watch.standstill(steady_now()) > sign_of_no_worker)) {
      log::info("{}: no worker is copying, so this command does", flow.name());
      temporary_worker_.emplace(flow);
    }
    if (steady_now() - reported_ >= report_interval) {
      reported_ = steady_now();
      log::info("{}: waiting for {}", flow.name(), watch.awaited());
    }
    co_await io::sleep_for(is_holding_ ? held_look_interval : look_interval);
  }

  // So that clients are not held for a backlog.
  Task<> catch_up() {
    for (Instant began; steady_now() - began > catch_up_time;) {
      began = steady_now();
      DrainWatch watch{Duration{0}, [](const std::string&) { return false; }};
      FlowSnapshot first = co_await take_snapshot(flow_, handover_.is_chosen);
      // An open transaction may end only when its client is held.
      const client::ListedOffsets stable = co_await list_stable_offsets(handover_, first);
      for (LinkSnapshot& link : first.links) {
        if (const client::ListedOffset* end = find_in(stable, link.ends.source);
            end != nullptr && !end->failure)
          link.offsets.source_end = SourceOffset{end->offset.value};
      }
      watch.look(first, steady_now());
      while (!watch.is_drained()) {
        co_await wait(watch);
        co_await look(watch);
      }
    }
    if (!has_workers_ && !temporary_worker_) temporary_worker_.emplace(flow_.settings);
  }

  Task<FlowSnapshot> stop_writers_and_links(Duration quiet_for) {
    DrainWatch watch{quiet_for, handover_.must_be_quiet};
    for (bool is_fenced = false;;) {
      FlowSnapshot snapshot = co_await look(watch);
      bool is_quiet = watch.is_quiet();
      if (is_quiet) {
        const std::vector<std::string> open = co_await find_open_transactions(handover_, snapshot);
        // The markers of a gateway's clients may still be on their way.
        if (!is_holding_ || steady_now() > deadline_) refuse_handover(flow_, open);
        is_quiet = open.empty();
      }
      const bool is_first_try = is_quiet && !std::exchange(is_fenced, true);
      if (is_first_try && !is_holding_) {
        const std::vector<std::string> pending = co_await find_pending_offsets(handover_, snapshot);
        refuse_handover(flow_, pending);
      }
      if (is_first_try) co_await fence_writers(steps_, handover_);
      // A link that stops stores its progress at once, which saves held clients a second.
      if (is_quiet && (watch.is_drained() || (is_holding_ && is_first_try))) {
        co_await stop_links(steps_, handover_, snapshot);
        snapshot = co_await take_snapshot(flow_, handover_.is_chosen);
        watch.look(snapshot, steady_now());
        if (watch.is_quiet() && watch.is_drained() && topics_at(handover_, snapshot, Stage::lifted).empty())
          co_return snapshot;
      }
      if (!watch.is_drained()) co_await resume_links(steps_, handover_, snapshot);
      co_await wait(watch);
    }
  }

  Switch& steps_;
  const Handover& handover_;
  FlowContext& flow_;
  Instant deadline_;
  Instant reported_ = steady_now() - report_interval;
  bool has_workers_ = false;
  bool is_holding_ = false;
  std::optional<TemporaryWorker> temporary_worker_;
};

}  // namespace

Task<> check_links(FlowContext& flow, const FlowSnapshot& snapshot) {
  const std::set<std::string> workers = co_await live_workers(flow);
  refuse_handover(flow, link_blockers(flow, snapshot, !workers.empty()));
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

Task<FlowSnapshot> stop_links_by_force(Switch& steps, const Handover& handover) {
  FlowSnapshot snapshot = co_await take_snapshot(handover.flow, handover.is_chosen, Contact::target_only);
  // Workers may start the links of a new topic meanwhile.
  while (true) {
    co_await stop_links(steps, handover, snapshot);
    snapshot = co_await take_snapshot(handover.flow, handover.is_chosen, Contact::target_only);
    if (topics_at(handover, snapshot, Stage::lifted).empty()) co_return snapshot;
  }
}

Task<FlowSnapshot> drain(Switch& steps, const Handover& handover, GatewaySwitch& gateways, Instant deadline) {
  Drain drain{steps, handover, deadline};
  co_return co_await drain.run(gateways);
}

}  // namespace twinlog::mirror
