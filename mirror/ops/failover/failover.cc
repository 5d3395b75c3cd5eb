#include "mirror/ops/failover/failover.h"

#include <algorithm>

#include "common/records/batch_builder.h"
#include "mirror/ops/failover/applications.h"
#include "mirror/ops/failover/drain.h"
#include "mirror/ops/failover/group_handover.h"
#include "mirror/ops/failover/groups_left.h"
#include "mirror/ops/failover/own_topics.h"
#include "mirror/ops/failover/promotion_report.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/status/streams_applications.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

// An application that stored the offset after the source's last markers must find it in range.
Task<> fill_kept_offsets(FlowContext& flow, FlowSnapshot& snapshot) {
  for (LinkSnapshot& link : snapshot.links) {
    if (!link.progress || !flow.preserves(link.ends.source.topic)) continue;
    const TargetOffset end{link.progress->position.source.value};
    if (end <= link.offsets.target_end) continue;
    const records::Batch filler =
        records::BatchBuilder{{.base_offset = on_wire(end - 1), .leader_epoch = records::keeps_its_offset}}
            .finish();
    co_await client::produce(flow.target, link.ends.target, filler);
    link.offsets.target_end = end;
  }
}

class Failover {
 public:
  Failover(FlowContext& flow, const SwitchOptions& options, const Operator& who)
      : flow_(flow),
        options_(options),
        who_(who),
        contact_(options.force ? Contact::target_only : Contact::both_sites),
        steps_(flow, who, contact_),
        result_(Operation::failover, flow.settings),
        handover_{flow, flow, options} {
    handover_.is_chosen = handover_.must_be_quiet = handover_.is_stopped =
        switched_topics(flow, options.choice, Operation::failover);
    handover_.explains = [&flow](const GroupMove&, const LinkSnapshot&) {
      return !flow.settings.opposite_topics.include().empty();
    };
    result_.is_forced = options.force;
  }

  Task<SwitchResult> run() {
    co_await steps_.prepare(options_.force);
    gateways_.check();
    FlowSnapshot snapshot = co_await take_snapshot(flow_, handover_.is_chosen, contact_);
    if (!options_.force) co_await refuse_after_forced_failback(flow_);
    refuse_reverse_flow(snapshot);
    if (options_.moves_groups_only && !snapshot.links.empty()) co_return result_;
    const bool has_earlier_groups = !snapshot.links.empty() && !options_.refills &&
                                    has_groups_left(flow_.state(), Side::source, options_.choice);
    std::function<Task<>()> steps = [this] { return promote_topics(); };
    if (snapshot.links.empty()) {
      snapshot = co_await choose_groups_left();
      steps = [this] { return move_groups_left(); };
    } else {
      co_await plan(snapshot);
    }
    if (has_earlier_groups) result_.summary += " It also moves the groups that were left out earlier.";
    if (result_.is_applied) {
      if (who_.is_dry_run) co_return result_;
      if (options_.force && options_.choice.topics == Choice{}.topics) co_await confirm_forced_failover();
      co_await steps_.update_sites(result_);
      co_return result_;
    }
    SiteGroups consumers;
    if (needs_stopped_consumers()) consumers = co_await find_consumers_of(snapshot);
    if (!who_.approves(report_of(result_))) {
      if (!consumers.live.empty()) refuse_consumers(flow_.source_admin, consumers);
      co_return result_;
    }
    deadline_ = steady_now() + options_.timeout;
    co_await await_no_consumers(flow_.source_admin, consumers, deadline_);
    co_await steps_.run(options_.choice.topics, result_, steps);
    if (!moves_groups_alone_) co_await open_registry(flow_, promoted_, result_);
    if (has_earlier_groups) {
      const GroupSwitch again = [this](const SwitchOptions& options, const Operator& who) {
        return fail_over(flow_, options, who);
      };
      co_await move_earlier_groups(again, options_, who_, result_);
    }
    co_return result_;
  }

