#include "engine/partition/partition.h"

#include <algorithm>

#include "common/base/log.h"

namespace twinlog::engine {

using protocol::ErrorCode;
using protocol::IsolationLevel;

Partition::Partition(Disk& disk, Path folder, PartitionSpec spec)
    : disk_(&disk), folder_(std::move(folder)), spec_(std::move(spec)) {}

void Partition::load(bool after_reboot, Timestamp now) {
  log_.emplace(Log::Opening{*disk_, folder_, spec_.config, producers_, after_reboot, now});
  log_->begin_epoch(spec_.leader_epoch);
  high_watermark_ = log_->end_offset();
  if (log_->synced_offset() < log_->end_offset()) unsynced_since_ = now;
  wake_readers();
}

void Partition::configure(const PartitionSpec& spec) {
  const bool new_epoch = spec.leader_epoch != spec_.leader_epoch;
  spec_ = spec;
  if (!log_) return;
  log_->configure(spec.config);
  if (new_epoch) log_->begin_epoch(spec.leader_epoch);
}

void Partition::retire() {
  retired_ = true;
  wake_readers();
}

ErrorCode Partition::status(LeaderEpoch believed) const {
  if (retired_) return ErrorCode::not_leader_or_follower;
  if (!log_) return ErrorCode::kafka_storage_error;
  if (!believed.known() || believed == spec_.leader_epoch) return ErrorCode::none;
  return believed < spec_.leader_epoch ? ErrorCode::fenced_leader_epoch : ErrorCode::unknown_leader_epoch;
}

Offset Partition::last_stable_offset() const {
  return std::clamp(producers_.first_unstable(high_watermark_), start_offset(), high_watermark_);
}

Offset Partition::readable_end(IsolationLevel isolation) const {
  return isolation == IsolationLevel::read_committed ? last_stable_offset() : high_watermark_;
}

LeaderEpoch Partition::epoch_at(Offset offset) const {
  return log_ ? log_->epochs().at(offset) : LeaderEpoch{};
}

EpochEnd Partition::end_of_epoch(LeaderEpoch epoch) const {
  return log_ ? log_->epochs().end_of(epoch, end_offset()) : EpochEnd{};
}

Appended Partition::append(records::Batch batch, SequenceRule rule, Timestamp now) {
  if (status() != ErrorCode::none) return {status()};
  if (std::ssize(batch.bytes()) > spec_.config.segment_bytes) return {ErrorCode::record_list_too_large};
  if (const RecentBatch* first = producers_.find_repeat(batch.header())) {
    return {ErrorCode::none, first->base_offset, first->end_offset, first->timestamp, true};
  }
  if (batch.header().leader_epoch == records::keeps_its_offset && batch.header().base_offset < end_offset()) {
    return {ErrorCode::out_of_order_sequence_number};
  }
  const ErrorCode refusal = producers_.check(batch.header(), rule);
  return refusal == ErrorCode::none ? store(std::move(batch), now) : Appended{refusal};
}

Appended Partition::append_internal(records::Batch batch, Timestamp now) {
  return append(std::move(batch), SequenceRule::unchecked, now);
}

Appended Partition::append_marker(const records::Marker& marker, Timestamp now) {
  if (status() != ErrorCode::none) return {status()};
  // All of that transaction's writes were refused, and its marker would take a mirrored record's offset.
  if (spec_.config.keeps_offsets && last_stable_offset() == high_watermark_)
    return {ErrorCode::none, end_offset(), end_offset()};
  const ErrorCode refusal = producers_.check(marker);
  return refusal == ErrorCode::none ? store(marker_batch(marker, now), now) : Appended{refusal};
}

Appended Partition::store(records::Batch batch, Timestamp now) {
  records::BatchHeader header = batch.header();
  if (header.leader_epoch != records::keeps_its_offset) header.base_offset = end_offset();
  header.leader_epoch = spec_.leader_epoch;
  batch.rewrite_header(header);
  try {
    log_->append(batch, now);
  } catch (const DiskError& fault) {
    write_failed_ = true;
    return {report("writing", fault)};
  }
  if (std::exchange(write_failed_, false)) {
    log::resolved("writing " + folder_.string(), to_string(spec_.name) + " takes writes again");
  }

  if (!header.control) traffic_.records_in += header.record_count;
  traffic_.bytes_in += static_cast<std::int64_t>(header.size);
  if (unsynced_since_ == no_timestamp) unsynced_since_ = now;
  if (end_offset() - std::max(log_->synced_offset(), sync_wanted_) >= spec_.config.flush_messages ||
      now - unsynced_since_ >= spec_.config.flush_time) {
    sync_wanted_ = end_offset();
  }
  advance_high_watermark();
  return {ErrorCode::none, header.base_offset, header.end_offset(), header.max_timestamp};
}

void Partition::advance_high_watermark() {
  const Offset safe = log_->synced_offset() >= sync_wanted_ ? end_offset() : log_->synced_offset();
  if (safe <= high_watermark_) return;
  high_watermark_ = safe;
  wake_readers();
}

void Partition::wake_readers() {
  for (io::Event* watcher : watchers_) watcher->notify();
}

Fetched Partition::fetch(Offset from, IsolationLevel isolation, std::int64_t max_bytes, bool at_least_one) {
  if (status() != ErrorCode::none) return {status()};
  if (from < start_offset() || from > end_offset()) return {ErrorCode::offset_out_of_range};
  const Offset limit = readable_end(isolation);
  if (from >= limit) return {};

  Fetched fetched;
  try {
    if (max_bytes > 0 || at_least_one) fetched.batches = log_->read({from, limit, max_bytes, at_least_one});
  } catch (const Error& fault) {
    return {report("reading", fault)};
  }
  fetched.more = fetched.batches.end_offset < limit;
  if (isolation == IsolationLevel::read_committed && fetched.batches.size > 0) {
    fetched.aborted = producers_.aborted_between(from, fetched.batches.end_offset);
  }
  return fetched;
}

FoundOffset Partition::find_offset(std::optional<Timestamp> time, IsolationLevel isolation) {
  if (status() != ErrorCode::none) return {status()};
  try {
    const std::optional<TimedOffset> found = time ? log_->find_time(*time) : log_->find_newest();
    if (!found || found->offset >= readable_end(isolation)) return {};
    return {.place = *found};
  } catch (const Error& fault) {
    return {report("reading", fault)};
  }
}

void Partition::replay(const BatchVisitor& visit) {
  if (!log_) throw DiskError("{} is offline", folder_.string());
  log_->replay(visit);
}

ErrorCode Partition::report(std::string_view activity, const Error& fault) const {
  log::trouble(fmt::format("{} {}", activity, folder_.string()),
               fmt::format("{} {} failed: {}", activity, to_string(spec_.name), fault.what()));
  return dynamic_cast<const DiskError*>(&fault) != nullptr ? ErrorCode::kafka_storage_error
                                                           : ErrorCode::corrupt_message;
}

}  // namespace twinlog::engine
