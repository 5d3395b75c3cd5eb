#include "mirror/ops/failover/reverse_plan.h"

#include <algorithm>

#include "common/client/offsets.h"
#include "mirror/ops/failover/last_copies.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/ops/status/target_contents.h"
#include "mirror/ops/status/unrescued.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

class ReversePlanner {
 public:
  ReversePlanner(FlowPair flows, const SwitchOptions& options)
      : out_(flows.out), back_(flows.back), options_(options) {}

  Task<ReversePlan> run(Duration wait) {
    const TopicTest is_chosen = switched_topics(out_, options_.choice, Operation::reverse);
    snapshot_ = co_await take_snapshot(out_, is_chosen);
    snapshot_.require_responses();
    refuse_unfinished();
    co_await refuse_after_forced_failback(out_);
    plan_.topics = snapshot_.topics();
    for (const std::string& topic : gained_topics(out_, snapshot_.target)) {
      if (is_chosen(topic)) plan_.topics.insert(topic);
    }
    if (plan_.topics.empty()) co_return plan_;
    co_await back_.store.refresh();
    co_await back_.mm2_offsets.read();
    co_await out_.neighbours.read_target();
    co_await find_foreign_writes(out_, snapshot_);
    const NameFilter all = Choice{}.groups;
    groups_ = co_await read_groups(out_.source_admin, all);
    compacted_ = co_await compacted_among(out_.source_admin, snapshot_.topics());

    co_await warn_of_unrescued();
    find_deleted();
    for (const LinkSnapshot& link : snapshot_.links) co_await plan_link(link);
    co_await await_transactions(out_, plan_.to_rescue, Side::source, steady_now() + wait);
    co_await count_records_to_rescue(out_, plan_.to_rescue);
    find_conveyed();
    find_bystanders();
    find_unfenced();
    accept_rebuilt_target();
    co_return plan_;
  }

 private:
  [[nodiscard]] const TopicPolicy& policy() const { return out_.topics; }
  [[nodiscard]] const TopicOverrides& ordered() const { return back_.state().commands().overrides; }

  void refuse_unfinished() const {
    const TopicTest is_data = data_topics(out_, options_.choice.topics);
    for (const TopicPartition& source : out_.state().links()) {
      if (is_data(source.topic) && policy().promotion(source.topic).stage == Promotion::Stage::stopping)
        throw Error("the failover of {} has not finished; run `twinlog failover` again, or with --undo",
                    source.topic);
    }
  }

  // Whether the source has kept any topic that was mirrored. One that has not was rebuilt.
  [[nodiscard]] bool has_survivors() const {
    return std::ranges::any_of(out_.state().links(), [this](const TopicPartition& source) {
      const LinkPosition& position = out_.state().progress(source)->position;
      const client::TopicLayout* layout = find_in(snapshot_.source, source.topic);
      return layout != nullptr && layout->id == position.source_topic_id &&
             position.source_cluster == out_.source_admin.id();
    });
  }

  // A topic that the source has deleted is copied back only if applications have written to its copy.
  void find_deleted() {
    if (options_.refills) return;
    const bool is_rebuilt = !has_survivors();
    std::set<std::string> written;
    for (const LinkSnapshot& link : snapshot_.links) {
      const std::string& topic = link.ends.source.topic;
      const std::optional<SwitchOffsets> at_switch = out_.state().switch_offsets(link.ends.source);
      const bool was_gone =
          !policy().promotion(topic).forced && (!at_switch || !at_switch->source_end.known());
      const Route* route = ordered().route(link.ends.target.topic);
      if (snapshot_.source.contains(topic) || (route != nullptr && route->kind == Route::Kind::to)) continue;
      if (was_gone || !is_rebuilt) deleted_.insert(topic);
      if (at_switch && link.offsets.target_end > at_switch->target_end) written.insert(topic);
    }
    for (const std::string& topic : written) deleted_.erase(topic);
    for (const std::string& topic : deleted_) {
      plan_.routes[policy().target_topic(topic)] = {Route::Kind::by_file};
      plan_.warnings.push_back(
          fmt::format("{} was deleted on {}, and is not brought back; if that was a mistake, run `twinlog "
                      "restore --topics {}`",
                      topic, out_.settings.source_alias, topic));
    }
  }

