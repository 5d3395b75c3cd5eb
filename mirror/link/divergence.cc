#include "mirror/link/divergence.h"

#include "common/client/errors.h"
#include "common/client/first_batches.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "common/records/record_reader.h"
#include "mirror/link/echo_filter.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {
namespace {

// What no transform changes in a record.
struct Fingerprint {
  std::size_t key = 0;
  std::size_t value = 0;
  std::optional<Timestamp> time;  // None if a broker may have set it.
  bool is_marker = false;
  records::BatchHeader header;
};

enum class Likeness : std::uint8_t { same, different, unknown };

// Nothing if the cleaner has removed the record, or the batch is damaged.
std::optional<Fingerprint> fingerprint_at(const records::Batch& batch, Offset offset) {
  if (!batch.crc_matches() || batch.header().base_offset > offset) return std::nullopt;
  if (batch.header().control) return Fingerprint{.is_marker = true, .header = batch.header()};
  records::RecordReader reader{batch, records::Unpacking::in_pieces};
  while (const records::Record* record = reader.next()) {
    if (record->offset != offset) continue;
    const bool has_own_time = !batch.header().log_append_time && epoch_ms(record->timestamp) > 1;
    return Fingerprint{hash_without_schema_id(record->key), hash_without_schema_id(record->value),
                       has_own_time ? std::optional{record->timestamp} : std::nullopt, false, batch.header()};
  }
  return std::nullopt;
}

struct Probe {
  CopiedLink* link = nullptr;
  Run pair;
  std::optional<Fingerprint> original;
  std::optional<Fingerprint> copy;

  [[nodiscard]] Likeness likeness() const {
    if (!original || !copy) return Likeness::unknown;
    const bool is_same = original->is_marker == copy->is_marker && original->key == copy->key &&
                         original->value == copy->value &&
                         (!original->time || !copy->time || original->time == copy->time);
    return is_same ? Likeness::same : Likeness::different;
  }

  // Whether a marker or another producer's record lies where the link's copy was, so that it is the target
  // that has lost.
  [[nodiscard]] bool has_lost_copy() const {
    const std::vector<FailoverRange>& failover_ranges = link->progress.position.failover_ranges;
    const bool is_by_link = failover_ranges.empty() || pair.target >= failover_ranges.back().target_end;
    return copy && likeness() != Likeness::same &&
           (copy->is_marker || (is_by_link && link->progress.wrote(copy->header) == Authorship::no));
  }

  // The cleaner has removed what lay there, which may have been another writer's record.
  [[nodiscard]] bool may_hide_lost_copies() const {
    return !copy && link->progress.position.selection == Selection::unstable;
  }

