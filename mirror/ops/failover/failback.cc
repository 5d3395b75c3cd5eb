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
  Failback(RoundTrip trip, const Choice& choice, Patience patience, RescueMode mode)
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
              return home_->settings.topics.is_detoured(topic) || goes_both_ways(topic);
            },
        .chosen_groups = choice.groups,
        .followed_groups = trip.out.settings.groups,
        .patience = patience,
        .order = [this](Stage stage) { order_returning(stage); }};
  }

  Task<report::Sheet> run(const Approve& approve) {
    const RoundTrip trip{*out_, *home_};
    const ReversePlan plan = co_await plan_reverse(trip, *choice_, mode_);
    report::Sheet sheet = sheet_about(home_->settings);
    if (plan.promoted_links == 0) {
      if (out_->state().orders().is_reversed && approve(sheet)) co_await end_way_home();
      mark_applied(sheet, fmt::format("No such topic of {} is failed over, so there is nothing to fail back.",
                                      out_->settings.name()));
      co_return sheet;
    }
    co_await preview(plan, sheet);
    if (!approve(sheet)) co_return sheet;

    co_await apply_reverse(trip, *choice_, plan, mode_);
    co_await list_returning();
    const Picture drained = co_await drain(*home_, handover_);
    GroupPlan groups = co_await check_handover(*home_, handover_, drained);
    co_await commit_moves(*home_, groups);

    const TopicTest sealed_or_not = [this](const std::string& topic) { return is_chosen(topic); };
    const Picture returned = co_await take_picture(*home_, sealed_or_not);
    returned.require_answers();
    const std::vector<Rescue> rescues = co_await rescue(returned);
    co_await resume(returned, groups);
    co_await end_way_home();

    sheet.tables = {links_table(returned), table_of(rescues), table_of(groups.moves)};
    sheet.warnings = groups.warnings;
    mark_applied(sheet, fmt::format("{} is mirroring again. Start the consumers and producers on {}.",
                                    out_->settings.name(), out_->settings.source_alias));
    co_return sheet;
  }

 private:
  [[nodiscard]] Stage stage_of(const std::string& topic) const {
    return home_->settings.topics.promotion(topic).stage;
  }

  // The topic on the flow's source that this one of its target is the copy of, or stands in for.
  [[nodiscard]] std::string original_of(const std::string& topic) const {
    const Route* route = home_->state().orders().detours.route(topic);
    return route != nullptr && route->kind == Route::Kind::to ? route->target : topic;
  }

  [[nodiscard]] bool is_chosen(const std::string& topic) const {
    const std::string original = original_of(topic);
    const Route* route = home_->state().orders().detours.route(topic);
    return is_data_(original) && out_->settings.topics.judge(original) == TopicVerdict::promoted &&
           (route == nullptr || route->kind == Route::Kind::to);
  }

  [[nodiscard]] bool goes_both_ways(const std::string& topic) const {
    return is_copied_both_ways({*out_, *home_}, topic);
  }

  // Whether its link turns round. Other topics stay the target's own, with a copy on the source.
  [[nodiscard]] bool returns(const std::string& topic) const {
    return out_->settings.topics.target_topic(home_->settings.topics.target_topic(topic)) == topic &&
           !goes_both_ways(topic);
  }

  Task<> list_returning() {
    const client::TopicLayouts topics = co_await home_->source_admin.describe_all();
    for (const auto& [name, layout] : topics) {
      if (is_chosen(name) && home_->settings.topics.covers(name) && returns(name)) returning_.insert(name);
    }
  }

  void order_returning(Stage stage) {
    for (const std::string& topic : returning_) {
      if (stage_of(topic) == Stage::sealed) continue;
      const Promotion promotion{stage, false, wall_now()};
      home_->journal().note(
          order::topic_promotion(topic, stage == Stage::lifted ? std::nullopt : std::optional{promotion}));
    }
  }

  // Before anything is changed, the way home may have no links yet, so this looks from the other side.
  Task<> preview(const ReversePlan& plan, report::Sheet& sheet) {
    const SiteGroups there = co_await read_groups(out_->target_groups, choice_->groups);
    std::set<std::string> topics;
    for (const auto& [topic, promotion] : out_->state().orders().detours.promoted_topics) {
      if (is_data_(topic)) topics.insert({topic, out_->settings.topics.target_topic(topic)});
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
    sheet.tables = {plan.links, table_of(plan.rescues)};
    sheet.summary = fmt::format(
        "This waits for the writers on {0}, copies home what {0} has gained, moves the groups to {1}, and "
        "resumes {2}.",
        site, out_->settings.source_alias, out_->settings.name());
  }

  Task<std::vector<Rescue>> rescue(const Picture& picture) {
    std::vector<Rescue> rescues;
    for (const PicturedLink& link : picture.links) {
      if (!link.ledger || !returning_.contains(link.ends.source.topic)) continue;
      Rescue& found =
          rescues.emplace_back(Rescue{link.ends.target, stayed_behind(*link.ledger),
                                      out_->settings.topics.promotion(link.ends.target.topic).time});
      co_await count_rescue(*out_, found, mode_);
    }
    if (mode_ == RescueMode::append) {
      order_returning(Stage::sealed);
      co_await store_orders(*home_);
    }
    for (const Rescue& found : rescues) co_await save_rescue(*out_, *home_, found);
    co_return rescues;
  }

  Task<> resume(const Picture& picture, const GroupPlan& groups) {
    co_await out_->mm2_positions.read();
    Journal& journal = out_->journal();
    for (const PicturedLink& link : picture.links) {
      if (!link.ledger || !returning_.contains(link.ends.source.topic)) continue;
      const TopicPartition& source = link.ends.target;
      const Offset end =
          co_await client::list_offset(out_->target_admin, link.ends.source, protocol::latest_timestamp);
      Ledger seed =
          turn_out(*link.ledger, TargetOffset{end.value}, home_->target_admin.id(), link.ends.source.topic);
      if (const Ledger* before = out_->state().ledger(source);
          before != nullptr && before->progress.source_topic_id == seed.progress.source_topic_id) {
        seed.progress.lost = before->progress.lost;
        seed.progress.lost_count = before->progress.lost_count;
        seed.progress.skipped = before->progress.skipped;
        seed.progress.skipped_count = before->progress.skipped_count;
      }
      if (const Mm2Position* position = out_->mm2_positions.find(source))
        seed.progress.adopted_entry = position->entry;
      for (client::Message& message : order::seed(source, seed)) journal.note(std::move(message));
    }
    // The source has that progress now, so the positions here follow it again.
    for (const GroupMove& move : groups.moves) {
      if (returning_.contains(move.source.topic) && move.result() >= move.wanted)
        journal.set_our_commit({move.group, move.source}, {TargetOffset{move.from.value}});
    }
    journal.set_source_cluster(home_->target_admin.id());
    co_await store_orders(*out_);

    const TopicTest is_promoted = [this](const std::string& topic) {
      return is_data_(topic) && out_->settings.topics.judge(topic) == TopicVerdict::promoted;
    };
    const Picture promoted = co_await take_picture(*out_, is_promoted, Contact::target_only);
    co_await lift_promotion(*out_, *choice_, promoted);
  }

  // The links that turned round stay promoted there, which keeps a topic of one name from going in a circle.
  Task<> end_way_home() {
    const bool is_last = out_->state().orders().detours.promoted_topics.empty();
    Journal& journal = home_->journal();
    if (is_last) journal.note(order::reversal({}, {}));
    for (const auto& [topic, route] : home_->state().orders().detours.routes) {
      const bool is_home = route.kind == Route::Kind::to && route.failover != no_timestamp &&
                           out_->settings.topics.judge(route.target) != TopicVerdict::promoted;
      if (is_last && (is_home || route.kind == Route::Kind::by_file)) {
        journal.note(order::route(topic, std::nullopt));
      } else if (is_home) {
        for (const std::string& name : {topic, route.target})
          journal.note(order::route(name, Route{Route::Kind::by_file}));
      }
    }
    co_await store_orders(*home_);
    if (is_last) out_->journal().note(order::reversed(false));
    co_await store_orders(*out_);
  }

  static report::Table links_table(const Picture& picture) {
    report::Table table{"links", {"topic", "partition", "home_topic", "from", "offsets"}};
    for (const PicturedLink& link : picture.links) {
      if (!link.ledger) continue;
      const Progress& progress = link.ledger->progress;
      const SourceOffset from =
          progress.turns.empty() ? link.survey.source_start : progress.turns.back().source;
      table.rows.push_back({link.ends.source.topic, link.ends.source.partition, link.ends.target.topic, from,
                            progress.source - from});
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

Task<report::Sheet> fail_back(RoundTrip trip, const Choice& choice, Patience patience, RescueMode mode,
                              const Approve& approve) {
  Failback failback{trip, choice, patience, mode};
  co_return co_await failback.run(approve);
}

}  // namespace twinlog::mirror
