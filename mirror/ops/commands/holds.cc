#include "mirror/ops/commands/holds.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

bool was_skipped(const PicturedLink& link, SourceOffset offset, const State& state) {
  const Reset* reset = state.last_reset(link.ends.source);
  return reset != nullptr && reset->skips_from.known() && reset->to == offset + 1;
}

}  // namespace

report::Sheet sheet_about(const FlowSettings& flow) {
  return {.facts = {{"source", flow.source_alias}, {"target", flow.target_alias}, {"applied", false}}};
}

void mark_applied(report::Sheet& sheet, std::string summary) {
  std::ranges::find(sheet.facts, "applied", [](const auto& fact) { return fact.first; })->second = true;
  sheet.summary = std::move(summary);
}

Task<report::Sheet> set_paused(FlowContext& flow, const Choice& choice, bool pauses, const Approve& approve) {
  const TopicTest is_chosen = [&](const std::string& topic) { return choice.topics.accepts(topic); };
  const Picture picture = co_await take_picture(flow, is_chosen, Contact::target_only);
  report::Sheet sheet = sheet_about(flow.settings);
  report::Table table{"topics", {"topic", "was_paused", "paused"}};
  for (const std::string& topic : picture.topics()) {
    table.rows.push_back({topic, flow.settings.topics.is_paused(topic), pauses});
    if (flow.settings.topics.judge(topic) == TopicVerdict::promoted)
      sheet.warnings.push_back(topic +
                               " is failed over, and stays stopped until a failback or `failover --undo`");
  }
  if (table.rows.empty())
    sheet.warnings.emplace_back(
        "no topic that the flow has copied matches; the order holds for any that does later");
  const std::string topics = report::count_of(std::ssize(table.rows), "topic");
  sheet.tables.push_back(std::move(table));
  sheet.summary =
      fmt::format("This {} {} of {}.", pauses ? "pauses" : "resumes", topics, flow.settings.name());
  if (!approve(sheet)) co_return sheet;

  flow.journal().note(order::pause(choice.topics.include(), pauses));
  co_await store_orders(flow);
  if (pauses) co_await await_workers(flow);
  mark_applied(sheet,
               fmt::format("{} {} of {}.", pauses ? "Paused" : "Resumed", topics, flow.settings.name()));
  co_return sheet;
}

Task<report::Sheet> skip_record(FlowContext& flow, const Choice& choice, SkipRequest request,
                                const Approve& approve) {
  const Picture picture = co_await take_picture(flow, data_topics(flow, choice.topics), Contact::target_only);
  report::Sheet sheet = sheet_about(flow.settings);
  report::Table& table =
      sheet.tables.emplace_back(report::Table{"records", {"topic", "partition", "offset", "reason"}});
  std::vector<client::Message> orders;
  std::vector<std::string> names;
  for (const PicturedLink& link : picture.links) {
    const TopicPartition& source = link.ends.source;
    if (request.partition.value_or(source.partition) != source.partition || !link.ledger) continue;
    if (request.offset.known() && was_skipped(link, request.offset, flow.state())) {
      mark_applied(sheet, "That record has been skipped already.");
      co_return sheet;
    }
    const Stall* stall = find_in(flow.state().orders().stalls, source);
    const Progress& progress = link.ledger->progress;
    if (stall == nullptr || !stall->is_refused_record || stall->offset < progress.source) continue;
    if (request.offset.known() && request.offset != stall->offset) continue;
    table.rows.push_back({source.topic, source.partition, stall->offset, stall->reason});
    orders.push_back(order::reset(
        source, {stall->offset + 1, progress.source_cluster, progress.source_topic_id, progress.source}));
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
  sheet.summary =
      fmt::format("The record at {} will never be copied to {}.", names.front(), flow.settings.target_alias);
  if (!approve(sheet)) co_return sheet;

  flow.journal().note(orders.front());
  co_await store_orders(flow);
  mark_applied(
      sheet,
      fmt::format("Skipped the record at {}. `twinlog status` counts it, and `twinlog verify` names it.",
                  names.front()));
  co_return sheet;
}

}  // namespace twinlog::mirror
