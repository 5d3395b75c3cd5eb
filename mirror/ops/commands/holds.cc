#include "mirror/ops/commands/holds.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

bool was_skipped(const LinkSnapshot& link, SourceOffset offset, const State& state) {
  const Reset* reset = state.last_reset(link.ends.source);
  return reset != nullptr && reset->skips_from.known() && reset->to == offset + 1;
}

}  // namespace

report::Report report_about(const FlowSettings& flow) {
  return {.facts = {{"source", flow.source_alias}, {"target", flow.target_alias}, {"applied", false}}};
}

void mark_applied(report::Report& output, std::string summary) {
  std::ranges::find(output.facts, "applied", [](const auto& fact) { return fact.first; })->second = true;
  output.summary = std::move(summary);
}

Task<report::Report> set_paused(FlowContext& flow, const Choice& choice, bool pauses, const Operator& who) {
  const TopicTest is_chosen = [&](const std::string& topic) { return choice.topics.accepts(topic); };
  const FlowSnapshot snapshot = co_await take_snapshot(flow, is_chosen, Contact::target_only);
  report::Report output = report_about(flow.settings);
  report::Table table{"topics"};
  for (const std::string& topic : snapshot.topics()) {
    table.add({{"topic", topic}, {"was_paused", flow.topics.is_paused(topic)}, {"paused", pauses}});
    if (flow.topics.judge(topic) == TopicVerdict::promoted)
      output.warnings.push_back(topic +
                                " is failed over, and stays stopped until a failback or `failover --undo`");
  }
  if (table.rows.empty())
    output.warnings.emplace_back(
        "no topic that the flow has copied matches; the command holds for any that does later");
  const std::string topics = report::count_of(std::ssize(table.rows), "topic");
  output.tables.push_back(std::move(table));
  output.summary =
      fmt::format("This {} {} of {}.", pauses ? "pauses" : "resumes", topics, flow.settings.name());
  if (!who.approves(output)) co_return output;

  flow.journal().note(state_record::pause(choice.topics.include(), pauses));
  const std::string done =
      fmt::format("{} {} of {}.", pauses ? "Paused" : "Resumed", topics, flow.settings.name());
  flow.journal().note(
      state_record::event(who.does(pauses ? Operation::pause : Operation::resume, choice.topics, done)));
  co_await store_commands(flow);
  if (pauses) co_await await_workers(flow);
  mark_applied(output, done);
  co_return output;
}

Task<report::Report> skip_record(FlowContext& flow, const Choice& choice, SkipRequest request,
                                 const Operator& who) {
  const FlowSnapshot snapshot =
      co_await take_snapshot(flow, data_topics(flow, choice.topics), Contact::target_only);
  report::Report output = report_about(flow.settings);
  report::Table& table = output.tables.emplace_back(report::Table{"records"});
  std::vector<client::Message> commands;
  std::vector<std::string> names;
  for (const LinkSnapshot& link : snapshot.links) {
    const TopicPartition& source = link.ends.source;
    if (request.partition.value_or(source.partition) != source.partition || !link.progress) continue;
    if (request.offset.known() && was_skipped(link, request.offset, flow.state())) {
      mark_applied(output, "That record has been skipped already.");
      co_return output;
    }
    const Stall* stall = find_in(flow.state().commands().stalls, source);
    const LinkPosition& position = link.progress->position;
    if (stall == nullptr || !stall->is_refused_record || stall->offset < position.source) continue;
    if (request.offset.known() && request.offset != stall->offset) continue;
    table.add({{"topic", source.topic},
               {"partition", source.partition},
               {"offset", stall->offset},
               {"reason", stall->reason}});
    commands.push_back(state_record::reset(
        source, {stall->offset + 1, position.source_cluster, position.source_topic_id, position.source}));
    names.push_back(fmt::format("offset {} of {}", stall->offset.value, to_string(source)));
  }
  if (names.empty())
    throw Error(
        "no such link of {} is stalled at a record that the target refuses; see `twinlog status`. `twinlog "
        "reset` moves a link for any reason",
        flow.settings.name());
  if (names.size() > 1)
    throw Error("several records are refused ({}); choose one with --topics and --partition",
                report::some_of(names));
  output.summary =
      fmt::format("The record at {} will never be copied to {}.", names.front(), flow.settings.target_alias);
  if (!who.approves(output)) co_return output;

  flow.journal().note(commands.front());
  flow.journal().note(state_record::event(
      who.does(Operation::skip, choice.topics, "Skipped the record at " + names.front() + '.')));
  co_await store_commands(flow);
  mark_applied(
      output,
      fmt::format("Skipped the record at {}. `twinlog status` counts it, and `twinlog verify` names it.",
                  names.front()));
  co_return output;
}

}  // namespace twinlog::mirror