 private:
  // The flow that it reverses would go on fencing the target.
  void refuse_reverse_flow(const FlowSnapshot& snapshot) const {
    const FlowSettings& flow = flow_.settings;
    for (const std::string& topic : snapshot.topics()) {
      if (options_.force && flow_.topics.is_routed(topic))
        throw Error("{0} leads {1} back after a failover; run `twinlog failback --from {2} --to {3} --force`",
                    flow.name(), topic, flow.source_alias, flow.target_alias);
    }
  }

  // The source may hold a forced failback, which this overrides.
  Task<> confirm_forced_failover() {
    Event event = who_.does(Operation::failover, options_.choice.topics, result_.summary);
    event.forced = true;
    flow_.journal().note(state_record::event(event));
    co_await store_commands(flow_);
  }

  [[nodiscard]] bool needs_stopped_consumers() const {
    return !options_.force && (moves_groups_alone_ || !gateways_.is_needed());
  }

  Task<SiteGroups> find_consumers_of(const FlowSnapshot& snapshot) {
    const TopicTest reads = [topics = snapshot.topics()](const std::string& topic) {
      return topics.contains(topic);
    };
    return find_consumers(flow_.source_admin, options_.choice.groups, flow_.settings.groups, reads);
  }

  // Applications write to it on both sites, and each site's records are copied to the other.
  [[nodiscard]] bool is_active_on_both(const std::string& topic, const FlowSnapshot& snapshot) const {
    return flow_.settings.opposite_topics.accepts(topic) &&
           (flow_.is_two_way(topic) ||
            (snapshot.target.contains(topic) && !flow_.state().switches().is_fenced(Side::target, topic)));
  }

  Task<> plan(const FlowSnapshot& snapshot) {
    if (!options_.force) co_await check_links(flow_, snapshot);
    const GroupPlan groups = co_await plan_groups(handover_, snapshot);
    for (const std::string& topic : snapshot.topics()) {
      if (options_.fences && !is_active_on_both(topic, snapshot)) handover_.fenced.insert(topic);
    }
    if (!options_.force) result_.fences = co_await preview_fences(flow_, Side::source, handover_.fenced);
    describe_promotion(flow_, snapshot, groups, result_);
    if (!options_.force) refuse_streams_applications(snapshot, groups);
    co_await preview_acls(flow_, contact_, handover_.is_chosen, result_);
    co_await gateways_.preview(snapshot, result_);
    const FlowSettings& flow = flow_.settings;
    const std::string fencing =
        handover_.fenced.empty()
            ? ""
            : fmt::format("fences {} on {}{}, ", report::count_of(std::ssize(handover_.fenced), "topic"),
                          flow.source_alias, options_.force ? " once it is back" : "");
    result_.summary = fmt::format("This {}{}stops {} of {}, and moves the groups to {}.",
                                  options_.force          ? ""
                                  : gateways_.is_needed() ? "holds the gateways' clients, "
                                                          : "waits for the writers, ",
                                  fencing, report::count_of(std::ssize(snapshot.links), "link"), flow.name(),
                                  flow.target_alias);
  }

  void refuse_streams_applications(const FlowSnapshot& snapshot, const GroupPlan& groups) const {
    std::vector<Risk> risks = find_streams_risks(flow_, snapshot.source, groups.names());
    std::set<std::string> staying;
    for (const auto& [topic, layout] : snapshot.source) {
      if (flow_.topics.judge(topic) == TopicVerdict::copied && !handover_.is_chosen(topic))
        staying.insert(topic);
    }
    for (const auto& [group, topics] : streams_applications(staying, groups.names())) {
      risks.push_back({"streams topics", group,
                       fmt::format("this Kafka Streams application writes to {}, which would stay a copy",
                                   report::some_of(topics)),
                       fmt::format("add {}-.* to --topics", group)});
    }
    if (risks.empty() || options_.refills) return;
    throw Error("the group {} cannot be moved: {}; {}, or leave it out with --groups", risks.front().name,
                risks.front().detail, risks.front().cure);
  }

