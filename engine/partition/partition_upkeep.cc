// The part of Partition that syncs, expires and cleans.

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/log/cleaner.h"
#include "engine/partition/partition.h"

namespace twinlog::engine {

using protocol::ErrorCode;

Task<ErrorCode> Partition::committed(Offset end, Instant deadline) {
  while (status() == ErrorCode::none && high_watermark_ < end) {
    if (syncing_) {  // It may cover this append; if not, the next sync covers all that waited.
      const bool ended = co_await sync_ended_.wait_until(deadline);
      if (!ended) co_return ErrorCode::request_timed_out;
    } else {
      const bool synced = co_await sync(Log::Sync::data);
      if (!synced && !retired_) co_return ErrorCode::kafka_storage_error;
    }
  }
  co_return status();
}

std::optional<Log::Sync> Partition::sync_due(Timestamp now, bool periodic) const {
  if (status() != ErrorCode::none) return std::nullopt;
  if (log_->checkpoint_due() || (periodic && log_->changed())) return Log::Sync::checkpoint;
  const bool too_old = unsynced_since_ != no_timestamp && now - unsynced_since_ >= spec_.config.flush_time;
  if (too_old || log_->synced_offset() < sync_wanted_) return Log::Sync::data;
  return std::nullopt;
}

Task<bool> Partition::sync(Log::Sync kind) {
  while (syncing_) co_await sync_ended_.wait();
  if (status() != ErrorCode::none) co_return false;
  syncing_ = true;
  const Timestamp unsynced_before = std::exchange(unsynced_since_, no_timestamp);
  bool synced = true;
  try {
    const SyncJob job = log_->begin_sync(kind);
    const std::function<void()> work = [&job] { job.run(); };
    co_await io::offload(work);
    log_->finish_sync(job);
    log::resolved("syncing " + folder_.string(), to_string(spec_.name) + " syncs again");
  } catch (const DiskError& fault) {
    report("syncing", fault);
    if (unsynced_before != no_timestamp) unsynced_since_ = unsynced_before;
    synced = false;
  }
  syncing_ = false;
  sync_ended_.notify();
  advance_high_watermark();
  co_return synced;
}

void Partition::close() {
  try {
    if (status() == ErrorCode::none && (log_->changed() || log_->checkpoint_due())) {
      log_->sync(Log::Sync::checkpoint);
    }
  } catch (const DiskError& fault) {
    report("syncing", fault);
  }
}

Task<ErrorCode> Partition::delete_before(Offset offset) {
  if (status() != ErrorCode::none) co_return status();
  if (offset < Offset{0} || offset > high_watermark_) co_return ErrorCode::offset_out_of_range;
  log_->advance_start(offset);
  wake_readers();
  expire(wall_now());
  const bool synced = co_await sync(Log::Sync::checkpoint);
  if (synced) co_return ErrorCode::none;
  // On a full disk, the first try removed segments and so made room for this one.
  const bool synced_now = co_await sync(Log::Sync::checkpoint);
  co_return synced_now ? ErrorCode::none : ErrorCode::kafka_storage_error;
}

void Partition::expire(Timestamp now) {
  if (status() != ErrorCode::none || cleaning_) return;
  const Offset before = start_offset();
  try {
    log_->expire(now, high_watermark_);
  } catch (const DiskError& fault) {
    report("expiring", fault);
  }
  producers_.forget_aborted_before(start_offset());
  if (start_offset() == before) return;
  log::info("retention moved the start of {} to offset {}", to_string(spec_.name), start_offset().value);
  wake_readers();
}

void Partition::sweep(Timestamp now, Duration producer_id_expiration) {
  if (status() != ErrorCode::none) return;
  producers_.expire(now, producer_id_expiration);
  log_->rest();
}

Task<> Partition::clean(Timestamp now, std::int64_t memory_bytes) {
  if (status() != ErrorCode::none || cleaning_ || !spec_.config.cleanup_policy.compact) co_return;
  cleaning_ = true;
  try {
    if (!log_->settled()) co_await sync(Log::Sync::checkpoint);  // The last pass met a failure.
    log_->roll_if_older(spec_.config.max_compaction_lag, now);
    if (log_->settled() && Cleaner::due(*log_, last_stable_offset(), now)) {
      Cleaner cleaner{*log_,
                      {last_stable_offset(), producers_.aborted_between(Offset{0}, end_offset()),
                       producers_.last_batch_ends(), memory_bytes, now}};
      std::optional<Segment> cleaned;
      const std::function<void()> step = [&] { cleaned = cleaner.step(); };
      while (!cleaner.done() && !retired_) {
        co_await io::offload(step);
        if (!cleaned) continue;
        producers_.forget_aborted_before(cleaned->end_offset());
        log_->replace(std::move(*cleaned));
        co_await sync(Log::Sync::checkpoint);
      }
      log_->note_cleaning(cleaner.progress());
      log::resolved("compacting " + folder_.string(), to_string(spec_.name) + " is compacted again");
    }
  } catch (const Error& fault) {
    report("compacting", fault);
  }
  cleaning_ = false;
}

}  // namespace twinlog::engine
