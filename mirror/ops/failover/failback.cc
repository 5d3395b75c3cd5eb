#include "mirror/ops/failover/failback.h"

#include <algorithm>

#include "common/io/loop.h"
#include "mirror/ops/failover/append_to_copies.h"
#include "mirror/ops/failover/applications.h"
#include "mirror/ops/failover/cleaned_tombstones.h"
#include "mirror/ops/failover/drain.h"
#include "mirror/ops/failover/failback_records.h"
#include "mirror/ops/failover/force_failback.h"
#include "mirror/ops/failover/groups_left.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/resume_flow.h"
#include "mirror/ops/failover/reverse.h"
#include "mirror/ops/failover/two_way_tables.h"
#include "mirror/sync/preserved_offsets.h"

namespace twinlog::mirror {
namespace {

// Topics have their names on the flow's target, unless said otherwise.
class Failback {
 public:
  Failback(FlowPair flows, const SwitchOptions& options, const Operator& who)
      : flows_(flows),
        out_(flows.out),
        back_(flows.back),
        options_(options),
        who_(who),
        steps_(out_, who, Contact::both_sites, &back_),
        result_(Operation::failback, back_.settings),
        is_failed_over_(switched_topics(out_, options.choice, Operation::failback)),
        handover_{back_, out_, options} {
    // Format 1 sealed a topic before it appended rescued records, which must not be copied back.
    handover_.is_chosen = [this](const std::string& topic) {
      return is_chosen(topic) && back_.topics.promotion(topic).stage != Promotion::Stage::sealed;
    };
    handover_.must_be_quiet = [this](const std::string& topic) {
      return back_.topics.is_overridden(topic) || is_copied_both_ways(flows_, topic);
    };
    handover_.is_stopped = [this](const std::string& topic) { return is_reversed(topic); };
    handover_.original_of = [this](const std::string& topic) { return original_of(topic); };
    handover_.explains = [this](const GroupMove& move, const LinkSnapshot& link) {
      return has_read_before(move, link);
    };
  }

  Task<SwitchResult> run() {
    co_await steps_.prepare();
    gateways_.check();
    const Duration wait = who_.is_dry_run ? Duration{0} : options_.timeout;
    const Instant began = steady_now();
    const ReversePlan plan = co_await plan_reverse(flows_, options_, wait);
    const auto time_left = options_.timeout - (steady_now() - began);  // The prompt takes none of it.
    if (options_.moves_groups_only && !plan.topics.empty()) co_return result_;
    const bool has_earlier_groups = !plan.topics.empty() && !options_.refills &&
                                    has_groups_left(out_.state(), Side::target, options_.choice);
    std::function<Task<>()> steps = [this] { return return_topics(); };
    if (plan.topics.empty()) {
      co_await preview_groups_left();
      steps = [this] { return move_groups_left(); };
    } else {
      co_await preview(plan);
    }
    if (has_earlier_groups) result_.summary += " It also moves the groups that were left out earlier.";
    if (result_.is_applied) {
      if (!who_.is_dry_run) co_await steps_.update_sites(result_);
      co_return result_;
    }
    SiteGroups consumers;
    if (plan.topics.empty() || !gateways_.is_needed()) consumers = co_await find_consumers_on_target();
    if (!who_.approves(report_of(result_))) {
      if (!consumers.live.empty()) refuse_consumers(out_.target_groups, consumers);
      co_return result_;
    }
    deadline_ = steady_now() + time_left;
    co_await await_no_consumers(out_.target_groups, consumers, deadline_);
    if (!gateways_.is_needed() && back_.settings.is_reverse_only) co_await await_dead_members(plan);
    co_await steps_.run(options_.choice.topics, result_, steps);
    if (has_earlier_groups) {
      const GroupSwitch again = [this](const SwitchOptions& options, const Operator& who) {
        return fail_back(flows_, options, who);
      };
      co_await move_earlier_groups(again, options_, who_, result_);
    }
    co_return result_;
  }

