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
                                                     const FlowSnapshot& snapshot, bool accepts_unknown) {
  const TopicPolicy& policy = flow.topics;
  std::set<std::string> copies;
  for (const TopicPartition& source : flow.state().links()) copies.insert(policy.target_topic(source.topic));
  const TopicTest is_chosen = data_topics(flow, choice.topics);
  std::vector<TopicPartition> partitions;
  for (const auto& [name, layout] : snapshot.target) {
    if (copies.contains(name) || !is_chosen(name) || !policy.filter.accepts(name)) continue;
    for (const TopicPartition& each : layout.partitions(name)) partitions.push_back(each);
  }
  const client::ListedOffsets ends =
      co_await client::list_offsets(flow.target_admin, partitions, protocol::latest_timestamp);
  std::map<std::string, std::int64_t> sums;
  for (const auto& [partition, end] : ends)
    sums[partition.topic] += end.failure && accepts_unknown ? 0 : end.get().value;
  co_return sums;
}

// The copies' partitions that no link has, and that hold records.
Task<std::vector<std::string>> written_new_partitions(FlowContext& flow, const FlowSnapshot& snapshot) {
  std::vector<TopicPartition> partitions;
  for (const std::string& topic : snapshot.topics()) {
    const std::string copy = flow.topics.target_topic(topic);
    const client::TopicLayout* layout = find_in(snapshot.target, copy);
    for (std::int32_t index = 0; layout != nullptr && index < std::ssize(layout->leaders); ++index) {
      if (flow.state().links_into({copy, index}).empty() && snapshot.find({topic, index}) == nullptr)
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
Task<> open_kept_topics(FlowContext& flow, FlowSnapshot& snapshot) {
  std::set<std::string> copies;
  for (LinkSnapshot& link : snapshot.links) {
    if (!link.progress || !flow.preserves(link.ends.source.topic)) continue;
    copies.insert(link.ends.target.topic);
    const TargetOffset end{link.progress->position.source.value};
    if (end <= link.offsets.target_end) continue;
    const records::Batch filler =
        records::BatchBuilder{{.base_offset = on_wire(end - 1), .leader_epoch = records::keeps_its_offset}}
            .finish();
    co_await client::produce(flow.target, link.ends.target, filler);
    link.offsets.target_end = end;
  }
  for (const std::string& topic : copies) co_await reserve_topic(flow.target_admin, topic, false);
}

Task<> promote(FlowContext& flow, const Choice& choice, FlowSnapshot& snapshot, Promotion promotion) {
  co_await open_kept_topics(flow, snapshot);
  const std::map<std::string, std::int64_t> own = co_await own_topics(flow, choice, snapshot, true);
  Journal& journal = flow.journal();
  const TopicPolicy& policy = flow.topics;
  for (const auto& [topic, ends] : own) {
    // One that an earlier failover covers has gained records since, or is new.
    if (policy.promotion(topic).stage != Stage::done && !flow.state().commands().own_topics.contains(topic))
      journal.note(state_record::own_topic(topic, ends));
  }
  for (const LinkSnapshot& link : snapshot.links) {
    journal.note(state_record::cut(
        link.ends.source,
        Cut{snapshot.has_source ? link.offsets.source_end : SourceOffset{}, link.offsets.target_end}));
  }
  for (const std::string& topic : snapshot.topics())
    journal.note(state_record::topic_promotion(topic, promotion));
  journal.note(state_record::promotion(choice.topics.include(), promotion));
  co_await store_commands(flow);
}

report::Report describe(const FlowContext& flow, const FlowSnapshot& snapshot, const GroupPlan& groups,
                        bool force) {
  report::Report output = report_about(flow.settings);
  output.facts.emplace_back("forced", force);
  report::Table links{
      "links",
      {"topic", "partition", "target_topic", "last_copied", "target_end", "lag", "unplaced", "may_be_lost"}};
  for (const LinkSnapshot& link : snapshot.links) {
    report::Row& row = links.rows.emplace_back(report::Row{link.ends.source.topic,
                                                           link.ends.source.partition,
                                                           link.ends.target.topic,
                                                           {},
                                                           link.offsets.target_end,
                                                           {},
                                                           {},
                                                           {}});
    if (snapshot.has_source) row[5] = link.lag();
    if (!link.progress) continue;
    const LinkPosition& position = link.progress->position;
    if (const auto last = link.progress->map.last()) row[3] = last->run.source_end() - 1;
    if (!force) continue;
    const std::int64_t unplaced =
        position.settled ? 0 : std::max<std::int64_t>(link.offsets.target_end - position.target, 0);
    row[6] = unplaced;
    row[7] =
        fmt::format("all from {}offset {}", unplaced > 0 ? "about " : "", (position.source + unplaced).value);
  }
  output.tables = {std::move(links), table_of(groups.moves)};
  output.warnings = groups.warnings;
  const auto inexact = std::ranges::count(groups.moves, false, &GroupMove::exact);
  if (force) {
    output.warnings.push_back(
        fmt::format("records that {0} took after the last one copied are not on {1}; `twinlog failback` "
                    "rescues them if {0} comes back",
                    flow.settings.source_alias, flow.settings.target_alias));
    if (!flow.settings.emit_checkpoints && !flow.settings.sync_group_offsets)
      output.warnings.emplace_back(
          "the flow has neither checkpoints nor group sync, so no group's position is known");
    if (inexact > 0)
      output.warnings.push_back(report::count_of(inexact, "position") +
                                " inexact: those groups may read records again, and skip none");
  }
  return output;
}

Task<GroupPlan> plan_from_target(FlowContext& flow, const Choice& choice, const FlowSnapshot& snapshot) {
  const SiteGroups on_target = co_await read_groups(flow.target_groups, choice.groups);
  const Checkpoints checkpoints = co_await read_checkpoints(flow, choice.groups);
  GroupPlan plan{last_known_moves({snapshot, flow.state(), flow.settings.groups, on_target}, checkpoints,
                                  flow.settings.keeps_offsets)};
  warn_of_live_groups(flow.settings, on_target, plan);
  co_return plan;
}

Task<GroupPlan> plan_groups(FlowContext& flow, const Choice& choice, const Handover& handover,
                            const FlowSnapshot& snapshot) {
  return snapshot.has_source ? check_handover(flow, handover, snapshot)
                             : plan_from_target(flow, choice, snapshot);
}

bool has_done_promotion(const FlowContext& flow, const Choice& choice) {
  return std::ranges::any_of(flow.state().commands().overrides.promoted_topics,
                             [&](const auto& entry) { return choice.topics.accepts(entry.first); });
}

}  // namespace

Task<report::Report> fail_over(FlowContext& flow, const Choice& choice, Timeouts timeouts, bool force,
                               const Approve& approve) {
  const FlowSettings& settings = flow.settings;
  Promotion promotion{Stage::done, force, wall_now()};
  const TopicTest is_data = data_topics(flow, choice.topics);
  const auto order = [&](Stage stage) {
    flow.journal().note(state_record::promotion(choice.topics.include(), {stage, force, promotion.time}));
  };
  const TopicTest is_chosen = [&](const std::string& topic) {
    return is_data(topic) && flow.topics.promotion(topic).stage != Stage::done;
  };
  const Handover handover{is_chosen, is_chosen, choice.groups, settings.groups, timeouts, order};
  const Contact contact = force ? Contact::target_only : Contact::both_sites;

  FlowSnapshot snapshot = co_await take_snapshot(flow, is_chosen, contact);
  if (snapshot.links.empty()) {
    if (!has_done_promotion(flow, choice))
      throw Error("{} has copied no topic that matches, so there is nothing to fail over", settings.name());
    report::Report output = describe(flow, snapshot, {}, false);
    mark_applied(output, settings.name() + " is failed over already.");
    co_return output;
  }
  GroupPlan groups = co_await plan_groups(flow, choice, handover, snapshot);
  report::Report plan = describe(flow, snapshot, groups, force);
  plan.summary = fmt::format(
      "This {}stops {} of {} for good, and moves the groups to {}.", force ? "" : "waits for the writers, ",
      report::count_of(std::ssize(snapshot.links), "link"), settings.name(), settings.target_alias);
  if (!approve(plan)) co_return plan;

  if (force) {
    order(Stage::stopping);
    co_await store_commands(flow);
    co_await await_workers(flow);
    snapshot = co_await take_snapshot(flow, is_chosen, contact);
  } else {
    snapshot = co_await drain(flow, handover);
  }
  snapshot.require_responses();
  std::optional<Error> refusal;
  try {
    groups = co_await plan_groups(flow, choice, handover, snapshot);
  } catch (const Error& error) {
    refusal = error;
  }
  if (refusal) {
    if (!force) order(Stage::lifted);
    co_await store_commands(flow);
    throw_if_failed(refusal);
  }
  co_await commit_moves(flow, groups);
  co_await promote(flow, choice, snapshot, promotion);

  report::Report output = describe(flow, snapshot, groups, force);
  mark_applied(output, fmt::format("{} is failed over. Start the consumers and producers on {}.",
                                   settings.name(), settings.target_alias));
  co_return output;
}

Task<> lift_promotion(FlowContext& flow, const Choice& choice, const FlowSnapshot& snapshot) {
  const Commands& commands = flow.state().commands();
  for (const std::string& topic : snapshot.topics()) {
    if (flow.preserves(topic))
      co_await reserve_topic(flow.target_admin, flow.topics.target_topic(topic), true);
  }
  Journal& journal = flow.journal();
  journal.note(state_record::promotion(choice.topics.include(), {}));
  for (const auto& [topic, promotion] : commands.overrides.promoted_topics) {
    if (choice.topics.accepts(topic)) journal.note(state_record::topic_promotion(topic, std::nullopt));
  }
  for (const auto& [source, cut] : commands.cuts) {
    if (choice.topics.accepts(source.topic)) journal.note(state_record::cut(source, std::nullopt));
  }
  for (const auto& [topic, ends] : commands.own_topics) {
    if (choice.topics.accepts(topic)) journal.note(state_record::own_topic(topic, std::nullopt));
  }
  co_await store_commands(flow);
}

Task<report::Report> undo_failover(FlowContext& flow, const Choice& choice, const Approve& approve) {
  const FlowSettings& settings = flow.settings;
  const TopicTest is_data = data_topics(flow, choice.topics);
  const TopicTest is_chosen = [&](const std::string& topic) {
    return is_data(topic) && flow.topics.judge(topic) == TopicVerdict::promoted;
  };
  const FlowSnapshot snapshot = co_await take_snapshot(flow, is_chosen, Contact::target_only);
  snapshot.require_responses();
  report::Report output = report_about(settings);
  report::Table& table = output.tables.emplace_back(report::Table{"topics", {"topic"}});
  for (const std::string& topic : snapshot.topics()) table.rows.push_back({topic});
  if (snapshot.links.empty()) {
    mark_applied(output, "No such topic of " + settings.name() + " is failed over.");
    co_return output;
  }

  const Commands& commands = flow.state().commands();
  if (commands.is_reversed)
    throw Error("{} has been reversed, so it cannot be undone; run `twinlog failback`", settings.name());
  std::vector<std::string> written;
  for (const LinkSnapshot& link : snapshot.links) {
    const Cut* cut = find_in(commands.cuts, link.ends.source);
    // A copy that was made anew has nothing to do with the cut.
    const bool is_done = flow.topics.promotion(link.ends.source.topic).stage == Stage::done;
    const TargetOffset before =
        cut != nullptr && !link.has_stale_progress ? cut->target_end : TargetOffset{0};
    if (is_done && link.offsets.target_end > before) written.push_back(to_string(link.ends.target));
  }
  const std::vector<std::string> added = co_await written_new_partitions(flow, snapshot);
  written.insert(written.end(), added.begin(), added.end());
  const std::map<std::string, std::int64_t> own = co_await own_topics(flow, choice, snapshot, false);
  for (const auto& [topic, ends] : own) {
    const std::int64_t* before = find_in(commands.own_topics, topic);
    const bool takes_its_place = before == nullptr || snapshot.find({topic, 0}) != nullptr;
    if (flow.topics.promotion(topic).stage == Stage::done && takes_its_place &&
        ends > (before == nullptr ? 0 : *before))
      written.push_back(topic);
  }
  if (!written.empty()) {
    throw Error(
        "{} has taken writes since the failover, in {}, so it cannot be undone; run `twinlog failback`",
        settings.target_alias, report::some_of(written));
  }
  output.summary = fmt::format("This resumes {} of {}.", report::count_of(std::ssize(snapshot.links), "link"),
                               settings.name());
  if (!approve(output)) co_return output;
  co_await lift_promotion(flow, choice, snapshot);
  mark_applied(output, settings.name() + " is mirroring again.");
  co_return output;
}

}  // namespace twinlog::mirror
