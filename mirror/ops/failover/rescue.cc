#include "mirror/ops/failover/rescue.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/pipeline/forwarder.h"
#include "mirror/sync/topic_creation.h"
#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {
namespace {

std::size_t hash_of_contents(const records::Record& record) {
  const std::hash<std::optional<std::string_view>> hash;
  return hash(record.key) ^ (hash(record.value) << 1U) ^ static_cast<std::size_t>(epoch_ms(record.timestamp));
}

// A target that has lost copies from before an earlier failover makes the ranges reach back over what that
// rescued. The source may have other records there by now, so the contents count.
Task<> find_saved_before(FlowContext& out, RescueRanges& to_rescue) {
  if (to_rescue.name.side != Side::source || to_rescue.ranges.empty() || to_rescue.rescue.is_compacted)
    co_return;
  const TopicPartition& source = to_rescue.name.partition;
  const TopicPartition saved{rescued_topic(source.topic), source.partition};
  const auto& rescues = out.state().switches().rescues;
  const std::vector<NamedRescue> earlier{
      rescues.lower_bound({Side::source, source, Timestamp::min()}),
      rescues.lower_bound({Side::source, source, to_rescue.name.since - second_rescue_shift})};
  for (const auto& [name, rescue] : earlier) {
    if (rescue.saved_to != saved.topic || rescue.last < to_rescue.ranges.front().first) continue;
    const client::TopicLayout layout = co_await out.target_admin.describe_topic(saved.topic);
    if (layout.error == protocol::ErrorCode::unknown_topic_or_partition) co_return;
    const Destination destination{out, saved, {}, rescue_header, name.since};
    const RecordVisitor note = [&](const records::Record& record) {
      if (const Offset origin = destination.origin_of(record); origin.known())
        to_rescue.saved_before[origin] = hash_of_contents(record);
      return true;
    };
    const Offset end = co_await client::list_offset(out.target_admin, saved, protocol::latest_timestamp);
    client::PartitionReader reader{out.target_admin, saved, rescue.saved_from, end, {}};
    co_await reader.visit_records(note);
  }
}

Task<> read_records_to_rescue(FlowContext& out, const RescueRanges& to_rescue, RecordEditor editor,
                              Offset from, RecordVisitor visit) {
  constexpr std::int32_t fetch_bytes = 256 << 10;
  const TopicPartition& name = to_rescue.name.partition;
  const bool on_source = to_rescue.name.side == Side::source;
  client::Cluster& site = on_source ? out.source : out.target_admin;
  const std::string partition = std::to_string(name.partition);
  for (const OffsetRange& range : to_rescue.ranges) {
    const Offset first = std::max(range.first, from);
    if (first >= range.end) continue;
    // Most gaps are a single marker, so no more is fetched than they could hold.
    client::PartitionReader reader{
        site, name, first, range.end, {isolation_of(out.settings), range.end - first == 1 ? 1 : fetch_bytes}};
    while (!reader.is_done()) {
      const std::vector<records::Batch> batches = co_await reader.read();
      for (const records::Batch& batch : batches) {
        if (to_rescue.counts && !to_rescue.counts(batch.header())) continue;
        if (std::ranges::count(to_rescue.rescue.repeated_by, batch.header().producer.id) > 0) continue;
        if (!batch.crc_matches())
          throw Error("the batch at offset {} of {} on {} is damaged", batch.header().base_offset.value,
                      to_string(name), site.alias());
        records::RecordReader records{batch, records::Unpacking::in_pieces};
        while (const records::Record* next = records.next()) {
          records::Record record = *next;
          const bool needs_rescue =
              record.offset >= std::max(first, reader.log_start()) && record.offset < range.end;
          if (!needs_rescue || (on_source && !editor.apply(record))) continue;
          const std::size_t* saved = find_in(to_rescue.saved_before, record.offset);
          if (saved != nullptr && *saved == hash_of_contents(record)) continue;
          record.headers.insert(record.headers.end(), {{"twinlog.origin.site", site.alias()},
                                                       {"twinlog.origin.topic", name.topic},
                                                       {"twinlog.origin.partition", partition}});
          if (!visit(record)) co_return;
        }
      }
    }
    if (reader.is_held_back()) {
      throw Error(
          "an open transaction on {} hides {} from offset {} on; run this again once it has timed out, "
          "or abort it with kafka-transactions.sh",
          site.alias(), to_string(name), reader.position().value);
    }
  }
}

Task<> provide_rescued_topic(FlowContext& out, std::string name, std::int32_t partitions) {
  const client::TopicLayout layout = co_await out.target_admin.describe_topic(name);
  if (layout.error == protocol::ErrorCode::none) {
    const std::map<std::string, std::int32_t> growth{{name, partitions}};
    if (std::ssize(layout.leaders) < partitions) co_await client::grow_topics(out.target_admin, growth);
    co_return;
  }
  const std::int16_t replicas = co_await replicas_on(out.target_admin, out.settings.topic_replicas);
  const std::vector<client::NewTopic> topics{{name,
                                              partitions,
                                              replicas,
                                              {{"cleanup.policy", "delete"},
                                               {"retention.ms", "-1"},
                                               {"retention.bytes", "-1"},
                                               {"message.timestamp.type", "CreateTime"},
                                               {"max.message.bytes", "100000000"}}}};
  const client::Outcomes outcomes = co_await create_topics_as_allowed(out.target_admin, topics, "");
  if (!outcomes.at(name).ok())
    throw Error("{}",
                explain_creation(out.target_admin, topics.front(), outcomes.at(name), "replication.factor"));
}

// The reverse flow is first kept from copying them back.
Task<> provide_rescued_topics(Switch& steps, FlowPair flows, const std::vector<RescueRanges*>& unsaved) {
  std::map<std::string, std::int32_t> partitions;
  StepRecords routes;
  for (const RescueRanges* each : unsaved) {
    const std::string name = rescued_topic(each->name.partition.topic);
    if (partitions.contains(name)) continue;
    client::Cluster& site = each->name.side == Side::source ? flows.out.source_admin : flows.out.target_admin;
    const client::TopicLayout original = co_await site.describe_topic(each->name.partition.topic);
    partitions[name] = static_cast<std::int32_t>(original.leaders.size());
    if (flows.back.state().commands().overrides.route(name) == nullptr)
      routes.reverse.push_back(state_record::route(name, Route{Route::Kind::nowhere}));
  }
  if (!routes.reverse.empty()) {
    co_await store_commands(flows.back);
    co_await steps.advance(std::move(routes));
    co_await await_workers(flows.back);
  }
  for (const auto& [name, count] : partitions) co_await provide_rescued_topic(flows.out, name, count);
}

// The site has deleted or lost records between their counting and their saving, which ended at `end`.
void name_unsaved_as_lost(Rescue& rescue, Offset end) {
  if (end > rescue.last) return;
  const Offset first = std::max({end, rescue.first, rescue.ended_at});
  const auto names_them = [&](const LostRange& range) {
    return on_wire(range.first) <= first && rescue.last < on_wire(range.end);
  };
  if (std::ranges::none_of(rescue.lost, names_them))
    rescue.lost.push_back({SourceOffset{first.value}, SourceOffset{rescue.last.value + 1}});
  rescue.records =
      std::min(rescue.records, rescue.ended_records + (first - std::max(rescue.first, rescue.ended_at)));
  rescue.last = first - 1;
}

}  // namespace