 private:
  // The topic on the flow's source that this one is the copy of, or stands in for.
  [[nodiscard]] std::string original_of(const std::string& topic) const {
    const Route* route = back_.state().commands().overrides.route(topic);
    return route != nullptr && route->kind == Route::Kind::to ? route->target : topic;
  }

  [[nodiscard]] bool is_chosen(const std::string& topic) const {
    const std::string original = original_of(topic);
    const Route* route = back_.state().commands().overrides.route(topic);
    return is_failed_over_(original) && out_.topics.covers(original) &&
           (route == nullptr || route->kind == Route::Kind::to);
  }

  // Other topics stay the target's own, with a copy on the source.
  [[nodiscard]] bool is_reversed(const std::string& topic) const {
    return out_.topics.target_topic(back_.topics.target_topic(topic)) == topic &&
           !is_copied_both_ways(flows_, topic);
  }

  // A forced failover cannot know how far a group has read the source's copy of a local topic.
  [[nodiscard]] bool has_read_before_forced_failover(const GroupMove& move, const LinkSnapshot& link) const {
    const auto* eras = find_in(out_.state().switches().eras, move.source.topic);
    if (eras == nullptr || !out_.topics.promotion(move.source.topic).forced) return false;
    const auto index = static_cast<std::size_t>(move.source.partition);
    return std::ranges::any_of(*eras, [&](const auto& entry) {
      const std::vector<TargetOffset>& ends = entry.second.local_ends;
      if (index >= ends.size()) return false;
      const TargetOffset end = link.progress->translate(SourceOffset{ends[index].value}).offset;
      return move.current <= end || is_same_place(link, end, move.current);
    });
  }

  // Whether the group's offset on the source is from before the failover, or from a two-way flow.
  [[nodiscard]] bool has_read_before(const GroupMove& move, const LinkSnapshot& link) const {
    const LinkProgress* before = out_.state().progress(move.target);
    if (!back_.settings.is_reverse_only) return true;
    if (before == nullptr) return has_read_before_forced_failover(move, link);
    if (link.progress->position.failover_ranges.empty()) return false;
    const TargetOffset moved_to = out_.state().our_commit({move.group, move.source}).offset;
    const bool is_before_the_reversal =
        move.current <= link.progress->position.failover_ranges.back().target_end;
    // Among MirrorMaker 2's copies both translations are too early, and it may have placed the group itself.
    const TargetOffset translated = before->translate(SourceOffset{move.current.value}).offset;
    return is_before_the_reversal &&
           (out_.topics.promotion(move.target.topic).forced || on_wire(move.from) == on_wire(moved_to) ||
            translated == moved_to || on_wire(translated) <= on_wire(move.from));
  }

  Task<SiteGroups> find_consumers_on_target() {
    const TopicTest reads = [this](const std::string& topic) { return read_.contains(topic); };
    return find_consumers(out_.target_groups, options_.choice.groups, out_.settings.groups, reads);
  }

  // A source that comes back still has the members that went with it, which would keep their groups from
  // being moved. Those that stay are left alone.
  Task<> await_dead_members(const ReversePlan& plan) {
    const TopicTest was_lost = [&](const std::string& topic) {
      return plan.topics.contains(topic) && out_.topics.promotion(topic).forced;
    };
    if (options_.refills || std::ranges::none_of(plan.topics, was_lost)) co_return;
    SiteGroups members =
        co_await find_consumers(out_.source_admin, options_.choice.groups, out_.settings.groups, was_lost);
    for (const auto& [name, side] : out_.state().switches().groups_left) {
      if (side == Side::source) members.live.erase(name.group);
    }
    const Instant began = steady_now();
    co_await io::error_of(
        await_no_consumers(out_.source_admin, members, std::min(deadline_, began + member_timeout)));
    deadline_ += steady_now() - began;
  }

