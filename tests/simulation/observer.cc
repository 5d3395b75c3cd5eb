#include "tests/simulation/observer.h"

#include "common/records/record_reader.h"
#include "engine/replica/partitions.h"
#include "tests/simulation/record_checks.h"
#include "tests/simulation/runtime/scheduler.h"
#include "tests/simulation/table_checks.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

using protocol::IsolationLevel;

SeenRecord to_seen(const records::Record& record, LeaderEpoch epoch) {
  const std::string_view first_header = record.headers.empty() ? "" : record.headers.front().key;
  const bool is_failbacks_tombstone = !record.value && first_header == "twinlog.failover";
  if (!record.key || (first_header != id_header && !is_failbacks_tombstone))
    throw Error("the record at offset {} is no application's", record.offset.value);
  return {
      is_failbacks_tombstone ? no_record_yet : id_of(record),
      record.offset,
      {std::string{*record.key}, std::optional<std::string>{record.value}, record.timestamp},
      static_cast<int>(std::ranges::count(record.headers, "twinlog.origin.offset", &records::Header::key)),
      static_cast<int>(std::ranges::count(record.headers, "twinlog.replayed", &records::Header::key)),
      epoch};
}

bool is_aborted(const records::BatchHeader& header, const engine::Fetched& fetched) {
  return header.transactional && std::ranges::any_of(fetched.aborted, [&](const auto& aborted) {
           return aborted.producer_id == header.producer.id && aborted.first_offset <= header.base_offset &&
                  header.base_offset <= aborted.marker_offset;
         });
}

std::vector<SeenRecord> read_from(engine::Partition& partition, Offset from, IsolationLevel isolation) {
  constexpr std::int64_t most_bytes = 1 << 20;
  std::vector<SeenRecord> seen;
  while (from < partition.readable_end(isolation)) {
    const engine::Fetched fetched = partition.fetch(from, isolation, most_bytes, true);
    if (fetched.error != protocol::ErrorCode::none) throw Error("{}", name(fetched.error));
    if (fetched.batches.size == 0) break;
    records::BatchSplitter batches{fetched.batches.read()};
    while (const std::optional<records::Batch> batch = batches.next()) {
      const Offset wanted = std::exchange(from, batch->header().end_offset());
      if (batch->header().control || is_aborted(batch->header(), fetched)) continue;
      records::RecordReader reader{*batch};
      while (const records::Record* record = reader.next()) {
        if (record->offset >= wanted) seen.push_back(to_seen(*record, batch->header().leader_epoch));
      }
    }
  }
  return seen;
}

Reading read_log(engine::Partition& partition, const Log& log, bool is_whole) {
  Reading reading{partition.start_offset(), partition.last_stable_offset(), partition.high_watermark(),
                  is_whole};
  reading.records = read_from(partition, is_whole ? reading.start : std::max(reading.start, log.stable_end),
                              IsolationLevel::read_committed);
  const Offset first_undecided = std::max(reading.start, reading.stable_end);
  for (const SeenRecord& record : read_from(partition, first_undecided, IsolationLevel::read_uncommitted))
    reading.undecided.insert(record.id);
  return reading;
}

// It goes on cleaning its own log, and a link may still read from it.
void note_cleaning_by_deposed_leader(engine::Partition& partition, Log& log) {
  std::set<Offset> kept;
  for (const SeenRecord& record :
       read_from(partition, partition.start_offset(), IsolationLevel::read_committed))
    kept.insert(record.offset);
  for (Entry& entry : log.history) {
    if (entry.offset < partition.last_stable_offset() && !kept.contains(entry.offset))
      entry.removed = std::min(entry.removed, steady_now());
  }
}

}  // namespace

// The broker was restored to a time before the partition was made.
void Observer::note_lost_partition(const LogName& name, const Log& log, const Broker& broker) {
  LastReading& last = last_[&log];
  if (!last.topic_id.known() || last.data_losses == broker.data_losses()) return;
  last.topic_id = {};
  model_->logs.at(name).lost_tail = steady_now();
  take_reading(*model_, name, {Offset{0}, Offset{0}, Offset{0}, true, true});
}

void Observer::look_at(const Site& site, const Broker& broker) {
  engine::Partitions* partitions = broker.partitions();
  if (partitions == nullptr) return;
  for (const auto& [name, log] : model_->logs) {
    if (name.site != site.alias) continue;
    const std::shared_ptr<engine::Partition> partition = partitions->find(name.partition);
    if (!partition && !site.is_cluster()) note_lost_partition(name, log, broker);
    if (!partition || partition->status() != protocol::ErrorCode::none || !partition->knows_watermark() ||
        model_->deleted_topics.contains(partition->spec().topic_id))
      continue;
    LastReading& last = last_[&log];
    if (last.topic_id != partition->spec().topic_id) last = {partition->spec().topic_id};
    const Leader leader{&broker, broker.starts(), partition->leader_epoch()};
    if (site.is_cluster() && leader.epoch < last.leader.epoch) {
      if (log.is_compacted &&
          std::exchange(last.deposed_sizes[&broker], partition->size()) != partition->size())
        note_cleaning_by_deposed_leader(*partition, model_->logs.at(name));
      continue;
    }

    const bool has_shrunk =
        leader != last.leader || partition->start_offset() != log.start || partition->size() < last.size;
    last.size = partition->size();
    if (!has_shrunk && partition->high_watermark() == log.high_watermark &&
        partition->last_stable_offset() == log.stable_end) {
      continue;
    }
    try {
      Reading reading = read_log(*partition, log, has_shrunk || log.is_compacted);
      reading.may_have_lost = !site.is_cluster() && broker.data_losses() != last.data_losses;
      name_repeated_tombstones(*model_, name, reading);
      take_reading(*model_, name, reading);
    } catch (const Error& failure) {
      fail("cannot read {}: {}", to_string(name), failure.what());
    }
    last.leader = leader;
    last.data_losses = broker.data_losses();
    groups_->check_again(name);
  }
}

}  // namespace twinlog::simulation
