#include "mirror/ops/failover/failover.h"

#include <algorithm>

#include "common/client/offsets.h"
#include "common/records/batch_builder.h"
#include "mirror/ops/commands/holds.h"
#include "mirror/sync/kept_offsets.h"

namespace twinlog::mirror {
namespace {

using Stage = Promotion::Stage;

// The target's topics that applications could write to in place of the chosen ones, apart from the copies.
// Each has the sum of its partitions' ends. A sum that is too low at the failover only makes an undo refuse.
Task<std::map<std::string, std::int64_t>> own_topics(FlowContext& flow, const Choice& choice,
                                                     const Picture& picture, bool accepts_unknown) {
  const TopicPolicy& policy = flow.settings.topics;
  std::set<std::string> copies;
  for (const TopicPartition& source : flow.state().links()) copies.insert(policy.target_topic(source.topic));
  const TopicTest is_chosen = data_topics(flow, choice.topics);
  std::vector<TopicPartition> partitions;
  for (const auto& [name, layout] : picture.target) {
    if (copies.contains(name) || !is_chosen(name) || !policy.filter.accepts(name)) continue;
    for (std::int32_t index = 0; index < std::ssize(layout.leaders); ++index)
      partitions.push_back({name, index});
  }
  const client::ListedOffsets ends =
      co_await client::list_offsets(flow.target_admin, partitions, protocol::latest_timestamp);
  std::map<std::string, std::int64_t> sums;
  for (const auto& [partition, end] : ends)
    sums[partition.topic] += end.failure && accepts_unknown ? 0 : end.get().value;
  co_return sums;
}

// The copies' partitions that no link has, and that hold records.
Task<std::vector<std::string>> written_new_partitions(FlowContext& flow, const Picture& picture) {
  std::vector<TopicPartition> partitions;
  for (const std::string& topic : picture.topics()) {
    const std::string copy = flow.settings.topics.target_topic(topic);
    const client::TopicLayout* layout = find_in(picture.target, copy);
    for (std::int32_t index = 0; layout != nullptr && index < std::ssize(layout->leaders); ++index) {
      if (flow.state().links_into({copy, index}).empty() && picture.find({topic, index}) == nullptr)
        partitions.push_back({copy, index});
    }
  }
  const client::ListedOffsets ends =
      co_await client::list_offsets(flow.target_admin, partitions, protocol::latest_timestamp);
  std::vector<std::string> written;
  for (const auto& [partition, end] : ends) {
    if (end.get() != Offset{0}) written.push_back(to_string(partition));
  }
  co_return written;
}

// An application that stored the offset after the source's last markers must find it in range.
Task<> open_kept_topics(FlowContext& flow, Picture& picture) {
  std::set<std::string> copies;
  for (PicturedLink& link : picture.links) {
    if (!link.ledger || !flow.settings.preserves(link.ends.source.topic)) continue;
    copies.insert(link.ends.target.topic);
    const TargetOffset end{link.ledger->progress.source.value};
    if (end <= link.survey.target_end) continue;
    const records::Batch filler =
        records::BatchBuilder{{.base_offset = on_wire(end - 1), .leader_epoch = records::keeps_its_offset}}
            .finish();
    co_await client::produce(flow.target, link.ends.target, filler);
    link.survey.target_end = end;
  }
  for (const std::string& topic : copies) co_await reserve_topic(flow.target_admin, topic, false);
}

Task<> promote(FlowContext& flow, const Choice& choice, Picture& picture, Promotion promotion) {
  co_await open_kept_topics(flow, picture);
  const std::map<std::string, std::int64_t> own = co_await own_topics(flow, choice, picture, true);
  Journal& journal = flow.journal();
  const TopicPolicy& policy = flow.settings.topics;
  for (const auto& [topic, ends] : own) {
    // One that an earlier failover covers has gained records since, or is new.
    if (policy.promotion(topic).stage != Stage::done && !flow.state().orders().own_topics.contains(topic))
      journal.note(order::own_topic(topic, ends));
  }
  for (const PicturedLink& link : picture.links) {
    journal.note(order::cut(
        link.ends.source,
        Cut{picture.has_source ? link.survey.source_end : SourceOffset{}, link.survey.target_end}));
  }
  for (const std::string& topic : picture.topics()) journal.note(order::topic_promotion(topic, promotion));
  journal.note(order::promotion(choice.topics.include(), promotion));
  co_await store_orders(flow);
}

report::Sheet describe(const FlowContext& flow, const Picture& picture, const GroupPlan& groups, bool force) {
  report::Sheet sheet = sheet_about(flow.settings);
  sheet.facts.emplace_back("forced", force);
  report::Table links{
      "links",
      {"topic", "partition", "target_topic", "last_copied", "target_end", "lag", "unplaced", "may_be_lost"}};
  for (const PicturedLink& link : picture.links) {
    report::Row& row = links.rows.emplace_back(report::Row{link.ends.source.topic,
                                                           link.ends.source.partition,
                                                           link.ends.target.topic,
                                                           {},
                                                           link.survey.target_end,
                                                           {},
                                                           {},
                                                           {}});
    if (picture.has_source) row[5] = link.lag();
    if (!link.ledger) continue;
    const Progress& progress = link.ledger->progress;
    if (const auto last = link.ledger->map.last()) row[3] = last->run.source_end() - 1;
    if (!force) continue;
    const std::int64_t unplaced =
        progress.settled ? 0 : std::max<std::int64_t>(link.survey.target_end - progress.target, 0);
    row[6] = unplaced;
    row[7] =
        fmt::format("all from {}offset {}", unplaced > 0 ? "about " : "", (progress.source + unplaced).value);
  }
  sheet.tables = {std::move(links), table_of(groups.moves)};
  sheet.warnings = groups.warnings;
  const auto inexact = std::ranges::count(groups.moves, false, &GroupMove::exact);
  if (force) {
    sheet.warnings.push_back(
        fmt::format("records that {0} took after the last one copied are not on {1}; `twinlog failback` "
                    "rescues them if {0} comes back",
                    flow.settings.source_alias, flow.settings.target_alias));
    if (!flow.settings.emit_checkpoints && !flow.settings.sync_group_offsets)
      sheet.warnings.emplace_back(
          "the flow has neither checkpoints nor group sync, so no group's position is known");
    if (inexact > 0)
      sheet.warnings.push_back(report::count_of(inexact, "position") +
                               " inexact: those groups may read records again, and skip none");
  }
  return sheet;
}

Task<GroupPlan> plan_from_target(FlowContext& flow, const Choice& choice, const Picture& picture) {
  const SiteGroups on_target = co_await read_groups(flow.target_groups, choice.groups);
  const Checkpoints checkpoints = co_await read_checkpoints(flow, choice.groups);
  GroupPlan plan{last_known_moves({picture, flow.state(), flow.settings.groups, on_target}, checkpoints,
                                  flow.settings.keeps_offsets)};
  warn_of_live_groups(flow.settings, on_target, plan);
  co_return plan;
}

Task<GroupPlan> plan_groups(FlowContext& flow, const Choice& choice, const Handover& handover,
                            const Picture& picture) {
  return picture.has_source ? check_handover(flow, handover, picture)
                            : plan_from_target(flow, choice, picture);
}

bool has_done_promotion(const FlowContext& flow, const Choice& choice) {
  return std::ranges::any_of(flow.state().orders().detours.promoted_topics,
                             [&](const auto& entry) { return choice.topics.accepts(entry.first); });
}

}  // namespace

Task<report::Sheet> fail_over(FlowContext& flow, const Choice& choice, Patience patience, bool force,
                              const Approve& approve) {
  const FlowSettings& settings = flow.settings;
  Promotion promotion{Stage::done, force, wall_now()};
  const TopicTest is_data = data_topics(flow, choice.topics);
  const auto order = [&](Stage stage) {
    flow.journal().note(order::promotion(choice.topics.include(), {stage, force, promotion.time}));
  };
  const TopicTest is_chosen = [&](const std::string& topic) {
    return is_data(topic) && settings.topics.promotion(topic).stage != Stage::done;
  };
  const Handover handover{is_chosen, is_chosen, choice.groups, settings.groups, patience, order};
  const Contact contact = force ? Contact::target_only : Contact::both_sites;

  Picture picture = co_await take_picture(flow, is_chosen, contact);
  if (picture.links.empty()) {
    if (!has_done_promotion(flow, choice))
      throw Error("{} has copied no topic that matches, so there is nothing to fail over", settings.name());
    report::Sheet sheet = describe(flow, picture, {}, false);
    mark_applied(sheet, settings.name() + " is failed over already.");
    co_return sheet;
  }
  GroupPlan groups = co_await plan_groups(flow, choice, handover, picture);
  report::Sheet plan = describe(flow, picture, groups, force);
  plan.summary = fmt::format(
      "This {}stops {} of {} for good, and moves the groups to {}.", force ? "" : "waits for the writers, ",
      report::count_of(std::ssize(picture.links), "link"), settings.name(), settings.target_alias);
  if (!approve(plan)) co_return plan;

  if (force) {
    order(Stage::stopping);
    co_await store_orders(flow);
    co_await await_workers(flow);
    picture = co_await take_picture(flow, is_chosen, contact);
  } else {
    picture = co_await drain(flow, handover);
  }
  picture.require_answers();
  std::exception_ptr refusal;
  try {
    groups = co_await plan_groups(flow, choice, handover, picture);
  } catch (const Error&) {
    refusal = std::current_exception();
  }
  if (refusal) {
    if (!force) order(Stage::lifted);
    co_await store_orders(flow);
    std::rethrow_exception(refusal);
  }
  co_await commit_moves(flow, groups);
  co_await promote(flow, choice, picture, promotion);

  report::Sheet sheet = describe(flow, picture, groups, force);
  mark_applied(sheet, fmt::format("{} is failed over. Start the consumers and producers on {}.",
                                  settings.name(), settings.target_alias));
  co_return sheet;
}

Task<> lift_promotion(FlowContext& flow, const Choice& choice, const Picture& picture) {
  const Orders& orders = flow.state().orders();
  for (const std::string& topic : picture.topics()) {
    if (flow.settings.preserves(topic))
      co_await reserve_topic(flow.target_admin, flow.settings.topics.target_topic(topic), true);
  }
  Journal& journal = flow.journal();
  journal.note(order::promotion(choice.topics.include(), {}));
  for (const auto& [topic, promotion] : orders.detours.promoted_topics) {
    if (choice.topics.accepts(topic)) journal.note(order::topic_promotion(topic, std::nullopt));
  }
  for (const auto& [source, cut] : orders.cuts) {
    if (choice.topics.accepts(source.topic)) journal.note(order::cut(source, std::nullopt));
  }
  for (const auto& [topic, ends] : orders.own_topics) {
    if (choice.topics.accepts(topic)) journal.note(order::own_topic(topic, std::nullopt));
  }
  co_await store_orders(flow);
}

Task<report::Sheet> undo_failover(FlowContext& flow, const Choice& choice, const Approve& approve) {
  const FlowSettings& settings = flow.settings;
  const TopicTest is_data = data_topics(flow, choice.topics);
  const TopicTest is_chosen = [&](const std::string& topic) {
    return is_data(topic) && settings.topics.judge(topic) == TopicVerdict::promoted;
  };
  const Picture picture = co_await take_picture(flow, is_chosen, Contact::target_only);
  picture.require_answers();
  report::Sheet sheet = sheet_about(settings);
  report::Table& table = sheet.tables.emplace_back(report::Table{"topics", {"topic"}});
  for (const std::string& topic : picture.topics()) table.rows.push_back({topic});
  if (picture.links.empty()) {
    mark_applied(sheet, "No such topic of " + settings.name() + " is failed over.");
    co_return sheet;
  }

  const Orders& orders = flow.state().orders();
  if (orders.is_reversed)
    throw Error("{} has been reversed, so it cannot be undone; run `twinlog failback`", settings.name());
  std::vector<std::string> written;
  for (const PicturedLink& link : picture.links) {
    const Cut* cut = find_in(orders.cuts, link.ends.source);
    // A copy that was made anew has nothing to do with the cut.
    const bool is_done = settings.topics.promotion(link.ends.source.topic).stage == Stage::done;
    const TargetOffset before = cut != nullptr && !link.has_stale_ledger ? cut->target_end : TargetOffset{0};
    if (is_done && link.survey.target_end > before) written.push_back(to_string(link.ends.target));
  }
  const std::vector<std::string> added = co_await written_new_partitions(flow, picture);
  written.insert(written.end(), added.begin(), added.end());
  const std::map<std::string, std::int64_t> own = co_await own_topics(flow, choice, picture, false);
  for (const auto& [topic, ends] : own) {
    const std::int64_t* before = find_in(orders.own_topics, topic);
    const bool takes_its_place = before == nullptr || picture.find({topic, 0}) != nullptr;
    if (settings.topics.promotion(topic).stage == Stage::done && takes_its_place &&
        ends > (before == nullptr ? 0 : *before))
      written.push_back(topic);
  }
  if (!written.empty()) {
    throw Error(
        "{} has taken writes since the failover, in {}, so it cannot be undone; run `twinlog failback`",
        settings.target_alias, report::some_of(written));
  }
  sheet.summary = fmt::format("This resumes {} of {}.", report::count_of(std::ssize(picture.links), "link"),
                              settings.name());
  if (!approve(sheet)) co_return sheet;
  co_await lift_promotion(flow, choice, picture);
  mark_applied(sheet, settings.name() + " is mirroring again.");
  co_return sheet;
}

}  // namespace twinlog::mirror
