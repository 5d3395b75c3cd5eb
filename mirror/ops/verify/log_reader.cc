#include "mirror/ops/verify/log_reader.h"

#include <algorithm>
#include <set>

#include "common/io/loop.h"

namespace twinlog::mirror {

using protocol::IsolationLevel;

LogReader::LogReader(client::Cluster& cluster, TopicPartition partition, Offset from, Offset end,
                     Options options, ReadPace& pace)
    : cluster_(&cluster),
      partition_(std::move(partition)),
      end_(end),
      options_(options),
      pace_(&pace),
      isolation_(options.with_aborted ? IsolationLevel::read_uncommitted : options.isolation),
      reader_(reader_of(from, end, isolation_)) {}

client::PartitionReader LogReader::reader_of(Offset from, Offset end, IsolationLevel isolation) const {
  return {*cluster_, partition_, from, end, {isolation, pace_->fetch_bytes}};
}

Task<std::vector<ReadBatch>> LogReader::read() {
  // A broker looks for transactions that have timed out this often.
  constexpr Duration abort_interval{10'000};
  constexpr Duration pause{100};
  const Instant deadline = steady_now() + pace_->wait + abort_interval;
  std::vector<records::Batch> batches = co_await fetch(reader_);
  // A leader that has been replaced never learns how a transaction has ended.
  if (reader_.is_held_back() && options_.may_end_early && !std::exchange(has_checked_leader_, true)) {
    cluster_->forget_leaders(partition_.topic);
    reader_ = reader_of(position(), end_, isolation_);
  }
  while (reader_.is_held_back() && !options_.may_end_early) {
    if (steady_now() > deadline) {
      throw Error("an open transaction hides {} on {} from offset {} on; run it again when that has ended",
                  to_string(partition_), cluster_->alias(), position().value);
    }
    reader_ = reader_of(position(), end_, isolation_);
    if (!batches.empty()) break;
    co_await io::sleep_for(pause);
    batches = co_await fetch(reader_);
  }
  std::vector<ReadBatch> read;
  read.reserve(batches.size());
  for (records::Batch& batch : batches) read.push_back({std::move(batch)});
  if (isolation_ != options_.isolation) co_await mark_aborted(read);
  co_return read;
}

Task<std::vector<records::Batch>> LogReader::fetch(client::PartitionReader& reader) {
  Throttle& throttle = pace_->throttle;
  while (!reader.is_done() && throttle.due() > steady_now())
    co_await io::sleep_for(std::chrono::ceil<Duration>(throttle.due() - steady_now()));
  std::vector<records::Batch> batches = co_await reader.read();
  std::size_t bytes = 0;
  for (const records::Batch& batch : batches) bytes += batch.header().size;
  throttle.charge(bytes, steady_now());
  pace_->on_read(bytes);
  co_return batches;
}

// Only a committed read tells which transactions were aborted.
Task<> LogReader::mark_aborted(std::vector<ReadBatch>& batches) {
  const auto first =
      std::ranges::find_if(batches, [](const ReadBatch& read) { return read.batch.header().transactional; });
  if (first == batches.end()) co_return;
  client::PartitionReader reader = reader_of(first->batch.header().base_offset, std::min(position(), end_),
                                             IsolationLevel::read_committed);
  std::set<Offset> committed;
  while (!reader.is_done()) {
    const std::vector<records::Batch> delivered = co_await fetch(reader);
    for (const records::Batch& batch : delivered) committed.insert(batch.header().base_offset);
  }
  for (ReadBatch& read : batches) {
    const records::BatchHeader& header = read.batch.header();
    if (header.transactional && !committed.contains(header.base_offset))
      read.origin = ReadBatch::Origin::aborted;
  }
}

}  // namespace twinlog::mirror
