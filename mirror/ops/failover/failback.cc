#include "mirror/ops/failover/failback.h"

#include <algorithm>

#include "common/client/offsets.h"
#include "mirror/ops/commands/holds.h"
#include "mirror/ops/failover/failover.h"

namespace twinlog::mirror {
namespace {

using Stage = Promotion::Stage;

class Failback {
 public:
  Failback(RoundTrip trip, const Choice& choice, Timeouts timeouts, RescueMode mode)
      : out_(&trip.out),
        home_(&trip.home),
        choice_(&choice),
        mode_(mode),
        is_data_(data_topics(trip.out, choice.topics)) {
    handover_ = {
        .is_chosen =
            [this](const std::string& topic) { return is_chosen(topic) && stage_of(topic) != Stage::sealed; },
        .must_be_quiet =
            [this](const std::string& topic) {
              return home_->topics.is_overridden(topic) || goes_both_ways(topic);
            },
        .chosen_groups = choice.groups,
        .followed_groups = trip.out.settings.groups,
        .timeouts = timeouts,
        .order = [this](Stage stage) { order_returning(stage); }};
  }

  Task<report::Report> run(const Approve& approve) {
    const RoundTrip trip{*out_, *home_};
    const ReversePlan plan = co_await plan_reverse(trip, *choice_, mode_);
    report::Report output = report_about(home_->settings);
    if (plan.promoted_links == 0) {
      if (out_->state().commands().is_reversed && approve(output)) co_await end_reverse_flow();
      mark_applied(output,
                   fmt::format("No such topic of {} is failed over, so there is nothing to fail back.",
                               out_->settings.name()));
      co_return output;
    }
    co_await preview(plan, output);
    if (!approve(output)) co_return output;

    co_await apply_reverse(trip, *choice_, plan, mode_);
    co_await list_returning();
    const FlowSnapshot drained = co_await drain(*home_, handover_);
    GroupPlan groups = co_await check_handover(*home_, handover_, drained);
    co_await commit_moves(*home_, groups);

    const TopicTest sealed_or_not = [this](const std::string& topic) { return is_chosen(topic); };
    const FlowSnapshot returned = co_await take_snapshot(*home_, sealed_or_not);
    returned.require_responses();
    const std::vector<Rescue> rescues = co_await rescue(returned);
    co_await resume(returned, groups);
    co_await end_reverse_flow();

    output.tables = {links_table(returned), table_of(rescues), table_of(groups.moves)};
    output.warnings = groups.warnings;
    mark_applied(output, fmt::format("{} is mirroring again. Start the consumers and producers on {}.",
                                     out_->settings.name(), out_->settings.source_alias));
    co_return output;
  }

 private:
  [[nodiscard]] Stage stage_of(const std::string& topic) const {
    return home_->topics.promotion(topic).stage;
  }

  // The topic on the flow's source that this one of its target is the copy of, or stands in for.
  [[nodiscard]] std::string original_of(const std::string& topic) const {
    const Route* route = home_->state().commands().overrides.route(topic);
    return route != nullptr && route->kind == Route::Kind::to ? route->target : topic;
  }

  [[nodiscard]] bool is_chosen(const std::string& topic) const {
    const std::string original = original_of(topic);
    const Route* route = home_->state().commands().overrides.route(topic);
    return is_data_(original) && out_->topics.judge(original) == TopicVerdict::promoted &&
           (route == nullptr || route->kind == Route::Kind::to);
  }

  [[nodiscard]] bool goes_both_ways(const std::string& topic) const {
    return is_copied_both_ways({*out_, *home_}, topic);
  }

  // Whether its link turns round. Other topics stay the target's own, with a copy on the source.
  [[nodiscard]] bool returns(const std::string& topic) const {
    return out_->topics.target_topic(home_->topics.target_topic(topic)) == topic && !goes_both_ways(topic);
  }

  Task<> list_returning() {
    const client::TopicLayouts topics = co_await home_->source_admin.describe_all();
    for (const auto& [name, layout] : topics) {
      if (is_chosen(name) && home_->topics.covers(name) && returns(name)) returning_.insert(name);
    }
  }

  void order_returning(Stage stage) {
    for (const std::string& topic : returning_) {
      if (stage_of(topic) == Stage::sealed) continue;
      const Promotion promotion{stage, false, wall_now()};
      home_->journal().note(state_record::topic_promotion(
          topic, stage == Stage::lifted ? std::nullopt : std::optional{promotion}));
    }
  }

  // Before anything is changed, the reverse flow may have no links yet, so this looks from the other side.
  Task<> preview(const ReversePlan& plan, report::Report& output) {
    const SiteGroups there = co_await read_groups(out_->target_groups, choice_->groups);
    std::set<std::string> topics;
    for (const auto& [topic, promotion] : out_->state().commands().overrides.promoted_topics) {
      if (is_data_(topic)) topics.insert({topic, out_->topics.target_topic(topic)});
    }
    std::vector<std::string> live;
    for (const std::string& group : there.live) {
      const auto reads = [&](const auto& entry) { return topics.contains(entry.first.topic); };
      if (out_->settings.groups.accepts(group) && std::ranges::any_of(there.positions.at(group), reads))
        live.push_back(group);
    }
    const std::string& site = out_->settings.target_alias;
    if (!live.empty())
      throw Error("{} has live consumers in {}, so stop them, or leave them out with --groups", site,
                  report::some_of(live));
    output.tables = {plan.links, table_of(plan.rescues)};
    output.summary = fmt::format(
        "This waits for the writers on {0}, copies home what {0} has gained, moves the groups to {1}, and "
        "resumes {2}.",
        site, out_->settings.source_alias, out_->settings.name());
  }

