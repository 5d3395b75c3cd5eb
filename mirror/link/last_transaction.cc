#include "mirror/link/last_transaction.h"

#include "common/client/errors.h"
#include "common/client/first_batches.h"
#include "common/client/partition_io.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "common/records/marker.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {
namespace {

struct LastTransaction {
  CopiedLink* link = nullptr;
  Offset end;  // After its last record.
  Contact contact{};
  bool needs_no_look = false;
};

// The end of the last copy that the target has kept. Only stored progress counts, since the rest has no
// marker yet.
std::optional<TargetOffset> end_of_kept_copies(const LinkProgress& stored, const CopiedLink& link) {
  const PartitionOffsets& offsets = link.offsets;
  TargetOffset end = std::min(stored.position.target, offsets.kept_end());
  if (link.diverges_at) end = std::min(end, link.progress.translate(*link.diverges_at).offset);
  const Run last = link.progress.map.entry_at(end - 1).value_or(MapEntry{}).run;
  end = std::min(end, last.target_end());
  return last.count > 0 && end > offsets.target_start ? std::optional{end} : std::nullopt;
}

enum class Abort : std::uint8_t {
  none,
  certain,
  possible,  // The cleaner may have removed a commit marker before it, and the abort be a later
             // transaction's.
};

// Whether the link's next batch after that transaction's records is an abort marker, from after an election.
Task<Abort> find_abort(FlowContext& flow, const LastTransaction& last, Offset log_end) {
  constexpr int most_fetches = 16;
  const CopiedLink& link = *last.link;
  const LeaderEpoch epoch = link.progress.position.target_epoch;
  if (!epoch.known() || epoch >= link.offsets.target_leader_epoch) co_return Abort::none;
  Offset next = last.end;
  bool has_gap = false;
  for (int count = 0; count < most_fetches && next < log_end; ++count) {
    const auto fetched = co_await client::fetch_once(flow.target_admin, link.ends.target, next,
                                                     protocol::IsolationLevel::read_uncommitted);
    records::BatchSplitter splitter{fetched.records.bytes};
    while (const std::optional<records::Batch> batch = splitter.next()) {
      const records::BatchHeader& header = batch->header();
      has_gap |= header.base_offset > next;
      next = header.end_offset();
      if (header.base_offset < last.end || link.progress.wrote(header) != Authorship::yes) continue;
      const std::optional<records::Marker> marker = records::read_marker(*batch);
      if (!marker || marker->commit || header.leader_epoch <= epoch) co_return Abort::none;
      co_return has_gap ? Abort::possible : Abort::certain;
    }
  }
  co_return Abort::none;
}

// The end of the link's last committed batch before that transaction's end. It reads backwards, in ever
// longer steps.
Task<TargetOffset> find_end_of_committed_copies(FlowContext& flow, const LastTransaction& last) {
  const CopiedLink& link = *last.link;
  const Offset start = on_wire(link.offsets.target_start);
  Offset found;
  Offset end = last.end;
  for (std::int64_t step = 64; end > start && !found.known(); step *= 2) {
    const Offset from = std::max(start, end - step);
    client::PartitionReader reader{flow.target_admin, link.ends.target, from, end, {}};
    while (!reader.is_done()) {
      const std::vector<records::Batch> batches = co_await reader.read();
      for (const records::Batch& batch : batches) {
        const records::BatchHeader& header = batch.header();
        if (header.end_offset() <= last.end && link.progress.wrote(header) == Authorship::yes)
          found = header.end_offset();
      }
    }
    end = from;
  }
  co_return found.known() ? TargetOffset{found.value}
                          : link.progress.translate(link.offsets.source_start).offset;
}

// Whether the target has a later record for the key of each copy from `first` on whose original is left. That
// explains why the copies are gone, and making them again would bring back old values.
Task<bool> are_copies_superseded(FlowContext& flow, const CopiedLink& link, TargetOffset first) {
  const OffsetMap& map = link.progress.map;
  const SourceOffset end = std::min(link.progress.position.source, link.offsets.source_end);
  const SourceOffset from = std::max(map.to_source(first).value_or(end), link.offsets.source_start);
  std::map<std::size_t, TargetOffset> copies;
  const std::function<bool(const records::Record&)> note_original = [&](const records::Record& record) {
    if (const auto copy = map.copy_of(SourceOffset{record.offset.value}))
      copies[hash_without_schema_id(record.key)] = *copy;
    return true;
  };
  client::PartitionReader source{
      flow.source, link.ends.source, on_wire(from), on_wire(end), {isolation_of(flow.settings)}};
  co_await source.visit_records(note_original);
  if (copies.empty()) co_return false;
  const std::function<bool(const records::Record&)> note_later = [&](const records::Record& record) {
    const auto copy = copies.find(hash_without_schema_id(record.key));
    if (copy != copies.end() && record.offset > on_wire(copy->second)) copies.erase(copy);
    return !copies.empty();
  };
  client::PartitionReader target{
      flow.target_admin, link.ends.target, on_wire(first), on_wire(link.offsets.target_end), {}};
  co_await target.visit_records(note_later);
  co_return copies.empty();
}

// The cleaner removes aborted records, and later their entry in the index of aborted transactions. The abort
// may be newer than the listing of the link's offsets.
Task<> look_past_cleaned_records(FlowContext& flow, const LastTransaction& last, Offset log_end) {
  const Abort abort = co_await find_abort(flow, last, log_end);
  if (abort == Abort::none) co_return;
  const TargetOffset end = co_await find_end_of_committed_copies(flow, last);
  if (abort == Abort::possible && last.contact == Contact::both_sites) {
    const bool is_explained = co_await are_copies_superseded(flow, *last.link, end);
    if (is_explained) co_return;
  }
  last.link->offsets.target_lost_from = std::min(last.link->offsets.kept_end(), end);
}

Task<> read_as_committed(FlowContext& flow, const LastTransaction& last) {
  const TopicPartition& target = last.link->ends.target;
  const client::FetchOptions one_batch{.bytes = 1};
  const auto fetched = co_await client::fetch_once(flow.target_admin, target, last.end - 1,
                                                   protocol::IsolationLevel::read_committed, one_batch);
  const std::optional<records::Batch> batch = records::BatchSplitter{fetched.records.bytes}.next();
  if (!batch) {
    throw Error(ErrorKind::retriable,
                "it waits for the end of a transaction that holds back {} from offset {} on; if that "
                "never comes, abort it with kafka-transactions.sh, and any copies in it are made again",
                to_string(target), fetched.last_stable_offset.value);
  }
  if (batch->header().base_offset >= last.end || batch->header().record_count == 0)
    co_return co_await look_past_cleaned_records(flow, last, fetched.high_watermark);
  if (!fetched.aborted_transactions || !batch->header().transactional) co_return;
  for (const auto& aborted : *fetched.aborted_transactions) {
    if (aborted.producer_id == batch->header().producer.id && aborted.first_offset < last.end)
      last.link->offsets.target_lost_from = TargetOffset{aborted.first_offset.value};
  }
}

}  // namespace