RescueRanges rescue_ranges_on_source(const FlowContext& out, const TopicPartition& source,
                                     const LinkProgress& back, Offset log_start) {
  RescueRanges found = rescue_ranges_in(out.state(), source_rescue_name(out, source), source.topic);
  found.ranges = stayed_behind(back);
  if (back.position.failover_ranges.empty()) return found;
  Rescue& rescue = found.rescue;
  const FailoverRange& failed_over = back.position.failover_ranges.back();
  const LostRange expired{
      SourceOffset{std::max({on_wire(failed_over.target), rescue.saved_end, rescue.appended_end}).value},
      SourceOffset{std::min(on_wire(failed_over.target_end), log_start).value}};
  if (expired.first >= expired.end) return found;
  std::erase_if(rescue.lost, [&](const LostRange& range) { return range.first == expired.first; });
  rescue.lost.push_back(expired);
  return found;
}

std::optional<RescueRanges> split_off_lost_by_target(const State& state, const LinkProgress& back,
                                                     RescueRanges& found) {
  const LinkPosition& position = back.position;
  if (!position.orphans_end.known() || position.failover_ranges.empty() || found.rescue.is_compacted)
    return std::nullopt;
  RescueName name = found.name;
  name.since += second_rescue_shift;
  RescueRanges lost = rescue_ranges_in(state, std::move(name), found.rescue.topic);
  lost.was_on_target = true;
  const Offset first_counted = found.rescue.records > 0 ? found.rescue.first : Offset{0};
  const Offset first_returned = on_wire(position.failover_ranges.back().target_end);
  const Offset first_kept = std::min(first_counted, first_returned);
  for (const auto& [first, end] : std::exchange(found.ranges, {})) {
    if (first < first_kept) lost.ranges.push_back({first, std::min(end, first_kept)});
    if (end > first_kept) found.ranges.push_back({std::max(first, first_kept), end});
    if (end > first_returned) lost.ranges.push_back({std::max(first, first_returned), end});
  }
  const auto has_come_back = [back, first_returned](const records::BatchHeader& header) {
    return header.base_offset >= first_returned && back.wrote(header) == Authorship::yes;
  };
  found.counts = std::not_fn(has_come_back);
  lost.counts = [=](const records::BatchHeader& header) {
    return header.base_offset < first_returned || has_come_back(header);
  };
  return lost;
}