  [[nodiscard]] bool source_may_differ() const {
    return likeness() == Likeness::different ||
           (likeness() == Likeness::unknown && link->diverges_at == link->offsets.source_start);
  }
};

// Links that share a target partition need a request each.
Task<> take_fingerprints(client::Cluster& site, std::vector<Probe>& probes, bool on_target) {
  std::vector<Probe*> left;
  left.reserve(probes.size());
  for (Probe& probe : probes) left.push_back(&probe);
  while (!left.empty()) {
    std::map<TopicPartition, Probe*> asked;
    std::map<TopicPartition, Offset> offsets;
    std::erase_if(left, [&](Probe* probe) {
      const TopicPartition& name = on_target ? probe->link->ends.target : probe->link->ends.source;
      offsets.try_emplace(name, on_target ? on_wire(probe->pair.target) : on_wire(probe->pair.source));
      return asked.try_emplace(name, probe).second;
    });
    const client::BatchVisitor visit = [&](const TopicPartition& name, const records::Batch& batch) {
      (on_target ? asked.at(name)->copy : asked.at(name)->original) = fingerprint_at(batch, offsets.at(name));
    };
    const auto failures = co_await client::visit_first_batches(site, offsets, visit);
    for (const auto& [name, failure] : failures) asked.at(name)->link->note_failure(failure);
  }
}

Task<> compare_pairs(FlowContext& flow, std::vector<Probe>& probes) {
  std::vector<Task<>> reads;
  reads.push_back(take_fingerprints(flow.source, probes, false));
  reads.push_back(take_fingerprints(flow.target_admin, probes, true));
  co_await io::all_of(std::move(reads));
}

// The part of a run that both sites still have offsets for.
Run within(Run run, const PartitionOffsets& offsets) {
  const std::int64_t skipped =
      std::max<std::int64_t>({offsets.source_start - run.source, offsets.target_start - run.target, 0});
  const std::int64_t end =
      std::min({run.count, offsets.source_end - run.source, offsets.target_end - run.target});
  return {run.source + skipped, run.target + skipped, std::max<std::int64_t>(end - skipped, 0)};
}

std::vector<Run> comparable_runs(const CopiedLink& link) {
  std::vector<Run> runs;
  for (const MapEntry& entry : link.progress.map.entries()) {
    if (const Run run = within(entry.run, link.offsets); run.count > 0) runs.push_back(run);
  }
  return runs;
}

std::optional<Run> last_comparable(const CopiedLink& link) {
  Run run = within(link.progress.map.last().value_or(MapEntry{}).run, link.offsets);
  const LinkPosition& position = link.progress.position;
  if (run.count == 0 &&
      (link.offsets.source_end < position.source || link.offsets.target_end < position.target)) {
    if (const std::vector<Run> runs = comparable_runs(link); !runs.empty()) run = runs.back();
  }
  if (run.count == 0) return std::nullopt;
  return Run{run.source_end() - 1, run.target_end() - 1, 1};
}

Run nth_record(const std::vector<Run>& runs, std::int64_t index) {
  auto run = runs.begin();
  for (; index >= run->count; ++run) index -= run->count;
  return {run->source + index, run->target + index, 1};
}

struct FirstDifference {
  SourceOffset offset;
  bool has_met_lost_copy = false;
};

// A record that cannot be compared counts as different, so that the result is never too late. The search
// works back from the end until it meets an equal one, since the cleaner leaves fewest gaps there.
Task<FirstDifference> bisect(FlowContext& flow, CopiedLink& link) {
  const std::vector<Run> runs = comparable_runs(link);
  std::int64_t first = 0;
  std::int64_t end = 0;
  for (const Run& run : runs) end += run.count;
  FirstDifference found{link.offsets.source_start};
  for (std::int64_t step = 1; first < end && !link.failure; step = std::min(step * 2, end)) {
    const std::int64_t middle = first == 0 ? end - step : first + ((end - first) / 2);
    std::vector<Probe> probe{{&link, nth_record(runs, middle)}};
    co_await compare_pairs(flow, probe);
    found.has_met_lost_copy |= probe.front().has_lost_copy();
    if (probe.front().likeness() != Likeness::same) {
      end = middle;
      continue;
    }
    first = middle + 1;
    found.offset = probe.front().pair.source_end();
  }
  co_return found;
}

// The target's epoch may have ended before the last copy because its leader was elected again, and the link
// went on writing. If none of the link's batches shows that, the target has lost what followed.
Task<> check_target_epoch(FlowContext& flow, CopiedLink& link, TargetOffset last_copy) {
  const TopicPartition& target = link.ends.target;
  const LeaderEpoch epoch = link.progress.position.target_epoch;
  if (!epoch.known() || epoch >= link.offsets.target_leader_epoch) co_return;
  const std::map<TopicPartition, LeaderEpoch> asked{{target, epoch}};
  const client::ListedOffsets ends = co_await client::list_epoch_ends(flow.target_admin, asked);
  const Offset end = ends.at(target).get();
  if (!end.known() || end > on_wire(last_copy)) co_return;
  client::PartitionReader reader{flow.target_admin,
                                 target,
                                 std::max(end, on_wire(link.offsets.target_start)),
                                 on_wire(std::min(last_copy + 1, link.offsets.target_end)),
                                 {.isolation = protocol::IsolationLevel::read_uncommitted}};
  const auto is_own = [&](const records::Batch& batch) {
    return link.progress.wrote(batch.header()) == Authorship::yes;
  };
  while (!reader.is_done()) {
    const std::vector<records::Batch> batches = co_await reader.read();
    if (std::ranges::any_of(batches, is_own)) co_return;
  }
  link.offsets.target_lost_from = std::min(link.offsets.kept_end(), TargetOffset{end.value});
}

Task<> find_first_difference(FlowContext& flow, const Probe& last) {
  CopiedLink& link = *last.link;
  const FirstDifference first = co_await bisect(flow, link);
  if (link.failure) co_return;
  // Without READ on the target no pair is equal, and only its end tells what is lost.
  const bool is_short =
      link.offsets.target_end < link.progress.position.target && first.offset > link.offsets.source_start;
  const bool has_lost_copies =
      last.has_lost_copy() || (last.may_hide_lost_copies() && (first.has_met_lost_copy || is_short));
  if (has_lost_copies) {
    link.offsets.target_lost_from =
        std::min(link.offsets.kept_end(), link.progress.translate(first.offset).offset);
  } else if (last.may_hide_lost_copies()) {
    const auto failure = co_await io::error_of(check_target_epoch(flow, link, last.pair.target));
    if (failure) link.note_failure(*failure);
  }
  // Where the last pair cannot be compared, the target's loss does not clear the source.
  if (last.source_may_differ() && (!has_lost_copies || last.likeness() != Likeness::different))
    link.diverges_at = first.offset;
}

// A leader cannot have an epoch below one that was read from its log, nor an end before it.
bool has_gone_back(const CopiedLink& link) {
  const LeaderEpoch now = link.offsets.source_leader_epoch;
  return (now.known() && now < link.progress.last_epoch()) ||
         link.offsets.source_end < link.progress.position.source;
}

// Whether the link has passed a few offsets after its last copied record that can only have been those of
// transactions' markers and aborted records.
bool has_passed_markers(const FlowContext& flow, const CopiedLink& link) {
  constexpr std::int64_t most_offsets = 16;
  const LinkPosition& position = link.progress.position;
  const MapEntry last = link.progress.map.last().value_or(MapEntry{});
  const SourceOffset end = last.run.source_end();
  const bool has_other_cause =
      position.selection == Selection::unstable || position.passed_end > end ||
      (!position.skipped.empty() && position.skipped.back() >= end) ||
      (!position.lost.empty() && position.lost.back().end > end) ||
      (!position.failover_ranges.empty() && position.failover_ranges.back().source_end > end) ||
      needs_screen(flow, link.ends.source, link.ends.target.topic);
  return last.run.count > 0 && !last.hole_after && !has_other_cause && end >= link.offsets.source_start &&
         position.source > end && position.source - end <= most_offsets;
}

// The link may have stopped among aborted records, before their marker.
Task<> check_passed_records(FlowContext& flow, CopiedLink& link) {
  const SourceOffset first = link.progress.map.last().value_or(MapEntry{}).run.source_end();
  client::PartitionReader reader{flow.source,
                                 link.ends.source,
                                 on_wire(first),
                                 on_wire(link.progress.position.source),
                                 {isolation_of(flow.settings)}};
  bool has_records = false;
  const std::function<bool(const records::Record&)> note = [&](const records::Record&) {
    has_records = true;
    return false;
  };
  const std::optional<Error> failure = co_await io::error_of(reader.visit_records(note));
  if (failure) link.note_failure(*failure);
  if (has_records || reader.is_held_back()) link.diverges_at = first;
}

// A source that was restored to just after the last copied record has new records in the markers' place.
Task<> check_last_markers(FlowContext& flow, std::vector<CopiedLink>& links) {
  std::vector<Probe> probes;
  for (CopiedLink& link : links) {
    if (!link.diverges_at && !link.failure && !has_gone_back(link) && has_passed_markers(flow, link))
      probes.push_back({&link, {link.progress.position.source - 1, {}, 1}});
  }
  co_await take_fingerprints(flow.source, probes, false);
  for (const Probe& probe : probes) {
    if (probe.original && !probe.original->is_marker) co_await check_passed_records(flow, *probe.link);
  }
}

}  // namespace

