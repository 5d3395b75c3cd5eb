#include "mirror/link/recovery.h"

#include "common/base/log.h"
#include "common/client/committed_filter.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/records/marker.h"
#include "mirror/link/echo_filter.h"
#include "mirror/link/producer_choice.h"
#include "mirror/pipeline/forwarder.h"
#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {
namespace {

using protocol::IsolationLevel;

struct SourceBatches : Forwarded {
  std::vector<records::BatchHeader> headers;  // Also of those that are not sent.
};

Task<SourceBatches> read_source(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                                SourceOffset from) {
  const auto fetched =
      co_await client::fetch_once(flow.source, link.source, on_wire(from), isolation_of(flow.settings));
  ForwardRules rules{flow.topics.editor(link.source.topic), {}, link.target_stamps_time};
  if (needs_screen(flow, link.source, link.target.topic)) {
    co_await flow.neighbours.read_source(steady_now() - announcement_time);
    rules.screen =
        [shared = flow.neighbours.of(link.source, offsets.identities())](const records::BatchHeader& header) {
          return Screening{.copies = !shared.leaves_out(header)};
        };
  }
  SourceBatches read{forward(fetched, from, rules)};
  records::BatchSplitter splitter{fetched.records.bytes};
  for (Offset next = on_wire(from); next < on_wire(read.next); next = read.headers.back().end_offset()) {
    const std::optional<records::Batch> batch = splitter.next();
    if (!batch) break;
    read.headers.push_back(batch->header());
  }
  co_return read;
}

struct TargetBatches {
  std::vector<records::Batch> batches;
  TargetOffset next;
  std::int64_t empty_offsets = 0;
};

// Reads past open transactions, since another writer's must not hide our batches. Transactional
// batches may then be aborted ones, which prove nothing.
Task<TargetBatches> read_target(FlowContext& flow, const LinkEnds& link, TargetOffset from,
                                bool with_transactional) {
  const auto fetched = co_await client::fetch_once(flow.target_admin, link.target, on_wire(from),
                                                   IsolationLevel::read_uncommitted);
  TargetBatches read{.next = from};
  client::CommittedFilter filter{fetched};
  records::BatchSplitter splitter{fetched.records.bytes};
  while (auto batch = splitter.next()) {
    const TargetOffset next{batch->header().end_offset().value};
    read.empty_offsets += std::max<std::int64_t>(next - read.next - batch->header().record_count, 0);
    read.next = next;
    const bool counts = batch->crc_matches() && (with_transactional || !batch->header().transactional);
    if (counts && filter.delivers(*batch)) read.batches.push_back(std::move(*batch));
  }
  co_return read;
}

// Whether all that follows the progress is the link's own. Recovery passes over those of an earlier epoch.
Task<bool> has_only_own_copies(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                               const LinkPosition& position) {
  const auto is_own = [&](const records::Batch& batch) {
    const records::ProducerStamp& writer = batch.header().producer;
    return writer.id == position.producer.id && writer.epoch <= position.producer.epoch;
  };
  if (!position.producer.id.known()) co_return false;
  for (TargetOffset next = std::max(position.target, offsets.target_start); next < offsets.target_end;) {
    const TargetBatches read = co_await read_target(flow, link, next, false);
    if (read.next <= next || !std::ranges::all_of(read.batches, is_own)) co_return false;
    next = read.next;
  }
  co_return true;
}

using Keys = std::set<std::string, std::less<>>;

// Of the link's copies past its progress.
Task<Keys> read_copied_keys(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                            const LinkPosition& position) {
  Keys keys;
  client::PartitionReader target{flow.target_admin,
                                 link.target,
                                 on_wire(position.target),
                                 on_wire(offsets.target_end),
                                 {IsolationLevel::read_uncommitted}};
  while (!target.is_done()) {
    const std::vector<records::Batch> batches = co_await target.read();
    for (const records::Batch& batch : batches) {
      const records::ProducerStamp& writer = batch.header().producer;
      if (writer.id != position.producer.id || writer.epoch < position.producer.epoch) continue;
      records::RecordReader copies{batch, records::Unpacking::in_pieces};
      while (const records::Record* copy = copies.next()) {
        if (copy->offset >= on_wire(position.target) && copy->offset < on_wire(offsets.target_end))
          keys.emplace(copy->key.value_or(""));
      }
    }
  }
  co_return keys;
}

// Whether the source has a record from `first` on for each key. The two tables then agree in the end,
// whatever became of the earlier records.
Task<bool> has_later_records(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                             Keys keys, SourceOffset first) {
  if (keys.empty()) co_return true;
  const std::function<bool(const records::Record&)> note_later = [&keys](const records::Record& record) {
    if (const auto found = keys.find(record.key.value_or("")); found != keys.end()) keys.erase(found);
    return !keys.empty();
  };
  client::PartitionReader source{
      flow.source, link.source, on_wire(first), on_wire(offsets.source_end), {isolation_of(flow.settings)}};
  co_await source.visit_records(note_later);
  co_return keys.empty();
}

struct TailOptions {
  bool with_transactional = false;
  bool has_jumped = false;
  TargetOffset limit;
};

Task<TailReport> match_tail(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                            LinkProgress& progress, TailOptions options) {
  const auto [with_transactional, has_jumped, limit] = options;
  TailMatcher matcher{progress, has_jumped ? TargetOffset{} : offsets.target_start};
  SourceOffset source = progress.position.source;
  TargetOffset target = std::max(progress.position.target, offsets.target_start);
  bool source_ran_out = false;
  SourceOffset first_gap;
  while (target < offsets.target_end && !source_ran_out) {
    const TargetBatches read = co_await read_target(flow, link, target, with_transactional);
    if (read.next <= target)
      throw client::kafka_error(protocol::ErrorCode::offset_not_available,
                                "reading " + to_string(link.target));
    target = read.next;
    if (!flow.preserves(link.source.topic)) matcher.add_cleaned(read.empty_offsets);
    for (const records::Batch& batch : read.batches) {
      if (!limit.known() || batch.header().base_offset < on_wire(limit)) matcher.add_target(batch);
    }
    for (matcher.match(); matcher.wants_source() && !source_ran_out; matcher.match()) {
      SourceBatches forwarded = co_await read_source(flow, link, offsets, source);
      progress.note_read({source, forwarded.max_timestamp});
      if (!first_gap.known()) first_gap = forwarded.first_gap;
      source_ran_out = std::exchange(source, forwarded.next) == forwarded.next;
      for (const EpochStart& start : forwarded.epochs) progress.note_epoch(start);
      for (const records::BatchHeader& header : forwarded.headers) matcher.add_source_header(header);
      for (PendingBatch& pending : forwarded.pending_batches) matcher.add_source(std::move(pending));
    }
  }
  TailReport report = matcher.report();
  report.first_gap = first_gap;
  co_return report;
}

}  // namespace

