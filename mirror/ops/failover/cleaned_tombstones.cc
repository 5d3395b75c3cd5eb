#include "mirror/ops/failover/cleaned_tombstones.h"

#include "common/base/log.h"
#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/ops/failover/table_comparison.h"
#include "mirror/pipeline/forwarder.h"
#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {
namespace {

// The source's offsets that earlier failbacks have merged into the table, and that the target has not
// expired.
std::vector<OffsetRange> merged_before(const FlowContext& out, const LinkSnapshot& link) {
  std::vector<OffsetRange> merged;
  const std::vector<FailoverRange>& ranges = link.progress->position.failover_ranges;
  for (const auto& [name, rescue] : out.state().switches().rescues) {
    const auto holds_it = [&, &rescue = rescue](const FailoverRange& range) {
      return on_wire(range.target) <= rescue.first && rescue.last < on_wire(range.target_end) &&
             range.source >= link.offsets.source_start;
    };
    if (name.side == Side::source && name.partition == link.ends.target &&
        rescue.ending == Rescue::Ending::merged &&
        std::any_of(ranges.begin(), std::prev(ranges.end()), holds_it))
      merged.push_back({rescue.first, rescue.last + 1});
  }
  return merged;
}

// A reverse link that lost a response cannot place its copies if their originals were cleaned meanwhile.
UnmappedTest unmapped_on_source(const FlowContext& out, const LinkSnapshot& link,
                                const RecordEditor& editor) {
  const LinkPosition& back = link.progress->position;
  const FailoverRange& failed_over = back.failover_ranges.back();
  // Retention may have taken the originals.
  const TargetOffset first =
      link.offsets.source_start > failed_over.source ? back.target : failed_over.target_end;
  return [copied = OffsetRange{on_wire(first), on_wire(back.target)}, own = stayed_behind(*link.progress),
          merged = merged_before(out, link), &editor](const records::BatchHeader&, records::Record record) {
    const Offset offset = record.offset;
    const auto holds_it = [offset](const OffsetRange& range) {
      return range.first <= offset && offset < range.end;
    };
    if (std::ranges::any_of(merged, holds_it)) return editor.apply(record);
    return holds_it(copied) && !lies_in(own, offset);
  };
}

// Nor can the flow's own link, whose progress was `before`. What an earlier failback has merged counts as
// that link's, and copies of what the source has lost do not count.
UnmappedTest unmapped_on_target(const LinkSnapshot& link, const LinkProgress& before) {
  return [&link, &before](const records::BatchHeader& header, const records::Record& record) {
    const LinkPosition& out = before.position;
    const TargetOffset offset{record.offset.value};
    if (out.source_topic_id != link.offsets.target_topic_id || offset < out.orphans_end ||
        before.wrote(header) != Authorship::yes)
      return false;
    // Retention may have taken the original, which lay here or later.
    const std::optional<MapEntry> entry = before.map.entry_at(offset);
    SourceOffset earliest = entry ? entry->run.source_end() : SourceOffset{0};
    for (const FailoverRange& range : out.failover_ranges) {
      if (range.target <= offset && offset < range.target_end) earliest = std::min(earliest, range.source);
    }
    return on_wire(earliest) >= on_wire(link.offsets.target_start);
  };
}

// Both sites' parts of a reverse link. `before` is the flow's own progress. The arguments must outlive this.
struct Tables {
  Tables(FlowPair flows, const LinkSnapshot& link, const LinkProgress& before)
      : to_target(flows.out.topics.editor(link.ends.target.topic)),
        source{flows.out.source,
               link.ends.target,
               on_wire(link.offsets.target_start),
               isolation_of(flows.out.settings),
               [&link](Offset offset) {
                 return on_wire(
                     link.progress->map.original_of(TargetOffset{offset.value}).value_or(SourceOffset{}));
               },
               [this](records::Record record) {
                 to_target.translate_schema_ids(record);
                 return std::string{*record.key};
               },
               unmapped_on_source(flows.out, link, to_target)},
        target{
            flows.out.target_admin,
            link.ends.source,
            on_wire(link.offsets.source_start),
            protocol::IsolationLevel::read_committed,
            [&link, &before](Offset offset) {
              // An earlier loss on the source, and no tombstone, may be why it lacks the key.
              if (offset < on_wire(before.position.orphans_end)) return Offset{};
              return on_wire(link.progress->map.copy_of(SourceOffset{offset.value}).value_or(TargetOffset{}));
            },
            [](const records::Record& record) { return std::string{*record.key}; },
            unmapped_on_target(link, before)} {}
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;

