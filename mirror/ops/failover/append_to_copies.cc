#include "mirror/ops/failover/append_to_copies.h"

#include "common/client/partition_reader.h"
#include "mirror/ops/failover/cleaned_tombstones.h"
#include "mirror/ops/failover/late_copies.h"
#include "mirror/ops/failover/table_repeats.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {
namespace {

struct CopyAppend {
  const LinkSnapshot* link = nullptr;
  RescueRanges* to_rescue = nullptr;
  std::optional<std::set<Offset>> chosen;  // Of a compacted partition.
};

Task<TableMerge> merge_tables(FlowContext& out, const LinkSnapshot& link) {
  const LinkProgress& back = *link.progress;
  const FailoverRange failed_over = back.position.failover_ranges.empty()
                                        ? FailoverRange{SourceOffset{0}, {}, TargetOffset{0}, {}}
                                        : back.position.failover_ranges.back();
  const RecordEditor editor = out.topics.editor(link.ends.target.topic);
  TableMerge merge;
  co_await find_late_copies(out, link, failed_over.source, merge);
  const RecordVisitor on_source = [&](records::Record record) {
    if (back.map.original_of(TargetOffset{record.offset.value})) {
      editor.translate_schema_ids(record);
      merge.copied_back(record);
    } else if (editor.apply(record)) {
      merge.stayed_on_source(record);
    }
    return true;
  };
  client::PartitionReader source{out.source,
                                 link.ends.target,
                                 on_wire(failed_over.target),
                                 on_wire(link.offsets.target_end),
                                 {isolation_of(out.settings)}};
  co_await source.visit_records(on_source);
  if (!merge.has_keys()) co_return merge;
  const RecordVisitor on_target = [&](const records::Record& record) {
    if (back.map.copy_of(SourceOffset{record.offset.value})) merge.changed_on_target(record);
    return true;
  };
  client::PartitionReader target{
      out.target_admin, link.ends.source, on_wire(failed_over.source), on_wire(back.position.source), {}};
  co_await target.visit_records(on_target);
  co_return merge;
}

// A key that the target has deleted looks unchanged once the tombstone is cleaned away.
Task<> keep_deletions(FlowPair flows, const LinkSnapshot& link, TableMerge& merge, TableRepeats& repeats,
                      std::vector<std::string>& warnings) {
  const std::map<std::string, std::string> deleted = co_await find_keys_deleted_on_target(flows, link);
  std::vector<std::string> keys;
  for (const auto& [key, on_source] : deleted) {
    if (merge.deleted_on_target(key)) keys.push_back(on_source);
  }
  co_await repeats.repeat_tombstones(link, std::move(keys));
  const std::int64_t kept = std::ssize(merge.for_target());
  if (kept == 0) co_return;
  const FlowSettings& flow = flows.out.settings;
  warnings.push_back(fmt::format(
      "{0} keeps {1}'s value for {2}. If {3} has deleted any of those, its cleaner has "
      "left no trace of that; check them among the rescued records",
      to_string(link.ends.target), flow.source_alias, report::count_of(kept, "key"), flow.target_alias));
}

// If the failback is undone, the reverse links must not take these records for the target's own.
Task<> start_appends(Switch& steps, FlowContext& out, const std::vector<CopyAppend>& appends) {
  StepRecords records;
  for (const auto& [link, to_rescue, chosen] : appends) {
    Rescue& rescue = to_rescue->rescue;
    LinkProgress seed = *link->progress;
    if (!rescue.appending.from.known()) {
      rescue.appending = co_await start_writing(out, link->ends.source);
      rescue.appending.from = on_wire(seed.position.source);
    }
    if (rescue.saved_to.empty()) {
      rescue.saved_to = link->ends.source.topic;
      rescue.saved_from = rescue.appending.from;
    }
    seed.position.left_out.push_back({rescue.appending.producer, TargetOffset{rescue.appending.from.value}});
    add_messages(records.reverse, state_record::seed(link->ends.source, seed));
    records.flow.push_back(state_record::rescue(to_rescue->name, rescue));
  }
  co_await steps.advance(std::move(records));
}

Task<> append_to_copy(FlowContext& out, const CopyAppend& append) {
  Rescue& rescue = append.to_rescue->rescue;
  const RecordSource all = records_of(out, *append.to_rescue);
  const RecordSource chosen = [&](Offset from, RecordVisitor visit) {
    return all(from, [&append, visit = std::move(visit)](const records::Record& record) {
      return (append.chosen && !append.chosen->contains(record.offset)) || visit(record);
    });
  };
  const Destination destination{out, append.link->ends.source, rescue.appending, rescue_header,
                                append.to_rescue->name.since};
  co_await append_once(destination, rescue.appended_end, chosen);
  rescue.appended_end = rescue.counted_end;
  rescue.appending = {};
  if (append.chosen) rescue.end(Rescue::Ending::merged);
}

}  // namespace

Task<> append_to_copies(Switch& steps, FlowPair flows, const std::vector<const LinkSnapshot*>& returned,
                        const std::set<std::string>& compacted, std::vector<RescueRanges>& found,
                        RescueMode mode, std::vector<std::string>& warnings) {
  std::map<TopicPartition, RescueRanges*> by_source;
  for (RescueRanges& each : found) {
    if (each.name.side == Side::source && !each.was_on_target && each.rescue.records > 0)
      by_source[each.name.partition] = &each;
  }
  TableRepeats repeats{steps, flows, found};
  std::vector<CopyAppend> appends;
  for (const LinkSnapshot* link : returned) {
    RescueRanges* const* to_rescue = find_in(by_source, link->ends.target);
    // Writes after the last that was copied back are copied when the flow resumes, but must not beat the
    // target's.
    const bool has_last_writes = link->offsets.target_end > link->progress->position.target;
    std::optional<std::set<Offset>> chosen;
    const bool is_compacted = compacted.contains(link->ends.target.topic);
    const bool expects_late_copy = is_compacted && may_get_late_copy(flows.out, *link);
    if (expects_late_copy)
      co_await fence_out_late_copies(flows.out, *link, to_rescue == nullptr ? nullptr : *to_rescue);
    if (is_compacted &&
        (to_rescue != nullptr || has_last_writes || expects_late_copy || repeats.has_written(*link))) {
      TableMerge merge = co_await merge_tables(flows.out, *link);
      if (link->progress->position.tombstones_doubted.known() && !merge.for_target().empty())
        co_await keep_deletions(flows, *link, merge, repeats, warnings);
      co_await repeats.repeat(*link, Side::target, merge.for_source());
      co_await repeats.repeat(*link, Side::source, merge.overwritten());
      chosen = merge.for_target();
    }
    if (to_rescue != nullptr && (chosen || mode == RescueMode::append))
      appends.push_back({link, *to_rescue, std::move(chosen)});
  }
  if (appends.empty()) co_return;
  co_await start_appends(steps, flows.out, appends);
  for (const CopyAppend& append : appends) co_await append_to_copy(flows.out, append);
}

}  // namespace twinlog::mirror