Task<bool> lacks_originals(FlowContext& flow, const TopicPartition& source, SourceOffset first,
                           SourceOffset epoch_end, std::int64_t copies) {
  constexpr std::int64_t most_markers = 64;
  std::int64_t room = epoch_end - first;
  if (room < copies || room > copies + most_markers) co_return room < copies;
  const auto fetched =
      co_await client::fetch_once(flow.source, source, on_wire(first), IsolationLevel::read_uncommitted);
  // A transaction that has lost its commit marker is open, until it is aborted in a later epoch.
  bool lacks_commit = fetched.last_stable_offset.known() && fetched.last_stable_offset < on_wire(epoch_end);
  records::BatchSplitter splitter{fetched.records.bytes};
  while (const auto batch = splitter.next()) {
    const std::optional<records::Marker> marker = records::read_marker(*batch);
    if (batch->header().base_offset < on_wire(epoch_end)) {
      room -= marker ? 1 : 0;
    } else if (batch->header().transactional) {
      lacks_commit |= marker && !marker->commit;
      break;
    }
  }
  co_return room < copies || (room == copies && lacks_commit);
}

Task<TailReport> recover_tail(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                              LinkProgress& progress, bool has_jumped) {
  const LinkPosition& position = progress.position;
  // All that landed was fetched under the epoch that the link started in.
  const bool knows_epoch_end =
      offsets.source_epoch_end.known() && progress.last_epoch() == position.started_under;
  const TailOptions options{.has_jumped = has_jumped};
  TailReport tail = co_await match_tail(flow, link, offsets, progress, options);
  bool is_unexplained = position.selection != Selection::unstable
                            ? tail.unmatched > 0
                            : tail.is_contradicted && !flow.topics.transforms_records(link.source.topic);
  if (!is_unexplained && position.selection == Selection::unstable && knows_epoch_end &&
      tail.landed_since > 0 && position.source >= offsets.source_start) {
    is_unexplained = co_await lacks_originals(flow, link.source, position.source, offsets.source_epoch_end,
                                              tail.landed_since);
    const bool has_room = offsets.source_epoch_end - position.source >= tail.landed_since;
    if (has_room && (is_unexplained || position.has_new_leader(offsets.source_leader_epoch)) &&
        !flow.topics.transforms_records(link.source.topic)) {
      const Keys keys = co_await read_copied_keys(flow, link, offsets, position);
      const SourceOffset first = is_unexplained ? offsets.source_epoch_end : position.source;
      const bool are_superseded = co_await has_later_records(flow, link, offsets, keys, first);
      tail.lacks_keys = !are_superseded;
      // An abort whose records are cleaned away looks like a lost commit.
      is_unexplained = is_unexplained && (keys.empty() || !are_superseded);
    }
  }
  tail.lacks_originals = is_unexplained && position.producer.id.known();
  co_return tail;
}

