// The part of Replica that syncs, expires, cleans and truncates.

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/log/log_cleaner.h"
#include "engine/replica/replica.h"

namespace twinlog::engine {

std::optional<Log::Sync> Replica::sync_due(Timestamp now, bool periodic) const {
  if (!usable()) return std::nullopt;
  if (log_->checkpoint_due() || (periodic && log_->changed())) return Log::Sync::checkpoint;
  const bool too_old = unsynced_since_ != no_timestamp && now - unsynced_since_ >= spec_.config.flush_time;
  if (too_old || needs_sync() || log_->needs_rewrite()) return Log::Sync::data;
  return std::nullopt;
}

Task<bool> Replica::sync(Log::Sync kind) {
  while (syncing_) co_await progressed_.wait();
  if (!usable()) co_return false;
  syncing_ = true;
  const Timestamp unsynced_before = std::exchange(unsynced_since_, no_timestamp);
  bool synced = true;
  try {
    const LeaderEpoch new_epoch = needs_epoch_sync() ? leader_epoch() : LeaderEpoch{};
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

bool Replica::close() {
  if (!usable()) return !is_offloaded_ && !lost_writes_;
  try {
    if (log_->changed() || log_->checkpoint_due()) log_->sync(Log::Sync::checkpoint, high_watermark_);
    return true;
  } catch (const Error& fault) {
    report("syncing", fault);
    return false;
  }
}

void Replica::expire(Timestamp now) {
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

void Replica::sweep(Timestamp now, Duration producer_id_expiration) {
  if (!usable()) return;
  producers_.expire(now, producer_id_expiration);
  log_->close_if_idle();
}

Task<> Replica::clean(Timestamp now, std::int64_t memory_bytes) {
  if (!usable() || cleaning_ || !spec_.config.cleanup_policy.compact) co_return;
  cleaning_ = true;
  try {
    if (!log_->has_no_staged_segments())
      co_await sync(Log::Sync::checkpoint);  // The last pass met a failure.
    log_->roll_if_older(spec_.config.max_compaction_lag, now);
    if (log_->has_no_staged_segments() && LogCleaner::due(*log_, last_stable_offset(), now)) {
      // A replica that missed a tombstone would keep the key, and one that missed a marker an open
      // transaction.
      const bool is_under_replicated = spec_.registration.isr.size() < spec_.registration.replicas.size();
      LogCleaner cleaner{*log_,
                         {last_stable_offset(), producers_.aborted_between(Offset{0}, end_offset()),
                          producers_.last_batch_ends(), memory_bytes, now, is_under_replicated}};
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

// Another thread owns the log and the producer state meanwhile. After a failure it stays offline.
Task<> Replica::truncate_off_loop(const std::function<void(Log&)>& change) {
  constexpr Duration pause{10};
  is_offloaded_ = true;
  while (syncing_ || cleaning_) co_await io::sleep_for(pause);
  std::unique_ptr<Log> log = std::move(log_);
  const std::function<void()> work = [&] { change(*log); };
  try {
    co_await io::offload(work);
  } catch (const Error&) {
    is_offloaded_ = false;
    throw;
  }
  is_offloaded_ = false;
  log_ = std::move(log);
  log_->configure(spec_.config);
  producers_.forget_aborted_before(log_->cleaning().clean_end);
  high_watermark_ = std::clamp(high_watermark_, start_offset(), end_offset());
  sync_wanted_ = Offset{0};
  begin_epoch();
  advance_high_watermark();
  wake_all();
}

}  // namespace twinlog::engine