  Task<GroupPlan> move_groups(const FlowSnapshot& snapshot) {
    snapshot.require_responses();
    if (needs_stopped_consumers()) {
      const SiteGroups consumers = co_await find_consumers_of(snapshot);
      if (!consumers.live.empty()) refuse_consumers(flow_.source_admin, consumers);
    }
    GroupPlan groups = co_await plan_moves(snapshot);
    steps_.require_not_taken_over();
    co_await commit_moves(flow_, groups);
    co_return groups;
  }

  Task<> promote_topics() {
    Task<FlowSnapshot> stopping = options_.force ? stop_links_by_force(steps_, handover_)
                                                 : drain(steps_, handover_, gateways_, deadline_);
    FlowSnapshot snapshot = co_await std::move(stopping);
    SwitchResult synced{result_.operation, flow_.settings};
    if (!options_.force) co_await sync_before_switch(flow_, handover_.is_chosen, synced);
    const GroupPlan groups = co_await move_groups(snapshot);
    co_await fill_kept_offsets(flow_, snapshot);
    // A sum that is too low only makes an undo refuse.
    const std::map<std::string, std::int64_t> own =
        co_await own_topics(flow_, options_.choice, snapshot, true);

    result_.era = steps_.next_era();
    StepRecords records = gateways_.records(snapshot, result_.era, synced);
    add_messages(records.flow, note_own_topics(own));
    add_messages(records.flow, note_groups_left(handover_, groups));
    add_messages(records.flow, note_passed_rescues(flow_.state(), groups));
    add_messages(records.flow, switch_fences(snapshot));
    const Promotion promotion{Promotion::Stage::done, options_.force, wall_now(), result_.era, false, false,
                              options_.refills};
    add_messages(records.flow, promote(flow_.state(), snapshot, options_.choice.topics, promotion));
    describe_promotion(flow_, snapshot, groups, result_);
    result_.warn(synced.warnings);
    promoted_ = snapshot;
    const FlowSettings& flow = flow_.settings;
    const std::string left = describe_groups_left(groups);
    const bool is_whole = options_.choice.topics == Choice{}.topics;
    const std::string scope =
        is_whole ? "" : " for " + report::count_of(std::ssize(snapshot.topics()), "topic");
    result_.summary =
        fmt::format("{} is failed over{}. {}{}", flow.name(), scope, gateways_.next_step(), left);
    const std::string detail =
        fmt::format("Promoted {} on {}.{}", report::count_of(std::ssize(snapshot.topics()), "topic"),
                    flow.target_alias, left);
    co_await steps_.commit(std::move(records), detail, result_.era);
  }

  [[nodiscard]] Messages note_own_topics(const std::map<std::string, std::int64_t>& own) const {
    Messages messages;
    for (const auto& [topic, ends] : own) {
      // One that an earlier failover covers has gained records since, or is new.
      if (flow_.topics.promotion(topic).stage != Promotion::Stage::done &&
          !flow_.state().commands().own_topics.contains(topic))
        messages.push_back(state_record::own_topic(topic, ends));
    }
    return messages;
  }

  // Lifts those that a failback has left on the target. A forced failover's own are for the workers to apply.
  [[nodiscard]] Messages switch_fences(const FlowSnapshot& snapshot) const {
    std::set<std::string> copies;
    for (const LinkSnapshot& link : snapshot.links) copies.insert(link.ends.target.topic);
    Messages messages;
    for (const auto& [name, fence] : flow_.state().switches().fences) {
      if (name.side == Side::target && fence.holds &&
          (copies.contains(name.topic) || options_.choice.topics.accepts(name.topic)))
        messages.push_back(state_record::fence(name, {}));
    }
    for (const std::string& topic : handover_.fenced) {
      if (options_.force) messages.push_back(state_record::fence({Side::source, topic}, {true}));
    }
    return messages;
  }