  Task<> choose_fences(const ReversePlan& plan) {
    const client::TopicLayouts target = co_await out_.target_admin.describe_all();
    for (const std::string& topic : plan.topics) {
      read_.insert({topic, out_.topics.target_topic(topic)});
      left_.merge(topics_to_leave(flows_, topic, target));
    }
    if (options_.fences) handover_.fenced = left_;
  }

  Task<> preview(const ReversePlan& plan) {
    co_await choose_fences(plan);
    describe_plan(plan, flows_, options_.rescue, result_);
    result_.fences = co_await preview_fences(out_, Side::target, handover_.fenced);
    result_.summary = fmt::format(
        "This {4} on {0}, {1}copies back what {0} has gained, moves the groups to {2}, and "
        "resumes {3}.",
        out_.settings.target_alias, handover_.fenced.empty() ? "" : "fences them, ",
        out_.settings.source_alias, out_.settings.name(),
        gateways_.is_needed() ? "holds the gateways' clients" : "waits for the writers");
    const FlowSnapshot no_links;
    co_await gateways_.preview(no_links, result_);
  }

  Task<> refuse_consumers_on_target() {
    const SiteGroups consumers = co_await find_consumers_on_target();
    if (!consumers.live.empty()) refuse_consumers(out_.target_groups, consumers);
  }

  // A drain passes over a topic that the reverse flow does not have.
  void require_routes(const ReversePlan& plan) const {
    for (const auto& [topic, planned] : plan.routes) {
      const Route* route = back_.state().commands().overrides.route(topic);
      if (route != nullptr && route->kind == planned.kind && route->failover == planned.failover) continue;
      throw Error(ErrorKind::retriable, "{} does not show that {} is reversed; run this again",
                  out_.settings.source_alias, topic);
    }
  }

  Task<> return_topics() {
    PreparedReversal reversal = co_await prepare_reversal(steps_, flows_, options_);
    co_await steps_.advance(std::move(reversal.records));
    require_routes(reversal.plan);
    co_await choose_fences(reversal.plan);
    const FlowSnapshot drained = co_await drain(steps_, handover_, gateways_, deadline_);
    SwitchResult synced{result_.operation, back_.settings};
    co_await sync_before_switch(back_, handover_.is_chosen, synced);
    if (!gateways_.is_needed()) co_await refuse_consumers_on_target();
    GroupPlan groups = co_await plan_groups(handover_, drained);
    std::vector<RescueRanges> to_rescue = co_await rescue(reversal.plan, groups);
    steps_.require_not_taken_over();
    co_await commit_moves(back_, groups);
    note_placements(groups, to_rescue);
    result_.rescues = named_rescues(to_rescue);
    for (auto& [name, rescue] : result_.rescues) {
      if (options_.rescue == RescueMode::append && name.side == Side::source &&
          name.since == out_.topics.promotion(rescue.topic).time)
        rescue.saved_to = out_.topics.target_topic(rescue.topic);
    }
    result_.groups = groups.moves;
    result_.warnings = reversal.plan.warnings;
    result_.warn(groups.warnings);
    result_.warn(merge_warnings_);
    result_.warn(synced.warnings);
    co_await resume(reversal.plan.topics, groups, to_rescue);
    co_await sync_schemas_after_switch(out_, result_);
  }

  Task<FlowSnapshot> look_at_returned() {
    const TopicTest sealed_or_not = [this](const std::string& topic) { return is_chosen(topic); };
    FlowSnapshot returned = co_await take_snapshot(back_, sealed_or_not);
    returned.require_responses();
    for (const LinkSnapshot& link : returned.links) {
      if (link.progress && link.offsets.kept_end() < link.progress->position.target &&
          handover_.is_chosen(link.ends.source.topic))
        throw Error("{} has lost records of {} that were just copied back; run this again",
                    out_.settings.source_alias, to_string(link.ends.target));
    }
    co_return returned;
  }