  Task<> plan_link(const LinkSnapshot& link) {
    const auto& [source, target, stamps] = link.ends;
    const Timestamp failover = policy().promotion(source.topic).time;
    const Route* route = ordered().route(target.topic);
    const LinkProgress* before = out_.state().progress(source);
    if (before == nullptr && plan_unstarted_link(link)) co_return;
    if (route != nullptr && route->failover == failover) {
      const LinkProgress* back = back_.state().progress(target);
      if (back == nullptr || !link.on_source ||
          back->position.target_topic_id != link.offsets.source_topic_id)
        co_return;
      // A copy that was deleted got no new seed, so its progress is that of an earlier failback.
      const bool is_earlier =
          back->position.caught_up < failover &&
          (!link.on_target || back->position.source_topic_id != link.offsets.target_topic_id);
      if (!is_earlier) add_rescue_ranges(link, *back, false);
      co_return;
    }
    if (before == nullptr || deleted_.contains(source.topic) ||
        is_copied_both_ways({out_, back_}, source.topic))
      co_return;
    add_route(link, failover);
    if (options_.refills && link.on_source) co_return refill(link, *before);
    if (!link.progress) co_return co_await plan_changed_link(link, *before);
    if (has_started_after_failover(out_, link)) co_return plan_late_link(link);

    const LastCopies last = co_await find_last_copies(out_, link, compacted_.contains(source.topic));
    LinkProgress& seed = add_seed(link, last.progress);
    if (!last.source_has_lost)
      seed.position.left_out = producers_of(last.progress, last.progress.position.target);
    Rescue& rescue = add_rescue_ranges(link, seed, !last.source_has_lost);
    const SourceOffset first_lost = std::max(link.offsets.source_end, before->position.source);
    if (const SourceOffset end = known_end(link); end > first_lost && rescue.lost.empty())
      rescue.lost.push_back({first_lost, end});
    if (auto strays = strays_in_copy(out_, link, last.end)) plan_.to_rescue.push_back(std::move(*strays));
    lower_groups(link);
  }

  // Where applications use a partition of the same name on the target, the source's own records are rescued.
  // A failback leaves any others to the flow's link. Returns whether it is the former.
  bool plan_unstarted_link(const LinkSnapshot& link) {
    const auto& [source, target, stamps] = link.ends;
    if (!link.on_source || !link.on_target || source.topic != target.topic ||
        is_copied_both_ways({out_, back_}, source.topic))
      return false;
    const LinkProgress* back = back_.state().progress(target);
    if (back == nullptr || back->position.target_topic_id != link.offsets.source_topic_id) {
      const LinkProgress unstarted{{.target = TargetOffset{link.offsets.source_end.value}}};
      add_rescue_ranges(link, unstarted, true);
    } else {
      add_rescue_ranges(link, *back, false);
    }
    return true;
  }

  Task<> warn_of_unrescued() {
    const Unrescued risks = co_await find_unrescued(out_, snapshot_);
    for (const auto& [source, risk] : risks) {
      const LinkSnapshot& link = *snapshot_.find(source);
      if (!link.on_target || link.ends.source.topic != link.ends.target.topic)
        plan_.unrescued.push_back(risk.sentence());
    }
  }

  void add_route(const LinkSnapshot& link, Timestamp failover) {
    const std::string& topic = link.ends.source.topic;
    const Route& route =
        plan_.routes.try_emplace(link.ends.target.topic, Route{Route::Kind::to, topic, failover})
            .first->second;
    if (route.target != topic) {
      throw Error("cannot fail back: two source topics, {} and {}, map to {}; leave them out with --topics",
                  route.target, topic, link.ends.target.topic);
    }
  }

  LinkProgress& add_seed(const LinkSnapshot& link, const LinkProgress& progress) {
    const auto& [source, target, stamps] = link.ends;
    LinkProgress& seed = plan_.seeds[target] =
        reverse_progress(progress, link.offsets.source_end, out_.target_admin.id(), source.topic);
    seed.position.caught_up = policy().promotion(source.topic).time;
    // This voids the checkpoints of an earlier reversal.
    if (const LinkPosition* earlier = back_.state().position(target))
      seed.position.restarts = earlier->restarts + 1;
    if (const Mm2Offset* mm2_offset = back_.mm2_offsets.find(target))
      seed.position.adopted_entry = mm2_offset->entry;
    plan_.links.push_back({target, source.topic, on_wire(progress.position.target),
                           link.offsets.target_end - progress.position.target});
    return seed;
  }

  // A progress that sends all of the copy back, and leaves the source's records from `first_uncopied` on.
  static LinkProgress from_the_start(const LinkSnapshot& link, SourceOffset first_uncopied) {
    LinkProgress progress{link.offsets.identities()};
    progress.position.source = first_uncopied;
    progress.position.target = link.offsets.target_start;
    return progress;
  }

