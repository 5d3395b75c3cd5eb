#include "mirror/ops/failover/reverse.h"

#include <algorithm>

#include "common/client/offsets.h"
#include "mirror/ops/failover/applications.h"
#include "mirror/ops/failover/failback_records.h"
#include "mirror/ops/failover/force_failback.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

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

Fence fence_sparing_both(FlowPair flows) {
  Fence fence = fence_for(flows.out.settings, Side::source);
  std::ranges::copy(fence_for(flows.back.settings, Side::target).mirror_principals,
                    std::back_inserter(fence.mirror_principals));
  return fence;
}

// The reverse flow may write under another principal than the one that a fence has spared.
Task<> renew_fences(Switch& steps, FlowPair flows, const SwitchOptions& options) {
  const Fence fence = fence_sparing_both(flows);
  const TopicTest is_chosen = switched_topics(flows.out, options.choice, Operation::reverse);
  StepRecords records;
  for (const auto& [name, stored] : flows.out.state().switches().fences) {
    if (name.side == Side::source && stored.holds && stored != fence && is_chosen(name.topic))
      records.flow.push_back(state_record::fence(name, fence));
  }
  if (!records.flow.empty()) co_await steps.advance(std::move(records));
  co_await apply_fences(flows.out, Side::source);
}

Task<> change_source(FlowPair flows, ReversePlan& plan) {
  const std::string& site = flows.out.settings.source_alias;
  for (const auto& [group, offsets] : plan.lowered) {
    const auto refused = co_await client::commit_offsets(flows.back.target_groups, group, offsets);
    if (refused.empty()) continue;
    if (retriable(refused.begin()->second))
      client::throw_if_error(refused.begin()->second,
                             fmt::format("committing for group {} on {}", group, site));
    plan.warnings.push_back(fmt::format(
        "group {} is past the end of {} on {}, and would skip records there; it cannot be moved: {}", group,
        to_string(refused.begin()->first), site, name(refused.begin()->second)));
  }
  const auto deleted = co_await client::delete_records(flows.back.target_admin, plan.emptied,
                                                       flows.back.settings.target_admin.request_timeout / 2);
  for (const auto& [partition, result] : deleted) {
    if (result.failure && result.failure->code() == protocol::ErrorCode::policy_violation)
      throw Error(
          "{} on {} is compacted and cannot be emptied; all its records are copied, so delete it there and "
          "run this again",
          partition.topic, site);
    throw_if_failed(result.failure);
  }
}

// The flow has been failed over again since, perhaps to a rebuilt target.
Task<> forget_earlier_failback(Switch& steps, FlowPair flows) {
  if (forced_failback_time(flows.back.state()) == no_timestamp) co_return;
  co_await refuse_after_forced_failback(flows.out);
  const bool is_reversed = flows.out.state().commands().is_reversed;
  StepRecords records{{}, forget_forced_failback(flows, is_reversed)};
  if (is_reversed) {
    // The groups went on from where the reverse flow had put them, so their offsets show no reading before
    // that.
    const NameFilter followed = flows.out.settings.groups;
    const SiteGroups groups = co_await read_groups(flows.out.source_admin, followed);
    Journal journal{flows.back.state()};
    for (const auto& [group, offsets] : groups.positions) {
      for (const auto& [partition, committed] : offsets) {
        if (!flows.back.state().links_into(partition).empty())
          journal.set_our_commit({group, partition}, {TargetOffset{committed.offset.value}});
      }
    }
    add_messages(records.reverse, journal.take_notes());
  } else {
    records.add(end_reverse_flow(flows, {}, {}, true));
  }
  co_await steps.advance(std::move(records));
}

// A route starts its links, so the seeds come first.
Messages start_reverse_flow(FlowPair flows, const Choice& choice, const ReversePlan& plan) {
  Journal journal{flows.back.state()};
  journal.set_source_cluster(flows.out.target_admin.id());
  for (const auto& [name, commit] : plan.conveyed) journal.set_our_commit(name, commit);
  Messages messages = journal.take_notes();
  for (const auto& [source, seed] : plan.seeds) add_messages(messages, state_record::seed(source, seed));
  for (const auto& [topic, route] : plan.routes) {
    if (route.kind == Route::Kind::to) messages.push_back(state_record::topic_promotion(topic, std::nullopt));
    messages.push_back(state_record::route(topic, route));
  }
  const TopicOverrides& ordered = flows.back.state().commands().overrides;
  for (const auto& [topic, route] : ordered.routes) {
    // An earlier failback has left it, and applications now write to it again.
    if (route.kind == Route::Kind::by_file && plan.topics.contains(topic) && !plan.routes.contains(topic))
      messages.push_back(state_record::route(topic, std::nullopt));
  }
  messages.push_back(state_record::reversal(
      flows.out.topics.filter, failed_over_patterns(flows.out, ordered.failed_over, choice.topics),
      flows.out.state().commands().overrides.promotions));
  return messages;
}