  Task<std::vector<RescueRanges>> rescue(const ReversePlan& plan, const GroupPlan& groups) {
    const FlowSnapshot returned = co_await look_at_returned();
    const std::set<std::string> compacted = co_await compacted_among(out_.source_admin, plan.topics);
    std::vector<const LinkSnapshot*> reversed_links;
    std::map<RescueName, RescueRanges> by_name;
    for (const RescueRanges& each : plan.to_rescue) by_name[each.name] = each;
    for (const LinkSnapshot& link : returned.links) {
      if (!link.progress || !is_reversed(link.ends.source.topic)) continue;
      reversed_links.push_back(&link);
      RescueRanges found =
          rescue_ranges_on_source(out_, link.ends.target, *link.progress, on_wire(link.offsets.target_start));
      found.rescue.is_compacted = compacted.contains(link.ends.target.topic);
      if (auto lost = split_off_lost_by_target(out_.state(), *link.progress, found))
        by_name[lost->name] = *lost;
      by_name[found.name] = found;
    }
    std::vector<RescueRanges> to_rescue;
    for (auto& [name, each] : by_name) to_rescue.push_back(std::move(each));
    co_await count_records_to_rescue(out_, to_rescue);
    note_readings(groups, to_rescue);
    // A replay reads one topic, so what an earlier try has begun to save there is saved whole.
    const bool has_begun_saving = std::ranges::any_of(to_rescue, [](const RescueRanges& each) {
      return each.name.side == Side::source && !each.was_on_target &&
             each.rescue.saved_to == rescued_topic(each.name.partition.topic);
    });
    const RescueMode saving = has_begun_saving ? RescueMode::topic : options_.rescue;
    co_await save_to_rescued_topics(steps_, flows_, to_rescue, saving);
    co_await append_to_copies(steps_, flows_, reversed_links, compacted, to_rescue, options_.rescue,
                              merge_warnings_);
    std::erase_if(reversed_links,
                  [&](const LinkSnapshot* link) { return !compacted.contains(link->ends.target.topic); });
    TableRepeats repeats{steps_, flows_, to_rescue};
    co_await repeat_cleaned_tombstones(repeats, flows_, reversed_links);
    for (const LinkSnapshot& link : returned.links) {
      const std::string& topic = link.ends.target.topic;
      if (link.progress && compacted.contains(topic) && is_copied_both_ways(flows_, topic))
        co_await repeat_overwritten_keys(repeats, out_, link);
    }
    co_return to_rescue;
  }

  static void for_each_rescue(const GroupPlan& groups, std::vector<RescueRanges>& to_rescue,
                              const auto& visit) {
    std::multimap<TopicPartition, RescueRanges*> by_source;
    for (RescueRanges& each : to_rescue) {
      if (each.name.side == Side::source) by_source.emplace(each.name.partition, &each);
    }
    // The reverse flow has also committed for groups that are left out.
    for (const std::vector<GroupMove>* moves : {&groups.moves, &groups.left_out}) {
      for (const GroupMove& move : *moves) {
        for (auto [entry, end] = by_source.equal_range(move.target); entry != end; ++entry)
          visit(move, *entry->second);
      }
    }
  }

  // An offset that the reverse flow has committed says nothing of what the group has read.
  void note_readings(const GroupPlan& groups, std::vector<RescueRanges>& to_rescue) const {
    for_each_rescue(groups, to_rescue, [this](const GroupMove& move, RescueRanges& each) {
      const OurCommit ours = back_.state().our_commit({move.group, move.target});
      if (move.current != ours.offset && move.current != ours.earlier && !each.was_on_target)
        each.rescue.note_reading(move.group, on_wire(move.current));
    });
  }

  static void note_placements(const GroupPlan& groups, std::vector<RescueRanges>& to_rescue) {
    for_each_rescue(groups, to_rescue, [](const GroupMove& move, RescueRanges& each) {
      each.rescue.note_placement(move.group, on_wire(move.result()));
    });
  }