  void refill(const LinkSnapshot& link, const LinkProgress& before) {
    const PartitionOffsets& offsets = link.offsets;
    if (offsets.source_end > offsets.source_start) {
      if (!link.progress || before.position.source != offsets.source_end) {
        throw Error(
            "{} on {} has records that {} lacks, so it cannot be refilled; run `twinlog failback`, and then "
            "this again",
            to_string(link.ends.source), out_.settings.source_alias, out_.settings.target_alias);
      }
      plan_.emptied[link.ends.source] = on_wire(offsets.source_end);
    }
    add_seed(link, from_the_start(link, offsets.source_end));
  }

  // Its copies count as late writes.
  void plan_late_link(const LinkSnapshot& link) {
    LinkProgress& seed = add_seed(link, from_the_start(link, link.offsets.source_start));
    seed.position.left_out = producers_of(*link.progress, link.offsets.target_start);
    add_rescue_ranges(link, seed, true);
  }

  // None of its records was copied. If it has one from before the failover, the earlier topic's were deleted
  // on purpose, and stay on the target. Otherwise it may stand in for one that the source lost.
  Task<> plan_recreated_source(const LinkSnapshot& link) {
    const TopicPartition& source = link.ends.source;
    const Timestamp failover = policy().promotion(source.topic).time;
    const Offset first_later = co_await client::list_offset(out_.source_admin, source, failover);
    LinkProgress progress = from_the_start(link, link.offsets.source_start);
    const std::optional<SwitchOffsets> at_switch = out_.state().switch_offsets(source);
    const TopicEra* era = out_.state().switches().last_era(source.topic);
    if (first_later != on_wire(link.offsets.source_start) && at_switch && era != nullptr &&
        era->target_topic_id == link.offsets.target_topic_id)
      progress.position.target = std::max(progress.position.target, at_switch->target_end);
    add_rescue_ranges(link, add_seed(link, progress), true);
  }

  // One of its two topics is not the one that was mirrored.
  Task<> plan_changed_link(const LinkSnapshot& link, const LinkProgress& before) {
    const auto& [source, target, stamps] = link.ends;
    const PartitionOffsets& offsets = link.offsets;
    const FlowSettings& flow = out_.settings;
    const Uuid& mirrored = before.position.source_topic_id;  // Unknown if only MirrorMaker 2 ran the link.
    if (link.on_source && before.position.source_cluster == offsets.source_cluster &&
        (!mirrored.known() || mirrored == offsets.source_topic_id)) {
      if (source.partition == 0) {
        plan_.warnings.push_back(
            fmt::format("{} was deleted on {}, and {} still has its earlier records; if that was on purpose, "
                        "delete them there too",
                        target.topic, flow.target_alias, flow.source_alias));
      }
      if (link.on_target)
        add_rescue_ranges(
            link, add_seed(link, from_the_start(link, std::min(before.position.source, offsets.source_end))),
            true);
      co_return;
    }
    if (offsets.source_end > offsets.source_start) {
      if (before.position.source_cluster == offsets.source_cluster && link.on_target)
        co_return co_await plan_recreated_source(link);
      throw Error(
          "{} on {} is not the partition that was mirrored, and is not empty; check {}.bootstrap.servers, or "
          "delete the topic there to have it filled from {}",
          to_string(source), flow.source_alias, flow.source_alias, flow.target_alias);
    }
    plan_.links.push_back(
        {target, source.topic, on_wire(offsets.target_start), offsets.target_end - offsets.target_start});
    if (!policy().promotion(source.topic).forced || options_.refills) co_return;
    plan_.to_rescue.push_back(rescue_ranges_in(out_.state(), source_rescue_name(out_, source), source.topic));
    plan_.to_rescue.back().rescue.lost = {{before.position.source, {}}};
  }

  Rescue& add_rescue_ranges(const LinkSnapshot& link, const LinkProgress& back, bool notes_readings) {
    const TopicPartition& source = link.ends.source;
    Rescue& rescue =
        plan_.to_rescue
            .emplace_back(rescue_ranges_on_source(out_, source, back, on_wire(link.offsets.source_start)))
            .rescue;
    rescue.is_compacted = compacted_.contains(source.topic);
    split_off_lost_by_target(out_.state(), back, plan_.to_rescue.back());  // The failback rescues those.
    if (plan_.to_rescue.back().ranges.empty()) return rescue;
    for (const auto& [group, offsets] : groups_.positions) {
      const client::CommittedOffset* committed = find_in(offsets, source);
      if (committed != nullptr && out_.settings.groups.accepts(group))
        rescue.note_reading(group, notes_readings
                                       ? std::min(committed->offset, on_wire(link.offsets.source_end))
                                       : Offset{0});
    }
    return rescue;
  }

  // The furthest that the source partition is known to have reached.
  [[nodiscard]] SourceOffset known_end(const LinkSnapshot& link) const {
    const TopicPartition& source = link.ends.source;
    SourceOffset end = out_.state().switch_offsets(source).value_or(SwitchOffsets{}).source_end;
    if (const SourceEnd* seen = find_in(out_.state().reports().source_ends, source))
      end = std::max(end, seen->end);
    for (const auto& [group, offsets] : groups_.positions)
      end = std::max(end, SourceOffset{groups_.position(group, source).value});
    return end;
  }