bool is_of_failover(const RescueName& name, Timestamp failover) {
  return name.since == failover || name.since == failover + second_rescue_shift;
}

Task<std::set<std::string>> compacted_among(client::Cluster& site, std::set<std::string> topics) {
  const std::vector<std::string> names{topics.begin(), topics.end()};
  const auto described = co_await client::describe_configs(site, names);
  for (const auto& [name, settings] : described) {
    if (settings.outcome.error != protocol::ErrorCode::unknown_topic_or_partition)
      client::throw_if_error(settings.outcome.error,
                             fmt::format("reading the settings of {} on {}", name, site.alias()));
    if (!is_compacted(settings.configs)) topics.erase(name);
  }
  co_return topics;
}

RecordSource records_of(FlowContext& out, const RescueRanges& to_rescue) {
  return [&out, &to_rescue](Offset from, RecordVisitor visit) {
    const auto& [topic, partition] = to_rescue.name.partition;
    return read_records_to_rescue(out, to_rescue, out.topics.editor(topic).insisting_on(partition), from,
                                  std::move(visit));
  };
}

Task<> await_transactions(FlowContext& out, const std::vector<RescueRanges>& found, Side side,
                          Instant deadline) {
  client::Cluster& site = side == Side::source ? out.source_admin : out.target_admin;
  constexpr Duration pause{500};
  std::map<TopicPartition, Offset> ends;
  for (const RescueRanges& each : found) {
    if (each.name.side == side && !each.ranges.empty()) ends[each.name.partition] = each.ranges.back().end;
  }
  for (bool has_said = false; !ends.empty() && steady_now() < deadline;) {
    std::vector<TopicPartition> partitions;
    for (const auto& [partition, end] : ends) partitions.push_back(partition);
    const client::ListedOffsets stable = co_await client::list_offsets(
        site, partitions, protocol::latest_timestamp, protocol::IsolationLevel::read_committed);
    std::erase_if(ends, [&](const auto& entry) { return stable.at(entry.first).get() >= entry.second; });
    if (ends.empty()) break;
    if (!std::exchange(has_said, true)) {
      log::info("waiting for an open transaction in {} on {} to end or time out",
                to_string(ends.begin()->first), site.alias());
    }
    co_await io::sleep_for(pause);
  }
}