std::size_t hash_without_schema_id(std::optional<std::string_view> bytes) {
  if (schema_id_in(bytes).known()) bytes->remove_prefix(schema_prefix_size);
  return std::hash<std::optional<std::string_view>>{}(bytes);
}

// Without READ on the target, only epochs and timestamps can tell.
// The pipeline reports damage, if it lies in its way.
void CopiedLink::note_failure(const Error& of_read) {
  if (of_read.code() != protocol::ErrorCode::topic_authorization_failed && !of_read.is(ErrorKind::malformed))
    failure = of_read;
}

Task<> find_newer_records(client::Cluster& source_site, std::vector<CopiedLink>& links) {
  std::map<TopicPartition, Timestamp> times;
  for (const CopiedLink& link : links) {
    const Timestamp newest = link.progress.position.read.max_timestamp;
    if (newest > no_timestamp && newest < Timestamp::max()) times[link.ends.source] = newest + Duration{1};
  }
  const client::ListedOffsets listed = co_await client::list_offsets_at(source_site, std::move(times));
  std::map<TopicPartition, Offset> newer_offsets;
  std::map<TopicPartition, CopiedLink*> doubted;
  for (CopiedLink& link : links) {
    if (!listed.contains(link.ends.source)) continue;
    try {
      const SourceOffset newer{listed.at(link.ends.source).get().value};
      if (newer < link.progress.position.read.first || newer >= link.progress.position.source) continue;
      newer_offsets[link.ends.source] = on_wire(newer);
      doubted[link.ends.source] = &link;
    } catch (const Error& failure) {
      // Some services cannot search by time.
      if (client::is_retriable(failure)) link.failure = failure;
    }
  }
  // Others search by the time of arrival. The cleaner may have removed the very record since.
  const client::BatchVisitor confirm = [&](const TopicPartition& source, const records::Batch& batch) {
    CopiedLink& link = *doubted.at(source);
    const LinkPosition& position = link.progress.position;
    if (batch.crc_matches() && batch.header().base_offset < on_wire(position.source) &&
        batch.header().max_timestamp > position.read.max_timestamp)
      link.diverges_at = link.offsets.source_end = SourceOffset{newer_offsets.at(source).value};
  };
  const auto failures = co_await client::visit_first_batches(source_site, newer_offsets, confirm);
  for (const auto& [source, failure] : failures) doubted.at(source)->note_failure(failure);
}

