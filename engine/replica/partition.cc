#include "engine/replica/partition.h"

#include <algorithm>

#include "common/base/log.h"

namespace twinlog::engine {

using protocol::ErrorCode;
using protocol::IsolationLevel;

void Partition::reset_leader_state() {
  followers_ = FollowerStates{steady_now()};
  marker_attempts_.clear();
  epoch_start_ = end_offset();
  stalled_end_ = {};
}

ErrorCode Partition::status(LeaderEpoch current_leader_epoch) const {
  if (retired_) return ErrorCode::not_leader_or_follower;
  if (leads() && !usable()) return ErrorCode::kafka_storage_error;
  if (current_leader_epoch.known() && current_leader_epoch != leader_epoch())
    return current_leader_epoch < leader_epoch() ? ErrorCode::fenced_leader_epoch
                                                 : ErrorCode::unknown_leader_epoch;
  return leads() && !is_ahead_of_metadata() ? ErrorCode::none : ErrorCode::not_leader_or_follower;
}

bool Partition::has_min_isr() const {
  return spec_.registration.isr.size() >=
         spec_.registration.effective_min_isr(spec_.config.min_insync_replicas);
}

ErrorCode Partition::write_status() const {
  const ErrorCode error = status();
  return error == ErrorCode::none && !has_min_isr() ? ErrorCode::not_enough_replicas : error;
}

Appended Partition::append(records::Batch batch, SequenceRule rule, Timestamp now) {
  if (write_status() != ErrorCode::none) return {write_status()};
  if (std::ssize(batch.bytes()) > spec_.config.segment_bytes) return {ErrorCode::record_list_too_large};
  if (const RecentBatch* first = producers_.find_duplicate(batch.header())) {
    return {ErrorCode::none, first->base_offset, first->end_offset, first->timestamp, true, leader_epoch()};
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
  if (write_status() != ErrorCode::none) return {write_status()};
  // All of that transaction's writes were refused, and its marker would take a mirrored record's offset.
  if (spec_.config.keeps_offsets && !producers_.first_unstable({}).known()) {
    ++markers_skipped_;
    return {.base_offset = end_offset(), .end_offset = end_offset(), .leader_epoch = leader_epoch()};
  }
  if (const ErrorCode refusal = producers_.check(marker); refusal != ErrorCode::none) return {refusal};
  return store(marker_batch(marker, now), now);
}

bool Partition::take_marker_attempt(const records::Marker& marker, std::int64_t attempt) {
  const std::pair offered{marker.coordinator_epoch, attempt};
  auto& latest = marker_attempts_[marker.producer_id];
  latest = std::max(latest, offered);
  return latest == offered;
}

void Partition::forget_marker_attempts() {
  if (!usable()) return;
  std::erase_if(marker_attempts_, [&](const auto& entry) { return producers_.find(entry.first) == nullptr; });
}

std::int64_t Partition::verification_guard(ProducerId id) const {
  const ProducerState* producer = log_ ? producers_.find(id) : nullptr;
  return (producer == nullptr ? Offset{} : producer->marker_end).value + markers_skipped_;
}

Appended Partition::store(records::Batch batch, Timestamp now) {
  records::BatchHeader header = batch.header();
  if (header.leader_epoch != records::keeps_its_offset) header.base_offset = end_offset();
  header.leader_epoch = leader_epoch();
  batch.rewrite_header(header);
  try {
    write(batch, now);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    return {report("writing", fault)};
  }
  if (!header.control) traffic_.records_in += header.record_count;
  traffic_.bytes_in += static_cast<std::int64_t>(header.size);
  wake(follower_watchers_);
  advance_high_watermark();
  return {ErrorCode::none, header.base_offset, header.end_offset(), header.max_timestamp,
          false,           leader_epoch()};
}

void Partition::advance_high_watermark() {
  if (write_status() != ErrorCode::none || needs_epoch_sync()) return;
  const Offset safe =
      followers_.replicated_end(spec_.registration, needs_sync() ? log_->synced_offset() : end_offset());
  raise_high_watermark(safe);
}

Task<ErrorCode> Partition::committed(Offset end, LeaderEpoch epoch, Instant deadline) {
  while (status(epoch) == ErrorCode::none && high_watermark_ < end) {
    if (!has_min_isr()) co_return ErrorCode::not_enough_replicas_after_append;
    if (needs_sync() && !syncing_) {
      const bool synced = co_await sync(Log::Sync::data);
      if (!synced && !retired_) co_return ErrorCode::kafka_storage_error;
    } else {  // A sync under way may cover this append; if not, the next covers all that waited.
      const bool progressed = co_await progressed_.wait_until(deadline);
      if (!progressed) co_return ErrorCode::request_timed_out;
    }
  }
  co_return epoch == leader_epoch() ? status() : ErrorCode::not_leader_or_follower;
}

Task<ErrorCode> Partition::stored_on_leader(const Appended& appended, Instant deadline) {
  const bool is_stalled = high_watermark_ < stalled_end_;
  const ErrorCode error = co_await committed(appended, is_stalled ? steady_now() : deadline);
  if (error != ErrorCode::request_timed_out && error != ErrorCode::not_enough_replicas_after_append)
    co_return error;
  if (!is_stalled && appended.leader_epoch == leader_epoch()) stalled_end_ = appended.end_offset;
  if (needs_sync() && log_->synced_offset() < appended.end_offset) {
    const bool synced = co_await sync(Log::Sync::data);
    if (!synced) co_return ErrorCode::kafka_storage_error;
  }
  co_return appended.leader_epoch == leader_epoch() ? status() : ErrorCode::not_leader_or_follower;
}

Task<ErrorCode> Partition::delete_records_before(Offset offset, Instant deadline) {
  if (status() != ErrorCode::none) co_return status();
  if (offset < Offset{0} || offset > high_watermark_) co_return ErrorCode::offset_out_of_range;
  log_->advance_start(offset);
  wake_all();
  expire(wall_now());
  bool synced = co_await sync(Log::Sync::checkpoint);
  // On a full disk, the first try removed segments and so made room for this one.
  if (!synced) synced = co_await sync(Log::Sync::checkpoint);
  if (!synced) co_return ErrorCode::kafka_storage_error;

  ++deletions_waiting_;
  bool in_time = true;
  while (in_time && status() == ErrorCode::none &&
         followers_.lowest_start(spec_.registration, offset) < offset)
    in_time = co_await progressed_.wait_until(deadline);
  --deletions_waiting_;
  co_return in_time ? status() : ErrorCode::request_timed_out;
}

Fetched Partition::fetch(Offset from, IsolationLevel isolation, std::int64_t max_bytes, bool at_least_one) {
  if (status() != ErrorCode::none) return {status()};
  return read_for_consumer(from, isolation, max_bytes, at_least_one);
}

FoundOffset Partition::find_offset(std::optional<Timestamp> time, IsolationLevel isolation) {
  if (status() != ErrorCode::none) return {status()};
  try {
    const std::optional<TimedOffset> found = time ? log_->find_time(*time) : log_->find_newest();
    if (!found || found->offset >= readable_end(isolation)) return {};
    return {.listed = *found};
  } catch (const Error& fault) {
    return {report("reading", fault)};
  }
}

ErrorCode Partition::replica_fetch_status(LeaderEpoch current_leader_epoch) const {
  const ErrorCode error = status(current_leader_epoch);
  return error == ErrorCode::none && needs_epoch_sync() ? ErrorCode::leader_not_available : error;
}

bool Partition::note_fetch(const FollowerFetch& fetch, bool may_join, Instant now) {
  followers_.note_fetch(fetch, end_offset(), now);
  // An earlier leader may have committed all that came before this epoch.
  const bool joins = may_join && !has(spec_.registration.isr, fetch.broker) &&
                     fetch.end >= std::max(high_watermark_, epoch_start_);
  if (joins) followers_.start_isr_expansion(fetch, now);
  advance_high_watermark();
  if (deletions_waiting_ > 0) progressed_.notify();
  return joins;
}

Fetched Partition::fetch_for_follower(Offset from, std::int64_t max_bytes, bool at_least_one) {
  if (status() != ErrorCode::none) return {status()};
  return read({from, end_offset(), max_bytes, at_least_one});
}

void Partition::finish_isr_expansion(const FollowerStates::Joining& proposed) {
  followers_.finish_isr_expansion(proposed);
  advance_high_watermark();
}

}  // namespace twinlog::engine
