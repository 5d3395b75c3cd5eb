#include "mirror/ops/verify/comparison_plan.h"

#include <algorithm>

#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {
namespace {

// A limit of the source's that has it delete records.
std::optional<std::int64_t> deleting_limit(const client::TopicConfigs& source, const std::string& key) {
  const client::TopicConfig* policy = find_in(source, "cleanup.policy");
  const bool deletes = policy != nullptr && policy->value.value_or("").find("delete") != std::string::npos;
  const std::optional<std::int64_t> limit = number_in(source, key);
  return deletes && limit && *limit >= 0 ? limit : std::nullopt;
}

// A broker's default that compacts the copy of a topic which is not compacted loses records.
bool compacts_rightly(BothSides<const client::TopicConfigs*> configs, const FlowSettings& flow) {
  if (!is_compacted(*configs.target)) return false;
  return is_compacted(*configs.source) || !flow.topic_configs.accepts("cleanup.policy") ||
         configs.target->at("cleanup.policy").source == protocol::ConfigSource::dynamic_topic;
}

// For a link that has none: nothing is copied, unless by MirrorMaker 2.
Ledger unstarted_ledger(const Survey& survey, bool is_by_mirror_maker) {
  return {.progress = {.source_cluster = survey.source_cluster,
                       .source_topic_id = survey.source_topic_id,
                       .target_topic = survey.target_topic,
                       .target_topic_id = survey.target_topic_id,
                       .source = SourceOffset{0},
                       .target = is_by_mirror_maker ? TargetOffset{0} : survey.target_end}};
}

BothSides<Offset> first_compared(const Ledger& ledger, const LinkRules& rules, BothSides<Offset> since,
                                 bool leads_home) {
  const Progress& progress = ledger.progress;
  // What is not copied yet counts whatever its age.
  const SourceOffset source =
      since.source.known() ? std::min(SourceOffset{since.source.value}, progress.source) : progress.source;
  BothSides<Offset> from{on_wire(source), on_wire(ledger.translate(source).offset)};
  if (since.target.known()) from.target = std::min(from.target, since.target);
  // On the way home, what lies before the turn is the other flow's to verify.
  if (leads_home && !progress.turns.empty()) {
    from.source = std::max(from.source, on_wire(progress.turns.back().source));
    from.target = std::max(from.target, on_wire(progress.turns.back().target_end));
  }
  return {std::max(from.source, rules.log_start.source), std::max(from.target, rules.log_start.target)};
}

void add_tail(ComparisonPlan& plan, const Orders& orders, bool is_by_mirror_maker) {
  const Progress& progress = plan.ledger.progress;
  Stretch tail{Stretch::Kind::tail,
               {on_wire(progress.source), on_wire(progress.target)},
               plan.rules.log_end,
               is_by_mirror_maker};
  if (plan.rules.is_promoted) {
    // What follows on either site is then the reverse flow's to copy or to rescue.
    if (orders.is_reversed) return;
    if (const Cut* cut = find_in(orders.cuts, plan.ends.source))
      tail.end.target = std::min(tail.end.target, on_wire(cut->target_end));
  }
  plan.stretches.push_back(tail);
}

}  // namespace

ComparisonPlan plan_comparison(FlowContext& flow, const PicturedLink& link,
                               BothSides<const client::TopicConfigs*> configs, const ComparisonScope& scope) {
  const FlowSettings& settings = flow.settings;
  const std::string& topic = link.ends.source.topic;
  const Survey& survey = link.survey;
  const Stored stored = stored_for(flow.journal(), flow.mm2_positions, link.ends.source);
  const bool is_by_mirror_maker = adopts(stored) && stored.position->next && link.on_target;

  ComparisonPlan plan{.ends = link.ends,
                      .survey = survey,
                      .ledger = link.ledger ? *link.ledger : unstarted_ledger(survey, is_by_mirror_maker),
                      .rules = {settings.topics.editor(topic)},
                      .source_retention_bytes = deleting_limit(*configs.source, "retention.bytes")};
  plan.shared = flow.neighbours.of(link.ends.source, plan.ledger.progress);
  plan.entries = plan.ledger.map.entries();

  LinkRules& rules = plan.rules;
  rules.progress = plan.ledger.progress;
  rules.log_start = {on_wire(survey.source_start), on_wire(survey.target_start)};
  rules.log_end = {on_wire(survey.source_end), on_wire(survey.target_end)};
  rules.from = first_compared(plan.ledger, rules, scope.since, settings.topics.is_detoured(topic));
  rules.goal = scope.goal;
  rules.compacts = {is_compacted(*configs.source), compacts_rightly(configs, settings)};
  // A map that is trimmed no longer shows where the link began, but the target has then dropped later
  // records.
  rules.may_begin_late = settings.start_at != StartAt::earliest && !settings.topics.is_detoured(topic) &&
                         plan.ledger.map.first_chunk() == 0;
  rules.drops_tombstones = drops_tombstones(rules.editor, settings.topics.transforms);
  rules.target_keeps_less =
      retention_was_chosen(*configs.source, *configs.target, link.ends.target.topic, flow.state(), settings);
  rules.has_other_writers = plan.shared.has_other_writers();
  rules.is_promoted = settings.topics.judge(topic) == TopicVerdict::promoted;
  const std::optional<std::int64_t> retention_ms = deleting_limit(*configs.source, "retention.ms");
  if (retention_ms && *retention_ms < epoch_ms(scope.now))
    rules.expired = scope.now - Duration{*retention_ms};

  plan.stretches = stretches_of(plan.entries, rules.progress, settings.start_at == StartAt::latest);
  add_tail(plan, flow.state().orders(), is_by_mirror_maker);
  return plan;
}

}  // namespace twinlog::mirror