  RecordEditor to_target;
  TableLog source;
  TableLog target;
};

// Each gives the keys that the other site still has, as the flow's source has them.
Task<std::vector<std::string>> find_deleted_by_target(const Tables& tables) {
  const std::map<std::string, std::string> deleted = co_await find_deleted_keys(tables.source, tables.target);
  std::vector<std::string> keys;
  keys.reserve(deleted.size());
  for (const auto& [key, on_source] : deleted) keys.push_back(on_source);
  co_return keys;
}

Task<std::vector<std::string>> find_deleted_by_source(const FlowContext& back, const Tables& tables) {
  const RecordEditor to_source = back.topics.editor(tables.target.partition.topic);
  const std::map<std::string, std::string> deleted = co_await find_deleted_keys(tables.target, tables.source);
  std::vector<std::string> keys;
  for (const auto& [key, on_target] : deleted) {
    records::Record record{.key = on_target};
    to_source.translate_schema_ids(record);
    keys.emplace_back(*record.key);
  }
  co_return keys;
}

// The reverse link leaves the flow's own last copies out, unless the source has lost their originals.
bool has_source_lost(const LinkPosition& back, const LinkPosition& before) {
  return !before.producers.empty() &&
         std::ranges::count(back.left_out, before.producers.back().id, &LinkProducer::id) == 0;
}

}  // namespace

Task<std::map<std::string, std::string>> find_keys_deleted_on_target(FlowPair flows,
                                                                     const LinkSnapshot& link) {
  const LinkProgress* stored = flows.out.state().progress(link.ends.target);
  if (stored == nullptr || link.progress->position.failover_ranges.empty())
    co_return std::map<std::string, std::string>{};
  const LinkProgress before = *stored;
  Tables tables{flows, link, before};
  tables.source.is_ignored = [own = stayed_behind(*link.progress)](Offset offset) {
    return lies_in(own, offset);
  };
  co_return co_await find_deleted_keys(tables.source, tables.target);
}

Task<CleanedKeys> find_cleaned_keys(FlowPair flows, const LinkSnapshot& link) {
  const LinkProgress* stored = flows.out.state().progress(link.ends.target);
  const LinkProgress before = stored != nullptr ? *stored : LinkProgress{};
  LinkSnapshot with_range = link;
  std::vector<FailoverRange>& ranges = with_range.progress->position.failover_ranges;
  if (ranges.empty()) ranges.push_back({SourceOffset{0}, SourceOffset{0}, TargetOffset{0}, TargetOffset{0}});
  const Tables tables{flows, with_range, before};
  CleanedKeys cleaned;
  cleaned.lost_by_target = co_await find_lost_values(tables.source, tables.target);
  if (drops_tombstones(tables.to_target, flows.out.topics.transforms)) co_return cleaned;
  const std::map<std::string, std::string> deleted = co_await find_deleted_keys(tables.target, tables.source);
  for (const auto& [key, on_target] : deleted) cleaned.deleted_by_source.push_back(on_target);
  co_return cleaned;
}

Task<> repeat_cleaned_tombstones(TableRepeats& repeats, FlowPair flows,
                                 const std::vector<const LinkSnapshot*>& compacted) {
  FlowContext& out = flows.out;
  std::set<std::string> topics;
  for (const LinkSnapshot* link : compacted) topics.insert(link->ends.target.topic);
  if (topics.empty()) co_return;
  const std::vector<std::string> names{topics.begin(), topics.end()};
  const auto settings = co_await client::describe_configs(out.source_admin, names);
  for (const LinkSnapshot* link : compacted) {
    const TopicPartition& source = link->ends.target;
    const LinkPosition& back = link->progress->position;
    if (out.state().progress(source) == nullptr || back.failover_ranges.empty()) continue;
    const LinkProgress before = *out.state().progress(source);
    const Tables tables{flows, *link, before};
    // A filter may keep the source's tombstones off the target on purpose.
    const bool copies_deletions = !drops_tombstones(tables.to_target, out.topics.transforms);
    // A loss can take a commit marker, and the cleaner then removes that transaction's records.
    if (copies_deletions && before.position.last_transaction != no_timestamp &&
        has_source_lost(back, before.position)) {
      std::set<Offset> lost = co_await find_lost_values(tables.target, tables.source);
      co_await repeats.repeat(*link, Side::target, std::move(lost));
    }
    const Duration retention{number_in(settings.at(source.topic).configs, "delete.retention.ms").value_or(0)};
    const bool by_target = back.tombstones_doubted.known();
    // The flow's link may have passed a gap, and not have stored that.
    const bool has_unrecorded = on_wire(before.position.source) < on_wire(back.failover_ranges.back().target);
    const bool has_uncopied =
        !stayed_behind(*link->progress).empty() || link->offsets.target_end > back.target;
    const bool is_old = wall_now() - before.position.caught_up > retention;
    const bool by_source =
        (before.position.tombstones_doubted.known() || ((has_uncopied || has_unrecorded) && is_old)) &&
        copies_deletions;
    if (!by_target && !by_source) continue;
    log::info("{}: comparing the keys of {}, since tombstones may have been cleaned before they were copied",
              out.settings.name(), to_string(source));
    std::vector<std::string> deleted_by_target;
    std::vector<std::string> deleted_by_source;
    if (by_target) deleted_by_target = co_await find_deleted_by_target(tables);
    if (by_source) deleted_by_source = co_await find_deleted_by_source(flows.back, tables);
    co_await repeats.repeat_tombstones(*link, std::move(deleted_by_target));
    co_await repeats.restore_tombstones(*link, std::move(deleted_by_source));
  }
}

}  // namespace twinlog::mirror