  Task<std::vector<Rescue>> rescue(const FlowSnapshot& snapshot) {
    std::vector<Rescue> rescues;
    for (const LinkSnapshot& link : snapshot.links) {
      if (!link.progress || !returning_.contains(link.ends.source.topic)) continue;
      Rescue& found = rescues.emplace_back(Rescue{link.ends.target, stayed_behind(*link.progress),
                                                  out_->topics.promotion(link.ends.target.topic).time});
      co_await count_rescue(*out_, found, mode_);
    }
    if (mode_ == RescueMode::append) {
      order_returning(Stage::sealed);
      co_await store_commands(*home_);
    }
    for (const Rescue& found : rescues) co_await save_rescue(*out_, *home_, found);
    co_return rescues;
  }

  Task<> resume(const FlowSnapshot& snapshot, const GroupPlan& groups) {
    co_await out_->mm2_offsets.read();
    Journal& journal = out_->journal();
    for (const LinkSnapshot& link : snapshot.links) {
      if (!link.progress || !returning_.contains(link.ends.source.topic)) continue;
      const TopicPartition& source = link.ends.target;
      const Offset end =
          co_await client::list_offset(out_->target_admin, link.ends.source, protocol::latest_timestamp);
      LinkProgress seed =
          turn_out(*link.progress, TargetOffset{end.value}, home_->target_admin.id(), link.ends.source.topic);
      if (const LinkProgress* before = out_->state().progress(source);
          before != nullptr && before->position.source_topic_id == seed.position.source_topic_id) {
        seed.position.lost = before->position.lost;
        seed.position.lost_count = before->position.lost_count;
        seed.position.skipped = before->position.skipped;
        seed.position.skipped_count = before->position.skipped_count;
      }
      // By these, other links into the partition know this one's earlier copies.
      if (const LinkProgress* before = out_->state().progress(source);
          before != nullptr && before->position.target_topic_id == seed.position.target_topic_id)
        seed.position.producers = before->position.producers;
      if (const Mm2Offset* mm2_offset = out_->mm2_offsets.find(source))
        seed.position.adopted_entry = mm2_offset->entry;
      for (client::Message& message : state_record::seed(source, seed)) journal.note(std::move(message));
    }
    // The source has that progress now, so the positions here follow it again.
    for (const GroupMove& move : groups.moves) {
      if (returning_.contains(move.source.topic) && move.result() >= move.wanted)
        journal.set_our_commit({move.group, move.source}, {TargetOffset{move.from.value}});
    }
    journal.set_source_cluster(home_->target_admin.id());
    co_await store_commands(*out_);

    const TopicTest is_promoted = [this](const std::string& topic) {
      return is_data_(topic) && out_->topics.judge(topic) == TopicVerdict::promoted;
    };
    const FlowSnapshot promoted = co_await take_snapshot(*out_, is_promoted, Contact::target_only);
    co_await lift_promotion(*out_, *choice_, promoted);
  }

  // The links that turned round stay promoted there, which keeps a topic of one name from going in a circle.
  Task<> end_reverse_flow() {
    const bool is_last = out_->state().commands().overrides.promoted_topics.empty();
    Journal& journal = home_->journal();
    if (is_last) journal.note(state_record::reversal({}, {}));
    for (const auto& [topic, route] : home_->state().commands().overrides.routes) {
      const bool is_home = route.kind == Route::Kind::to && route.failover != no_timestamp &&
                           out_->topics.judge(route.target) != TopicVerdict::promoted;
      if (is_last && (is_home || route.kind == Route::Kind::by_file)) {
        journal.note(state_record::route(topic, std::nullopt));
      } else if (is_home) {
        for (const std::string& name : {topic, route.target})
          journal.note(state_record::route(name, Route{Route::Kind::by_file}));
      }
    }
    co_await store_commands(*home_);
    if (is_last) out_->journal().note(state_record::reversed(false));
    co_await store_commands(*out_);
  }

  static report::Table links_table(const FlowSnapshot& snapshot) {
    report::Table table{"links", {"topic", "partition", "home_topic", "from", "offsets"}};
    for (const LinkSnapshot& link : snapshot.links) {
      if (!link.progress) continue;
      const LinkPosition& position = link.progress->position;
      const SourceOffset from =
          position.turns.empty() ? link.offsets.source_start : position.turns.back().source;
      table.rows.push_back({link.ends.source.topic, link.ends.source.partition, link.ends.target.topic, from,
                            position.source - from});
    }
    return table;
  }

  FlowContext* out_;
  FlowContext* home_;
  const Choice* choice_;
  RescueMode mode_;
  TopicTest is_data_;
  Handover handover_;
  std::set<std::string> returning_;  // By their names on the flow's target.
};

}  // namespace

Task<report::Report> fail_back(RoundTrip trip, const Choice& choice, Timeouts timeouts, RescueMode mode,
                               const Approve& approve) {
  Failback failback{trip, choice, timeouts, mode};
  co_return co_await failback.run(approve);
}

}  // namespace twinlog::mirror