Task<> check_last_transactions(FlowContext& flow, std::vector<CopiedLink>& links, Contact contact) {
  constexpr std::size_t at_once = 4;
  if (!flow.settings.exactly_once) co_return;
  std::vector<LastTransaction> lasts;
  std::map<TopicPartition, std::size_t> asked;
  std::map<TopicPartition, Offset> offsets;
  for (CopiedLink& link : links) {
    const LinkProgress* stored = flow.state().progress(link.ends.source);
    const auto end = link.failure || stored == nullptr ? std::nullopt : end_of_kept_copies(*stored, link);
    if (!end) continue;
    if (*end < link.offsets.target_end && offsets.try_emplace(link.ends.target, on_wire(*end)).second)
      asked[link.ends.target] = lasts.size();
    lasts.push_back({&link, on_wire(*end), contact});
  }
  // The commit marker is nearly always the next batch, and those are fetched together.
  const client::BatchVisitor note_marker = [&](const TopicPartition& target, const records::Batch& batch) {
    LastTransaction& last = lasts[asked.at(target)];
    const std::optional<records::Marker> marker = records::read_marker(batch);
    last.needs_no_look =
        marker && marker->commit && last.link->progress.wrote(batch.header()) == Authorship::yes;
  };
  const auto failures = co_await client::visit_first_batches(flow.target_admin, offsets, note_marker);
  for (const auto& [target, failure] : failures) {
    lasts[asked.at(target)].link->note_failure(failure);
    lasts[asked.at(target)].needs_no_look = true;
  }
  std::erase_if(lasts, [](const LastTransaction& last) { return last.needs_no_look; });
  const auto look = [&](std::size_t index) -> Task<> {
    try {
      co_await read_as_committed(flow, lasts[index]);
    } catch (const Error& error) {
      lasts[index].link->note_failure(error);
    }
  };
  co_await io::for_each_index(lasts.size(), at_once, look);
}

}  // namespace twinlog::mirror
