#include "mirror/ops/failover/force_failback.h"

#include "mirror/ops/failover/applications.h"
#include "mirror/ops/failover/drain.h"
#include "mirror/ops/failover/promotion_report.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

// The target's state names these as rescued, and may never come back.
std::vector<std::string> describe_passed_records(const FlowContext& flow, const FlowSnapshot& snapshot) {
  const FlowSettings& back = flow.settings;
  std::vector<std::string> ranges;
  for (const LinkSnapshot& link : snapshot.links) {
    const std::vector<OffsetRange> own =
        link.progress ? stayed_behind(*link.progress) : std::vector<OffsetRange>{};
    if (!own.empty() && flow.topics.is_overridden(link.ends.source.topic))
      ranges.push_back(fmt::format("offsets {}-{} of {}", own.front().first.value, own.back().end.value - 1,
                                   to_string(link.ends.target)));
  }
  if (ranges.empty()) return {};
  return {
      fmt::format("unless they were replayed, groups may have passed over records that {} took and {} never "
                  "had, among {}",
                  back.target_alias, back.source_alias, report::some_of(ranges))};
}

class ForcedFailback {
 public:
  ForcedFailback(FlowPair flows, const SwitchOptions& options, const Operator& who)
      : out_(flows.out),
        back_(flows.back),
        who_(who),
        steps_(back_, who, Contact::target_only),
        result_(Operation::failback, back_.settings),
        handover_{back_, back_, options} {
    handover_.is_chosen = handover_.is_stopped = switched_topics(back_, options.choice, Operation::failover);
    handover_.explains = [](const GroupMove&, const LinkSnapshot&) { return true; };
    result_.is_forced = true;
  }

  Task<SwitchResult> run() {
    const FlowSettings& flow = out_.settings;
    if (flow.has_gateway) {
      throw Error(
          "{0} has a gateway, which cannot leave {1} while that is gone; point the applications at {2} "
          "itself, "
          "take {0}.gateway.listeners out of the file, and run this again",
          flow.name(), flow.target_alias, flow.source_alias);
    }
    co_await steps_.prepare(true);
    snapshot_ = co_await take_snapshot(back_, handover_.is_chosen, Contact::target_only);
    const GroupPlan groups = co_await plan_groups(handover_, snapshot_);
    describe(groups);
    result_.summary = fmt::format("This stops {} of {}, moves the groups to {}, and lifts its fences.",
                                  report::count_of(std::ssize(snapshot_.links), "link"),
                                  back_.settings.name(), flow.source_alias);
    if (!who_.approves(report_of(result_))) co_return result_;
    const std::function<Task<>()> steps = [this] { return promote_reverse_flow(); };
    co_await steps_.run(everything_.topics, result_, steps);
    // No lift is stored, since that would outlive a rebuilt target and undo the next failover's fence.
    std::set<std::string> topics;
    for (const auto& [topic, layout] : snapshot_.target) {
      if (out_.topics.wants(topic)) topics.insert(topic);
    }
    co_await lift_fences(back_.target_admin, std::move(topics));
    co_await open_registry(back_, snapshot_, result_);
    co_return result_;
  }

 private:
  void describe(const GroupPlan& groups) {
    describe_promotion(back_, snapshot_, groups, result_);
    result_.warn(describe_passed_records(back_, snapshot_));
    if (snapshot_.links.empty() && forced_failback_time(back_.state()) == no_timestamp)
      result_.warnings.push_back(fmt::format(
          "no topic is reversed, so {} has nothing that {} took since the failover, and the groups "
          "stay where it left them",
          out_.settings.source_alias, out_.settings.target_alias));
  }

  Task<> promote_reverse_flow() {
    snapshot_ = co_await stop_links_by_force(steps_, handover_);
    snapshot_.require_responses();
    GroupPlan groups = co_await plan_groups(handover_, snapshot_);
    steps_.require_not_taken_over();
    co_await commit_moves(back_, groups);
    const Promotion promotion{.stage = Promotion::Stage::done,
                              .forced = true,
                              .time = wall_now(),
                              .era = steps_.next_era(),
                              .is_failback = true};
    StepRecords records{promote(back_.state(), snapshot_, everything_.topics, promotion)};
    describe(groups);
    const FlowSettings& flow = out_.settings;
    const std::string left = describe_groups_left(groups);
    result_.summary = fmt::format(
        "{0} is live again. Start the consumers and producers on {0}.{2} Once {1} is back or rebuilt, run "
        "`twinlog failback` without --force.",
        flow.source_alias, flow.target_alias, left);
    const std::string detail =
        fmt::format("Made {} live without {}.{}", flow.source_alias, flow.target_alias, left);
    co_await steps_.commit(std::move(records), detail, promotion.era);
  }

  FlowContext& out_;
  FlowContext& back_;
  const Operator& who_;
  const Choice everything_;
  Switch steps_;
  SwitchResult result_;
  Handover handover_;
  FlowSnapshot snapshot_;
};

}  // namespace

Task<SwitchResult> force_failback(FlowPair flows, const SwitchOptions& options, const Operator& who) {
  if (!options.choice.is_everything())
    throw Error("a forced failback gives {} up as a whole, so it takes neither --topics nor --groups",
                flows.out.settings.target_alias);
  ForcedFailback failback{flows, options, who};
  co_return co_await failback.run();
}

Task<> await_forced_failback(FlowContext& back, const Operator& who) {
  co_await back.store.refresh();
  const Step& step = back.state().switches().step();
  if (!step.is_open() || step.event.operation != Operation::failback || !step.event.forced) co_return;
  Switch steps{back, who, Contact::target_only};
  co_await steps.prepare();
}

Messages forget_forced_failback(FlowPair flows, bool goes_on) {
  const TopicPolicy& policy = flows.back.topics;
  const State& state = flows.back.state();
  Messages messages{state_record::promotion(Choice{}.topics.include(), {})};
  for (const auto& [topic, promotion] : state.commands().overrides.promoted_topics) {
    if (!promotion.is_failback) continue;
    const std::string original = policy.target_topic(topic);
    std::optional<Promotion> stays;
    if (!goes_on && policy.is_overridden(topic) && flows.out.topics.target_topic(original) == topic)
      stays = Promotion{Promotion::Stage::done, false, promotion.time};
    messages.push_back(state_record::topic_promotion(topic, stays));
    add_messages(messages, state_record::forget_topic(state.switches(), topic, original));
  }
  return messages;
}

}  // namespace twinlog::mirror