  [[nodiscard]] bool is_last(const FlowSnapshot& returned) const {
    std::set<std::string> topics = gained_topics(out_, returned.source);
    for (const auto& [topic, promotion] : out_.state().commands().overrides.promoted_topics) {
      if (!promotion.is_retired) topics.insert(topic);
    }
    // A link that a worker started during a forced failover is promoted by its pattern alone.
    const TopicTest is_promoted = switched_topics(out_, Choice{}, Operation::failback);
    for (const TopicPartition& source : out_.state().links()) {
      if (is_promoted(source.topic)) topics.insert(source.topic);
    }
    // So is a topic whose copy it had only just made.
    for (const auto& [topic, layout] : returned.target) {
      if (is_promoted(topic) && out_.topics.covers(topic) &&
          returned.source.contains(out_.topics.target_topic(topic)))
        topics.insert(topic);
    }
    return std::ranges::all_of(topics, is_failed_over_);
  }

  Task<> resume(const std::set<std::string>& topics, const GroupPlan& groups,
                const std::vector<RescueRanges>& to_rescue) {
    for (const std::string& topic : topics) {
      if (out_.preserves(topic))
        co_await reserve_topic(out_.target_admin, out_.topics.target_topic(topic), true);
    }
    co_await out_.mm2_offsets.read();
    FlowSnapshot returned = co_await look_at_returned();
    const OrphansEnds orphans = co_await find_orphans(out_, returned, result_.warnings);
    std::set<std::string> reversed_topics;
    std::set<std::string> originals = topics;
    result_.returning.clear();
    for (const LinkSnapshot& link : returned.links) {
      const std::string& topic = link.ends.source.topic;
      originals.insert(original_of(topic));
      if (is_reversed(topic)) reversed_topics.insert(topic);
      if (!link.progress) continue;
      const LinkPosition& position = link.progress->position;
      const SourceOffset from = position.failover_ranges.empty()
                                    ? std::max(link.offsets.source_start, position.copied_from)
                                    : position.failover_ranges.back().source;
      result_.returning.push_back(
          {link.ends.source, link.ends.target.topic, on_wire(from), position.source - from});
    }
    result_.era = steps_.next_era();
    StepRecords records = gateways_.records(returned, result_.era, result_);
    add_messages(records.flow, note_rescues(to_rescue));
    add_messages(records.flow, note_groups_new_to_rescues(out_, groups));
    records.add(records_of_failback({flows_, handover_, returned, originals, reversed_topics, left_, orphans,
                                     groups, is_last(returned), result_.era, wall_now()}));
    const std::string notes =
        describe_groups_left(groups) + describe_rescues(result_.rescues) + describe_pauses(out_, originals);
    add_earlier_rescues(originals);
    result_.summary = fmt::format("{} is mirroring again. {}{}{}", out_.settings.name(),
                                  gateways_.next_step(), notes, describe_unread(result_.rescues));
    const std::string detail =
        fmt::format("Returned {} to {}.{}", report::count_of(std::ssize(originals), "topic"),
                    out_.settings.source_alias, notes);
    co_await steps_.commit(std::move(records), detail, result_.era);
  }

  // Those that are still unread, since the source lacks their records too.
  void add_earlier_rescues(const std::set<std::string>& topics) {
    std::set<RescueName> listed;
    for (const auto& [name, rescue] : result_.rescues) listed.insert(name);
    for (const auto& [name, rescue] : out_.state().switches().rescues) {
      if (rescue.is_unread() && topics.contains(rescue.topic) && !listed.contains(name))
        result_.rescues.emplace_back(name, rescue);
    }
  }

  // A failback of format 1 that was killed at its end left the reverse flow running.
  [[nodiscard]] bool has_idle_reverse_flow() const {
    const Commands& commands = out_.state().commands();
    return commands.is_reversed && commands.overrides.promoted_topics.empty() &&
           out_.state().switches().eras.empty();
  }

  // The last topic that was failed over has been retired, and topics that are made later would not be
  // mirrored.
  [[nodiscard]] bool has_idle_promotion() const {
    const auto is_failed_over = [](const auto& pattern) {
      const auto& [filter, promotion] = pattern;
      return promotion.stage == Promotion::Stage::done && !promotion.is_retired;
    };
    return options_.choice.topics == Choice{}.topics &&
           std::ranges::any_of(out_.state().commands().overrides.promotions.all(), is_failed_over);
  }