Task<TailReport> recover_tail_before(FlowContext& flow, const LinkEnds& link, PartitionOffsets offsets,
                                     LinkProgress& progress, TargetOffset limit) {
  offsets.target_end = limit;
  const TailOptions options{.limit = limit};
  co_return co_await match_tail(flow, link, offsets, progress, options);
}

Task<bool> adopt_unrecorded_copies(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                                   LinkProgress& progress) {
  const FlowSettings& settings = flow.settings;
  const std::string& topic = link.source.topic;
  LinkPosition& position = progress.position;
  const TargetOffset after_marker = position.target + (settings.exactly_once ? 1 : 0);
  if (offsets.target_end <= std::max(after_marker, position.checked) ||
      position.source >= offsets.source_end || position.source < offsets.source_start ||
      flow.topics.is_overridden(topic) || flow.topics.judge(topic) == TopicVerdict::promoted)
    co_return false;
  if (!has_prefixed_name(settings, topic, link.target.topic))
    co_await flow.neighbours.read_target(steady_now() - announcement_time);
  if (flow.neighbours.of(link.source, position).has_other_writers() ||
      !explain_unknown_writers(flow, topic, link.target.topic).empty())
    co_return false;

  LinkProgress found = progress;
  found.position.producer = {};
  found.note_producer({});
  TailReport tail;
  try {
    if (position.resolved && position.producer.id.known()) {
      const TargetBatches next =
          co_await read_target(flow, link, std::max(position.target, offsets.target_start), false);
      position.resolved =
          next.batches.empty() || next.batches.front().header().producer.id != position.producer.id;
      if (!position.resolved) co_return false;
    }
    const TailOptions options{.limit = offsets.target_end};
    tail = co_await match_tail(flow, link, offsets, found, options);
  } catch (const Error& failure) {
    if (failure.code() != protocol::ErrorCode::topic_authorization_failed) throw;
  }
  if (found.position.source == position.source) co_return false;
  // Under a new id the link could not fence out those that are still on their way.
  const bool are_own = co_await has_only_own_copies(flow, link, offsets, position);
  const records::ProducerStamp next =
      are_own ? next_epoch(position.producer).value_or(records::ProducerStamp{}) : records::ProducerStamp{};
  const SourceOffset copied_to = found.position.source;
  if (are_own) found.position.producers = position.producers;
  // MirrorMaker 2 also repeats records, and copies aborted ones, so its matches count only if all match.
  if (are_own || tail.unmatched == 0) progress = std::move(found);
  position.producer = next;
  if (tail.unmatched == 0) co_return true;
  progress.open_hole();
  progress.rewind(copied_to, offsets.target_end);
  position.checked = offsets.target_end;
  if (!are_own) position.adopted_entry = std::max(position.adopted_entry, Offset{0});
  co_return true;
}