Task<> count_records_to_rescue(FlowContext& out, std::vector<RescueRanges>& found) {
  std::set<std::string> copies;
  for (RescueRanges& to_rescue : found) {
    Rescue& rescue = to_rescue.rescue;
    const RecordVisitor count = [&rescue](const records::Record& record) {
      rescue.last = record.offset;
      if (rescue.records++ == 0) rescue.first = rescue.last;
      return true;
    };
    co_await find_saved_before(out, to_rescue);
    co_await read_records_to_rescue(out, to_rescue, out.topics.editor(to_rescue.name.partition.topic),
                                    rescue.counted_end, count);
    if (!to_rescue.ranges.empty())
      rescue.counted_end = std::max(rescue.counted_end, to_rescue.ranges.back().end);
    if (rescue.records > 0 && to_rescue.name.side == Side::target)
      copies.insert(to_rescue.name.partition.topic);
  }
  std::erase_if(found, [](const RescueRanges& each) { return each.rescue.is_empty(); });
  const std::set<std::string> compacted = co_await compacted_among(out.target_admin, copies);
  for (RescueRanges& each : found)
    each.rescue.is_compacted |=
        each.name.side == Side::target && compacted.contains(each.name.partition.topic);
}

Task<> save_to_rescued_topics(Switch& steps, FlowPair flows, std::vector<RescueRanges>& found,
                              RescueMode mode) {
  FlowContext& out = flows.out;
  std::vector<RescueRanges*> unsaved;
  for (RescueRanges& each : found) {
    if (mode == RescueMode::append && each.name.side == Side::source && !each.was_on_target) continue;
    if (each.rescue.records > 0 && each.rescue.saved_end <= each.rescue.last) unsaved.push_back(&each);
  }
  if (unsaved.empty()) co_return;
  co_await provide_rescued_topics(steps, flows, unsaved);
  for (RescueRanges* each : unsaved) {
    Rescue& rescue = each->rescue;
    const TopicPartition partition{rescued_topic(each->name.partition.topic), each->name.partition.partition};
    if (!rescue.saving.from.known()) rescue.saving = co_await start_writing(out, partition);
    // A command of format 1 may have saved some, and noted nothing.
    if (std::exchange(rescue.saved_to, partition.topic) != partition.topic)
      rescue.saved_from = rescue.saving.from = Offset{0};
  }
  StepRecords starts{note_rescues(found)};
  co_await steps.advance(std::move(starts));
  for (RescueRanges* each : unsaved) {
    Rescue& rescue = each->rescue;
    log::info("{}: saving {} of {} to {}", out.settings.name(), report::count_of(rescue.records, "record"),
              to_string(each->name.partition), rescue.saved_to);
    const Destination destination{out,
                                  {rescue.saved_to, each->name.partition.partition},
                                  rescue.saving,
                                  rescue_header,
                                  each->name.since};
    const Appended saved = co_await append_once(destination, rescue.saved_end, records_of(out, *each));
    if (!rescue.is_compacted) name_unsaved_as_lost(rescue, saved.written_end);
    rescue.saved_end = rescue.counted_end;
    rescue.saving = {};
  }
}

Messages note_rescues(const std::vector<RescueRanges>& found) {
  Messages messages;
  for (const RescueRanges& each : found) messages.push_back(state_record::rescue(each.name, each.rescue));
  return messages;
}

std::vector<NamedRescue> named_rescues(const std::vector<RescueRanges>& found) {
  std::vector<NamedRescue> named;
  named.reserve(found.size());
  for (const RescueRanges& each : found) named.emplace_back(each.name, each.rescue);
  return named;
}

}  // namespace twinlog::mirror