Messages mark_reversed(const FlowContext& out, const Choice& choice, const ReversePlan& plan) {
  const TopicOverrides& overrides = out.state().commands().overrides;
  Messages messages;
  for (const std::string& topic : plan.topics) {
    Promotion promotion = overrides.promotion(topic);
    if (!std::exchange(promotion.is_reversed, true))
      messages.push_back(state_record::topic_promotion(topic, promotion));
  }
  if (choice.topics == Choice{}.topics) {
    // All are written again, which keeps their order.
    for (auto [patterns, promotion] : overrides.promotions.all()) {
      promotion.is_reversed = promotion.stage == Promotion::Stage::done;
      messages.push_back(state_record::promotion(patterns.include(), promotion));
    }
  }
  messages.push_back(state_record::reversed(true));
  return messages;
}

Task<> reverse_topics(Switch& steps, FlowPair flows, const SwitchOptions& options, SwitchResult& result) {
  PreparedReversal reversal = co_await prepare_reversal(steps, flows, options);
  describe_plan(reversal.plan, flows, options.rescue, result);
  for (const std::string& topic : reversal.plan.unfenced)
    reversal.records.flow.push_back(state_record::fence({Side::source, topic}, fence_sparing_both(flows)));
  const FlowSettings& back = flows.back.settings;
  result.summary =
      fmt::format("The workers now mirror {}. Keep applications off {} until `twinlog failback`.",
                  back.name(), back.target_alias);
  const std::string detail =
      fmt::format("Reversed {}.{}", report::count_of(std::ssize(reversal.plan.topics), "topic"),
                  describe_rescues(result.rescues));
  co_await steps.commit(std::move(reversal.records), detail);
}

}  // namespace

Task<PreparedReversal> prepare_reversal(Switch& steps, FlowPair flows, const SwitchOptions& options) {
  co_await store_commands(flows.back);
  co_await forget_earlier_failback(steps, flows);
  co_await renew_fences(steps, flows, options);
  // Records that are rescued may have schemas that never arrived.
  const TopicTest is_reversed = switched_topics(flows.out, options.choice, Operation::failback);
  co_await sync_schemas_now(flows.out, is_reversed);
  PreparedReversal reversal;
  ReversePlan& plan = reversal.plan;
  plan = co_await plan_reverse(flows, options);
  co_await save_to_rescued_topics(steps, flows, plan.to_rescue, options.rescue);
  steps.require_not_taken_over();
  co_await change_source(flows, plan);
  reversal.records = {note_rescues(plan.to_rescue), start_reverse_flow(flows, options.choice, plan)};
  add_messages(reversal.records.flow, mark_reversed(flows.out, options.choice, plan));
  co_return reversal;
}

void describe_plan(const ReversePlan& plan, FlowPair flows, RescueMode mode, SwitchResult& result) {
  result.returning = plan.links;
  result.rescues = named_rescues(plan.to_rescue);
  result.warnings = plan.warnings;
  for (auto& [name, rescue] : result.rescues) {
    const bool appends = mode == RescueMode::append && name.side == Side::source;
    rescue.saved_to =
        appends ? flows.out.topics.target_topic(name.partition.topic) : rescued_topic(name.partition.topic);
  }
}

Task<SwitchResult> reverse(FlowPair flows, const SwitchOptions& options, const Operator& who) {
  const FlowSettings& back = flows.back.settings;
  Switch steps{flows.out, who, Contact::both_sites, &flows.back};
  SwitchResult result{Operation::reverse, back};
  co_await steps.prepare();
  co_await await_forced_failback(flows.back, who);
  const Duration wait = who.is_dry_run ? Duration{0} : options.timeout;
  const ReversePlan plan = co_await plan_reverse(flows, options, wait);
  if (plan.topics.empty())
    throw Error("no such topic of {} is failed over; run `twinlog failover` first",
                flows.out.settings.name());
  describe_plan(plan, flows, options.rescue, result);
  if (who.is_dry_run || !plan.unfenced.empty()) {
    std::set<std::string> fenced = plan.unfenced;
    for (const std::string& topic : plan.topics) {
      if (flows.out.state().switches().is_fenced(Side::source, topic)) fenced.insert(topic);
    }
    result.fences = co_await preview_fences(flows.out, Side::source, std::move(fenced));
  }
  result.summary = fmt::format("This has the workers copy to {} all that {} has gained since the failover.",
                               back.target_alias, back.source_alias);
  const std::function<Task<>()> take_steps = [&] { return reverse_topics(steps, flows, options, result); };
  if (who.approves(report_of(result))) co_await steps.run(options.choice.topics, result, take_steps);
  result.warn(plan.unrescued);
  if (options.rescue == RescueMode::append && !result.rescues.empty())
    result.warnings.emplace_back("these records are appended only by `twinlog failback --rescue append`");
  co_return result;
}

}  // namespace twinlog::mirror
