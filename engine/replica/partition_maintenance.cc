// The part of Partition that syncs, expires and cleans.

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/log/log_cleaner.h"
#include "engine/replica/partition.h"

namespace twinlog::engine {

using protocol::ErrorCode;

Task<ErrorCode> Partition::committed(Offset end, LeaderEpoch epoch, Instant deadline) {
  while (status(epoch) == ErrorCode::none && high_watermark_ < end) {
    if (!has_min_isr()) co_return ErrorCode::not_enough_replicas_after_append;
    if (owes_sync() && !syncing_) {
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
  if (owes_sync() && log_->synced_offset() < appended.end_offset) {
    const bool synced = co_await sync(Log::Sync::data);
    if (!synced) co_return ErrorCode::kafka_storage_error;
  }
  co_return appended.leader_epoch == leader_epoch() ? status() : ErrorCode::not_leader_or_follower;
}

std::optional<Log::Sync> Partition::sync_due(Timestamp now, bool periodic) const {
  if (!usable()) return std::nullopt;
  if (log_->checkpoint_due() || (periodic && log_->changed())) return Log::Sync::checkpoint;
  const bool too_old = unsynced_since_ != no_timestamp && now - unsynced_since_ >= spec_.config.flush_time;
  if (too_old || owes_sync() || log_->needs_rewrite()) return Log::Sync::data;
  return std::nullopt;
}

Task<bool> Partition::sync(Log::Sync kind) {
  while (syncing_) co_await progressed_.wait();
  if (!usable()) co_return false;
  syncing_ = true;
  const Timestamp unsynced_before = std::exchange(unsynced_since_, no_timestamp);
  bool synced = true;
  try {
    const LeaderEpoch new_epoch = owes_epoch_sync() ? leader_epoch() : LeaderEpoch{};
    const SyncJob job = log_->begin_sync(new_epoch.known() ? Log::Sync::checkpoint : kind, high_watermark_);
    const std::function<void()> work = [&job] { job.run(); };
    co_await io::offload(work);
    log_->finish_sync(job);
    if (new_epoch.known()) synced_epoch_ = new_epoch;
    log::resolved("syncing " + directory_.string(), to_string(spec_.name) + " syncs again");
  } catch (const Error& fault) {
    if (fault.is(ErrorKind::disk)) {
      report("syncing", fault);
      if (unsynced_before != no_timestamp) unsynced_since_ = unsynced_before;
      if (log_->needs_rewrite()) sync_wanted_ = end_offset();  // Nothing is committed until the disk works.
    } else if (fault.is(ErrorKind::damaged)) {
      lost_writes_ = fault.what();
    } else {
      throw;
    }
    synced = false;
  }
  syncing_ = false;
  sync_failed_ = !synced;
  progressed_.notify();
  advance_high_watermark();
  co_return synced;
}

bool Partition::close() {
  if (!usable()) return !truncating_ && !lost_writes_;
  try {
    if (log_->changed() || log_->checkpoint_due()) log_->sync(Log::Sync::checkpoint, high_watermark_);
    return true;
  } catch (const Error& fault) {
    report("syncing", fault);
    return false;
  }
}

Task<ErrorCode> Partition::delete_before(Offset offset, Instant deadline) {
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

void Partition::expire(Timestamp now) {
  if (!usable() || cleaning_) return;
  const Offset before = start_offset();
  try {
    log_->expire(now, high_watermark_);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    report("expiring", fault);
  }
  producers_.forget_aborted_before(start_offset());
  if (start_offset() == before) return;
  log::info("retention moved the start of {} to offset {}", to_string(spec_.name), start_offset().value);
  wake_all();
}

void Partition::sweep(Timestamp now, Duration producer_id_expiration) {
  if (!usable()) return;
  producers_.expire(now, producer_id_expiration);
  std::erase_if(marker_attempts_, [&](const auto& entry) { return producers_.find(entry.first) == nullptr; });
  log_->close_if_idle();
}

Task<> Partition::clean(Timestamp now, std::int64_t memory_bytes) {
  if (!usable() || cleaning_ || !spec_.config.cleanup_policy.compact) co_return;
  cleaning_ = true;
  try {
    if (!log_->has_no_staged_segments())
      co_await sync(Log::Sync::checkpoint);  // The last pass met a failure.
    log_->roll_if_older(spec_.config.max_compaction_lag, now);
    if (log_->has_no_staged_segments() && LogCleaner::due(*log_, last_stable_offset(), now)) {
      LogCleaner cleaner{*log_,
                         {last_stable_offset(), producers_.aborted_between(Offset{0}, end_offset()),
                          producers_.last_batch_ends(), memory_bytes, now}};
      std::optional<Segment> cleaned;
      const std::function<void()> step = [&] { cleaned = cleaner.step(); };
      while (!cleaner.done() && usable()) {
        co_await io::offload(step);
        if (!cleaned) continue;
        producers_.forget_aborted_before(cleaned->end_offset());
        log_->replace(std::move(*cleaned));
        co_await sync(Log::Sync::checkpoint);
      }
      if (cleaner.done()) log_->note_cleaning(cleaner.progress());
      log::resolved("compacting " + directory_.string(), to_string(spec_.name) + " is compacted again");
    }
  } catch (const Error& fault) {
    report("compacting", fault);
  }
  cleaning_ = false;
}

}  // namespace twinlog::engine