  void lower_groups(const LinkSnapshot& link) {
    const Offset end = on_wire(link.offsets.source_end);
    for (const auto& [group, offsets] : groups_.positions) {
      const client::CommittedOffset* committed = find_in(offsets, link.ends.source);
      if (committed == nullptr || committed->offset <= end) continue;
      plan_.lowered[group][link.ends.source] = {end, committed->metadata};
      plan_.conveyed[{group, link.ends.source}] = {TargetOffset{end.value},
                                                   TargetOffset{committed->offset.value}};
    }
  }

  void find_conveyed() {
    const SiteGroups nothing;
    for (const GroupMove& move :
         exact_moves({snapshot_, out_.state(), out_.settings.groups, nothing}, groups_)) {
      if (plan_.seeds.contains(move.target) && move.exact &&
          out_.state().our_commit({move.group, move.target}).offset == move.wanted)
        plan_.conveyed.try_emplace({move.group, move.source}, OurCommit{TargetOffset{move.from.value}});
    }
  }

  // The target's topics that are neither promoted copies, nor what applications use in their place.
  void find_bystanders() {
    std::set<std::string> names;
    for (const auto& [topic, ends] : out_.state().commands().own_topics) {
      if (!snapshot_.source.contains(topic) && out_.state().progress({topic, 0}) == nullptr)
        names.insert(topic);
    }
    for (const TopicPartition& source : out_.state().links()) {
      if (!acts_on(Operation::reverse, phase_of(policy(), out_.state(), source.topic)) ||
          !policy().covers(source.topic))
        names.insert({source.topic, policy().target_topic(source.topic)});
    }
    for (const std::string& name : names) {
      if (ordered().route(name) == nullptr) plan_.routes.try_emplace(name, Route{Route::Kind::by_file});
    }
  }

  // A failover that has fenced none of its topics was run with --no-fence.
  void find_unfenced() {
    const Switches& switches = out_.state().switches();
    std::set<Timestamp> fencing_failovers;
    for (const auto& [name, fence] : switches.fences) {
      if (name.side == Side::source && fence.holds)
        fencing_failovers.insert(policy().promotion(name.topic).time);
    }
    for (const LinkSnapshot& link : snapshot_.links) {
      const std::string& topic = link.ends.source.topic;
      const Promotion promotion = policy().promotion(topic);
      if (link.on_source && promotion.forced && fencing_failovers.contains(promotion.time) &&
          !switches.is_fenced(Side::source, topic) && !out_.settings.opposite_topics.accepts(topic))
        plan_.unfenced.insert(topic);
    }
  }

  // An earlier reverse link would stall at another cluster id. This way it finds its topic recreated.
  void accept_rebuilt_target() {
    if (!back_.settings.is_reverse_only) return;
    for (const TopicPartition& source : back_.state().links()) {
      const LinkProgress& stored = *back_.state().progress(source);
      if (stored.position.source_cluster == out_.target_admin.id() || plan_.seeds.contains(source)) continue;
      (plan_.seeds[source] = stored).position.source_cluster = out_.target_admin.id();
    }
  }

  FlowContext& out_;
  FlowContext& back_;
  const SwitchOptions& options_;
  FlowSnapshot snapshot_;
  SiteGroups groups_;  // On the source.
  std::set<std::string> compacted_;
  std::set<std::string> deleted_;
  ReversePlan plan_;
};

}  // namespace

bool is_copied_both_ways(FlowPair flows, const std::string& source_topic) {
  const std::string copy = flows.out.topics.target_topic(source_topic);
  const TopicOverrides& ordered = flows.back.state().commands().overrides;
  const Promotion promotion = ordered.promotion(copy);
  if (ordered.route(copy) != nullptr ||
      (promotion.stage != Promotion::Stage::lifted && !promotion.is_failback))
    return false;
  const LinkProgress* back = flows.back.state().progress({copy, 0});
  if (back != nullptr)
    return back->position.failover_ranges.empty() && back->position.target_topic == source_topic &&
           flows.out.state().progress({source_topic, 0}) != nullptr;
  const TopicPolicy& policy = flows.back.topics;
  return policy.filter.accepts(copy) && policy.target_topic(copy) == source_topic;
}

Task<ReversePlan> plan_reverse(FlowPair flows, const SwitchOptions& options, Duration wait) {
  ReversePlanner planner{flows, options};
  co_return co_await planner.run(wait);
}

}  // namespace twinlog::mirror