  Task<> preview_groups_left() {
    co_await back_.store.refresh();
    const GroupPlan groups = co_await plan_groups_left_on_target(flows_, options_.choice);
    for (const GroupMove& move : groups.moves) read_.insert(move.source.topic);
    result_.groups = groups.moves;
    result_.warnings = groups.warnings;
    const bool has_groups = !groups.moves.empty() || !groups.left_out.empty();
    result_.is_applied = !has_groups && !has_idle_reverse_flow() && !has_idle_promotion();
    result_.summary =
        !has_groups ? fmt::format("No such topic of {} is failed over, so there is nothing to fail back.",
                                  out_.settings.name())
                    : fmt::format("This moves the groups that a failback left on {} to {}.",
                                  out_.settings.target_alias, out_.settings.source_alias);
    if (!has_groups) result_.summary += describe_groups_left(out_.state(), Side::target);
    if (has_idle_promotion()) result_.summary += " Topics that are made from now on are mirrored again.";
  }

  Task<> move_groups_left() {
    co_await refuse_consumers_on_target();
    GroupPlan groups = co_await plan_groups_left_on_target(flows_, options_.choice);
    co_await commit_moves(back_, groups);
    StepRecords records;
    if (has_idle_reverse_flow() || (has_idle_promotion() && out_.state().commands().is_reversed))
      records = end_reverse_flow(flows_, options_.choice.topics, {}, true);
    if (has_idle_promotion())
      add_messages(records.flow, lift_promotions(out_.state(), options_.choice.topics, is_failed_over_));
    std::set<std::string> moved;
    Journal journal{out_.state()};
    for (const GroupMove& move : groups.moves) {
      if (move.blocker != GroupMove::Blocker::none) continue;
      moved.insert(move.group);
      journal.set_our_commit({move.group, move.source}, {TargetOffset{move.from.value}});
    }
    add_messages(records.flow, journal.take_notes());
    add_messages(records.flow, note_late_placements(out_.state(), groups));
    std::set<std::string> ended = moved;
    for (const GroupMove& move : std::exchange(groups.left_out, {})) {
      if (!groups.on_target.live.contains(move.group)) ended.insert(move.group);
    }
    for (const auto& [name, side] : out_.state().switches().groups_left) {
      if (side == Side::target && ended.contains(name.group) && options_.choice.topics.accepts(name.topic))
        records.flow.push_back(state_record::group_left(name, std::nullopt));
    }
    result_.groups = groups.moves;
    result_.warnings = groups.warnings;
    if (!groups.moves.empty() || !ended.empty())
      result_.summary = fmt::format("Moved {} to {}.{}", report::count_of(std::ssize(moved), "group"),
                                    out_.settings.source_alias, describe_groups_left(groups));
    co_await steps_.commit(std::move(records), result_.summary);
  }

  FlowPair flows_;
  FlowContext& out_;
  FlowContext& back_;
  const SwitchOptions& options_;
  const Operator& who_;
  Switch steps_;
  SwitchResult result_;
  TopicTest is_failed_over_;  // By the names on the source.
  Handover handover_;
  GatewaySwitch gateways_{steps_, handover_};
  Instant deadline_;
  std::set<std::string> read_;  // What the groups that move may be reading.
  std::set<std::string> left_;
  std::vector<std::string> merge_warnings_;
};

}  // namespace

Task<SwitchResult> fail_back(FlowPair flows, const SwitchOptions& options, const Operator& who) {
  if (options.force) co_return co_await force_failback(flows, options, who);
  co_await flows.out.store.refresh();
  co_await await_forced_failback(flows.back, who);
  if (!options.refills && awaits_resumption(flows)) co_return co_await resume_flow(flows, options, who);
  Failback failback{flows, options, who};
  co_return co_await failback.run();
}

}  // namespace twinlog::mirror
