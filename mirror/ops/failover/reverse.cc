#include "mirror/ops/failover/reverse.h"

#include <algorithm>

#include "mirror/link/divergence.h"
#include "mirror/ops/commands/holds.h"
#include "mirror/ops/status/group_moves.h"

namespace twinlog::mirror {
namespace {

// Adds what a killed worker copied after its last stored progress.
Task<LinkProgress> resolve(FlowContext& out, const LinkSnapshot& link) {
  LinkProgress progress = *link.progress;
  PartitionOffsets offsets = link.offsets;
  co_await confirm_parting(out, link.ends, &progress, offsets);
  std::vector<CopiedLink> copied{{link.ends, offsets, progress}};
  co_await find_divergence(out, copied);
  throw_if_failed(copied.front().failure);
  offsets.diverges_at = copied.front().diverges_at;
  const SourceOffset stored = progress.position.source;
  forget_lost_tail(progress, offsets);
  const Cut* cut = find_in(out.state().commands().cuts, link.ends.source);
  if (cut != nullptr) offsets.target_end = std::min(offsets.target_end, cut->target_end);
  if (!progress.position.settled && progress.position.source == stored && stored >= offsets.source_start)
    co_await recover_tail(out, link.ends, offsets, progress);
  co_return progress;
}

Task<> plan_link(RoundTrip trip, const LinkSnapshot& link, Timestamp failover, RescueMode mode,
                 ReversePlan& plan) {
  const auto& [source, target, stamps] = link.ends;
  const PartitionOffsets& offsets = link.offsets;
  if (!link.progress) {
    const LinkPosition& before = trip.out.state().progress(source)->position;
    const bool source_is_new =
        before.source_cluster != offsets.source_cluster || before.source_topic_id != offsets.source_topic_id;
    if (source_is_new && offsets.source_end > offsets.source_start) {
      throw Error(
          "{} on {} is not the partition that was mirrored, and is not empty; check {}.bootstrap.servers, or "
          "delete the topic there to have it filled from {}",
          to_string(source), trip.out.settings.source_alias, trip.out.settings.source_alias,
          trip.out.settings.target_alias);
    }
    plan.links.rows.push_back({target.topic, target.partition, source.topic, offsets.target_start,
                               offsets.target_end - offsets.target_start});
    co_return;
  }
  const LinkProgress progress = co_await resolve(trip.out, link);
  LinkProgress& seed = plan.seeds[target] =
      turn_home(progress, offsets.source_end, trip.out.target_admin.id(), source.topic);
  if (const Mm2Offset* mm2_offset = trip.home.mm2_offsets.find(target))
    seed.position.adopted_entry = mm2_offset->entry;
  plan.links.rows.push_back({target.topic, target.partition, source.topic, seed.position.source,
                             offsets.target_end - progress.position.target});
  Rescue rescue{source, stayed_behind(seed), failover};
  co_await count_rescue(trip.out, rescue, mode);
  plan.rescues.push_back(std::move(rescue));
}

// Such a position is no progress of the group's own, so a rewind on the other site may lower it.
Task<> find_conveyed(FlowContext& out, const Choice& choice, const FlowSnapshot& snapshot,
                     ReversePlan& plan) {
  const SiteGroups on_source = co_await read_groups(out.source_admin, choice.groups);
  const SiteGroups nothing;
  for (const GroupMove& move :
       exact_moves({snapshot, out.state(), out.settings.groups, nothing}, on_source)) {
    if (plan.seeds.contains(move.target) && move.exact &&
        out.state().our_commit({move.group, move.target}).offset == move.wanted) {
      plan.conveyed[{move.group, move.source}] = TargetOffset{move.from.value};
    }
  }
}

// The target's topics that are neither promoted copies, nor what applications use in their place.
void find_bystanders(RoundTrip trip, const FlowSnapshot& snapshot, ReversePlan& plan) {
  const TopicPolicy& policy = trip.out.topics;
  const TopicOverrides& ordered = trip.home.state().commands().overrides;
  std::set<std::string> names;
  for (const auto& [topic, ends] : trip.out.state().commands().own_topics) {
    const bool stands_in =
        snapshot.source.contains(topic) || trip.out.state().progress({topic, 0}) != nullptr;
    if (!stands_in) names.insert(topic);
  }
  for (const TopicPartition& source : trip.out.state().links()) {
    if (policy.judge(source.topic) == TopicVerdict::promoted) continue;
    names.insert({source.topic, policy.target_topic(source.topic)});
  }
  for (const std::string& name : names) {
    if (ordered.route(name) == nullptr) plan.routes.try_emplace(name, Route{Route::Kind::by_file});
  }
}

NameFilter failed_over_patterns(const FlowContext& out, const NameFilter& before, const NameFilter& chosen) {
  std::set<std::string> patterns{before.include().begin(), before.include().end()};
  const bool chooses_all = chosen.include() == PatternCommands<Promotion>::everything;
  if (!chooses_all) patterns.insert(chosen.include().begin(), chosen.include().end());
  for (const auto& [filter, promotion] : out.state().commands().overrides.promotions.all()) {
    if (chooses_all && promotion.stage == Promotion::Stage::done)
      patterns.insert(filter.include().begin(), filter.include().end());
  }
  return {{patterns.begin(), patterns.end()}, {}};
}

}  // namespace

bool is_copied_both_ways(RoundTrip trip, const std::string& source_topic) {
  const std::string copy = trip.out.topics.target_topic(source_topic);
  const TopicOverrides& ordered = trip.home.state().commands().overrides;
  if (ordered.route(copy) != nullptr || ordered.promotion(copy).stage != Promotion::Stage::lifted)
    return false;
  const LinkProgress* home = trip.home.state().progress({copy, 0});
  if (home != nullptr)
    return home->position.turns.empty() && home->position.target_topic == source_topic &&
           trip.out.state().progress({source_topic, 0}) != nullptr;
  const TopicPolicy& policy = trip.home.topics;
  return policy.filter.accepts(copy) && policy.target_topic(copy) == source_topic;
}

Task<ReversePlan> plan_reverse(RoundTrip trip, const Choice& choice, RescueMode mode) {
  const TopicPolicy& policy = trip.out.topics;
  const TopicTest is_data = data_topics(trip.out, choice.topics);
  const TopicTest is_chosen = [&](const std::string& topic) {
    return is_data(topic) && policy.judge(topic) == TopicVerdict::promoted;
  };
  const FlowSnapshot snapshot = co_await take_snapshot(trip.out, is_chosen);
  snapshot.require_responses();
  co_await trip.home.store.refresh();
  co_await trip.home.mm2_offsets.read();

  ReversePlan plan{.links = {"links", {"topic", "partition", "home_topic", "from", "offsets"}},
                   .promoted_links = snapshot.links.size()};
  for (const LinkSnapshot& link : snapshot.links) {
    const std::string& topic = link.ends.source.topic;
    const Promotion promotion = policy.promotion(topic);
    if (promotion.stage != Promotion::Stage::done)
      throw Error("the failover of {} has not finished; run `twinlog failover` again, or with --undo", topic);
    const Route* ordered = trip.home.state().commands().overrides.route(link.ends.target.topic);
    const bool is_on_its_way = ordered != nullptr && ordered->failover == promotion.time;
    if (is_on_its_way || is_copied_both_ways(trip, topic) || (!link.progress && !link.has_stale_progress))
      continue;
    const Route& route =
        plan.routes.try_emplace(link.ends.target.topic, Route{Route::Kind::to, topic, promotion.time})
            .first->second;
    if (route.target != topic)
      throw Error(
          "{} and {} are both copied to {}, so its new records have no one home; leave them out with "
          "--topics",
          route.target, topic, link.ends.target.topic);
    co_await plan_link(trip, link, promotion.time, mode, plan);
  }
  co_await find_conveyed(trip.out, choice, snapshot, plan);
  if (!snapshot.links.empty()) find_bystanders(trip, snapshot, plan);
  co_return plan;
}

Task<> apply_reverse(RoundTrip trip, const Choice& choice, const ReversePlan& plan, RescueMode mode) {
  for (const Rescue& rescue : plan.rescues) {
    if (mode == RescueMode::topic) co_await save_rescue(trip.out, trip.home, rescue);
  }
  Journal& journal = trip.home.journal();
  journal.set_source_cluster(trip.out.target_admin.id());
  for (const auto& [name, mm2_offset] : plan.conveyed) journal.set_our_commit(name, {mm2_offset});
  for (const auto& [source, seed] : plan.seeds) {
    for (client::Message& message : state_record::seed(source, seed)) journal.note(std::move(message));
  }
  co_await store_commands(trip.home);

  // A route starts its links, and tells a later run that they have their seeds.
  for (const auto& [topic, route] : plan.routes) {
    if (route.kind == Route::Kind::to) journal.note(state_record::topic_promotion(topic, std::nullopt));
    journal.note(state_record::route(topic, route));
  }
  const TopicOverrides& ordered = trip.home.state().commands().overrides;
  for (const auto& [topic, route] : ordered.routes) {
    // An earlier failback has left it, and applications now write to it again.
    const bool stands_in = route.kind == Route::Kind::by_file && choice.topics.accepts(topic) &&
                           trip.out.state().commands().overrides.promoted_topics.contains(topic);
    if (stands_in && !plan.routes.contains(topic)) journal.note(state_record::route(topic, std::nullopt));
  }
  journal.note(state_record::reversal(trip.out.settings.topics.filter,
                                      failed_over_patterns(trip.out, ordered.failed_over, choice.topics)));
  co_await store_commands(trip.home);
  for (const Rescue& rescue : plan.rescues) {
    const Cut* cut = find_in(trip.out.state().commands().cuts, rescue.source);
    if (mode != RescueMode::topic || cut == nullptr || rescue.ranges.empty()) continue;
    trip.out.journal().note(
        state_record::cut(rescue.source, Cut{cut->source_end, cut->target_end, rescue.ranges.back().end}));
  }
  trip.out.journal().note(state_record::reversed(true));
  co_await store_commands(trip.out);
}

Task<report::Report> reverse(RoundTrip trip, const Choice& choice, RescueMode mode, const Approve& approve) {
  const ReversePlan plan = co_await plan_reverse(trip, choice, mode);
  const FlowSettings& home = trip.home.settings;
  if (plan.promoted_links == 0)
    throw Error("no such topic of {} is failed over; run `twinlog failover` first", trip.out.settings.name());
  report::Report output = report_about(home);
  output.tables = {plan.links, table_of(plan.rescues)};
  if (mode == RescueMode::append && !output.tables.back().rows.empty())
    output.warnings.emplace_back("these records are appended only by `twinlog failback --rescue append`");
  output.summary = fmt::format("This has the workers copy to {} all that {} has gained since the failover.",
                               home.target_alias, home.source_alias);
  if (!approve(output)) co_return output;
  co_await apply_reverse(trip, choice, plan, mode);
  mark_applied(output,
               fmt::format("The workers now mirror {}. Keep applications off {} until `twinlog failback`.",
                           home.name(), home.target_alias));
  co_return output;
}

}  // namespace twinlog::mirror