  // Of promoted topics, only groups that were left out are moved. Format 1 did not note which those are.
  Task<GroupPlan> plan_moves(const FlowSnapshot& snapshot) {
    GroupPlan groups = co_await plan_groups(handover_, snapshot);
    if (!moves_groups_alone_) co_return groups;
    std::erase_if(groups.moves, [this](const GroupMove& move) { return !is_left(move); });
    groups.left_out.clear();
    co_return groups;
  }

  [[nodiscard]] bool is_left(const GroupMove& move) const {
    const GroupTopic name = handover_.group_topic(move);
    const Side* side = find_in(flow_.state().switches().groups_left, name);
    return side != nullptr ? *side == Side::source
                           : !flow_.topics.promotion(name.topic).era.known() && move.commits &&
                                 flow_.state().our_commit({move.group, move.target}).offset != move.wanted;
  }

  [[noreturn]] void refuse_choice() const {
    const TopicTest is_chosen = switched_topics(flow_, options_.choice, Operation::failover);
    for (const TopicPartition& source : flow_.state().links()) {
      if (!options_.force && is_chosen(source.topic) && flow_.topics.covers(source.topic))
        throw Error(
            "{} was deleted on {}, so there is nothing to fail over; run `twinlog restore`, or add "
            "--force to go on with its copy",
            source.topic, flow_.settings.source_alias);
    }
    throw Error("{} has copied no topic that matches, so there is nothing to fail over",
                flow_.settings.name());
  }

  Task<FlowSnapshot> choose_groups_left() {
    const FlowSettings& flow = flow_.settings;
    moves_groups_alone_ = true;
    handover_.is_chosen = switched_topics(flow_, options_.choice, Operation::reverse);
    handover_.explains = [this, two_way = handover_.explains](const GroupMove& move,
                                                              const LinkSnapshot& link) {
      return !is_left(move) || two_way(move, link);
    };
    FlowSnapshot snapshot = co_await take_snapshot(flow_, handover_.is_chosen, contact_);
    if (snapshot.links.empty()) refuse_choice();
    const GroupPlan groups = co_await plan_moves(snapshot);
    if (!options_.force) refuse_streams_applications(snapshot, groups);
    result_.groups = groups.moves;
    result_.is_applied = groups.moves.empty();
    result_.summary =
        groups.moves.empty()
            ? flow.name() + " is failed over already." + describe_groups_left(flow_.state(), Side::source)
            : fmt::format("{} is failed over already. This moves the groups that were left out to {}.",
                          flow.name(), flow.target_alias);
    co_return snapshot;
  }

  Task<> move_groups_left() {
    const FlowSnapshot snapshot = co_await take_snapshot(flow_, handover_.is_chosen, contact_);
    const GroupPlan groups = co_await move_groups(snapshot);
    result_.groups = groups.moves;
    result_.warnings = groups.warnings;
    const std::string left = describe_groups_left(groups);
    result_.summary = left.empty() ? fmt::format("The groups are moved to {}.", flow_.settings.target_alias)
                                   : left.substr(1);
    StepRecords records{note_groups_left(handover_, groups)};
    add_messages(records.flow, note_passed_rescues(flow_.state(), groups));
    co_await steps_.commit(std::move(records), result_.summary);
  }

  FlowContext& flow_;
  const SwitchOptions& options_;
  const Operator& who_;
  Contact contact_;
  Switch steps_;
  SwitchResult result_;
  Handover handover_;
  GatewaySwitch gateways_{steps_, handover_};
  FlowSnapshot promoted_;
  Instant deadline_;
  bool moves_groups_alone_ = false;
};

}  // namespace

Task<SwitchResult> fail_over(FlowContext& flow, const SwitchOptions& options, const Operator& who) {
  Failover failover{flow, options, who};
  co_return co_await failover.run();
}

}  // namespace twinlog::mirror