Task<> confirm_divergence(FlowContext& flow, const LinkEnds& link, const LinkProgress* progress,
                          PartitionOffsets& offsets) {
  if (progress == nullptr || !progress->position.source_epochs.empty() ||
      !is_same_pair(progress->position, offsets))
    co_return;
  const SourceOffset copied_to = progress->position.source;
  if (!offsets.source_epoch_end.known() || offsets.source_epoch_end >= copied_to) co_return;

  const SourceOffset from = std::max(offsets.source_epoch_end, offsets.source_start);
  // Without a copy to show otherwise, the source has lost what the link passed or began after.
  if (!progress->has_copies_from(from)) co_return;
  const SourceOffset last_copied_end = progress->map.last().value_or(MapEntry{}).run.source_end();
  LinkProgress proven{.position = {.source = from, .target = progress->translate(from).offset}};
  PartitionOffsets copied = offsets;
  copied.target_end = std::min(offsets.target_end, progress->position.target);
  try {
    const TailOptions options{.with_transactional = true};
    co_await match_tail(flow, link, copied, proven, options);
  } catch (const Error& failure) {
    if (failure.code() != protocol::ErrorCode::topic_authorization_failed) throw;
  }
  const bool is_whole = proven.position.source >= last_copied_end;
  offsets.source_epoch_end = is_whole ? copied_to : proven.position.source;
}

Task<bool> is_in_source(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets,
                        const records::Record& copy, bool stamped) {
  SourceOffset from = offsets.source_start;
  if (!stamped && copy.timestamp > no_timestamp) {
    const Offset first_as_late = co_await client::list_offset(flow.source, link.source, copy.timestamp);
    if (!first_as_late.known()) co_return false;
    from = SourceOffset{first_as_late.value};
  }
  const SourceBatches near = co_await read_source(flow, link, offsets, from);
  for (const PendingBatch& pending : near.pending_batches) {
    records::RecordReader originals{pending.batch, records::Unpacking::in_pieces};
    while (const records::Record* original = originals.next()) {
      if (is_copy_of(copy, *original, stamped)) co_return true;
    }
  }
  co_return false;
}

Task<bool> holds_source_records(FlowContext& flow, const LinkEnds& link, const PartitionOffsets& offsets) {
  // The last offset may be a transaction's marker.
  const std::array<TargetOffset, 2> probes{offsets.target_start,
                                           std::max(offsets.target_start, offsets.target_end - 2)};
  for (const TargetOffset from : probes) {
    const TargetBatches read = co_await read_target(flow, link, from, true);
    if (read.batches.empty()) continue;
    records::RecordReader copies{read.batches.front(), records::Unpacking::in_pieces};
    const bool found = co_await is_in_source(flow, link, offsets, *copies.next(),
                                             read.batches.front().header().log_append_time);
    if (found) co_return true;
  }
  co_return false;
}

Task<std::map<TopicPartition, std::vector<Run>>> read_offset_syncs(FlowContext& flow) {
  std::map<TopicPartition, std::vector<Run>> syncs;
  const std::function<void(const records::Record&)> visit = [&syncs](const records::Record& record) {
    if (const auto sync = mm2::read_offset_sync(record))
      add_sync(syncs[sync->partition], sync->upstream, sync->downstream);
  };
  const TopicPartition partition = flow.offset_syncs_partition();
  try {
    co_await client::read_to_end(flow.offset_syncs_site(), partition, Offset{}, visit);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::kafka)) throw;
    if (retriable(failure.code()) && failure.code() != protocol::ErrorCode::unknown_topic_or_partition) throw;
    log::trouble(flow.settings.name() + " earlier syncs",
                 fmt::format("{}: {}; groups that are behind the takeover will read some records again",
                             flow.settings.name(), failure.what()));
  }
  co_return syncs;
}

}  // namespace twinlog::mirror