Task<> check_target_epochs(FlowContext& flow, std::vector<CopiedLink>& links) {
  constexpr std::size_t at_once = 64;
  const auto check = [&](std::size_t index) -> Task<> {
    CopiedLink& link = links[index];
    const Run last = link.progress.map.last().value_or(MapEntry{}).run;
    if (last.count == 0 || last.target_end() <= link.offsets.target_start) co_return;
    const auto failure = co_await io::error_of(check_target_epoch(flow, link, last.target_end() - 1));
    if (failure) link.note_failure(*failure);
  };
  co_await io::for_each_index(links.size(), at_once, check);
}

Task<> find_divergence(FlowContext& flow, std::vector<CopiedLink>& links) {
  constexpr std::size_t at_once = 4;
  co_await find_newer_records(flow.source, links);
  std::vector<Probe> probes;
  for (CopiedLink& link : links) {
    if (const auto pair = last_comparable(link)) probes.push_back({&link, *pair});
    // An epoch that the source knows says where the logs diverge, if the contents cannot.
    const SourceOffset epoch_end = link.offsets.source_epoch_end;
    const bool epochs_tell = epoch_end.known() && epoch_end < link.progress.position.source;
    if (has_gone_back(link) && !epochs_tell && !link.diverges_at)
      link.diverges_at = link.offsets.source_start;
  }
  co_await compare_pairs(flow, probes);
  std::vector<const Probe*> different;
  for (const Probe& probe : probes) {
    const bool has_gone = has_gone_back(*probe.link);
    if (probe.likeness() == Likeness::same && has_gone) probe.link->diverges_at = probe.pair.source_end();
    if (probe.source_may_differ() || probe.has_lost_copy() || probe.may_hide_lost_copies())
      different.push_back(&probe);
  }
  const auto search = [&](std::size_t index) { return find_first_difference(flow, *different[index]); };
  co_await io::for_each_index(different.size(), at_once, search);
  co_await check_last_markers(flow, links);
}

}  // namespace twinlog::mirror
