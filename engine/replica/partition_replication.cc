// The part of Partition that replicates, as leader and as follower.

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/replica/partition.h"

namespace twinlog::engine {

using protocol::ErrorCode;

EpochValidation Partition::validate_epoch(LogEnd reader) const {
  if (reader.offset < start_offset()) return {ErrorCode::offset_out_of_range};
  if (!reader.epoch.known())
    return {reader.offset > end_offset() ? ErrorCode::offset_out_of_range : ErrorCode::none};
  const EpochEnd end = end_of_epoch(reader.epoch);
  if (!end.epoch.known()) return {ErrorCode::offset_out_of_range};
  return {.divergence = end.epoch < reader.epoch || end.end_offset < reader.offset ? end : EpochEnd{}};
}

bool Partition::owes_epoch_sync() const {
  return spec_.config.flush_messages <= 1 && leads() && spec_.registration.replicas.size() > 1 &&
         leader_epoch() > LeaderEpoch{0} && synced_epoch_ != leader_epoch();
}

ErrorCode Partition::replica_fetch_status(LeaderEpoch believed) const {
  const ErrorCode error = status(believed);
  return error == ErrorCode::none && owes_epoch_sync() ? ErrorCode::leader_not_available : error;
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
  return read({from, end_offset(), max_bytes, at_least_one});
}

void Partition::finish_isr_expansion(const FollowerStates::Joining& proposed) {
  followers_.finish_isr_expansion(proposed);
  advance_high_watermark();
}

Task<ErrorCode> Partition::apply_replica_fetch(LeaderEpoch epoch, LogEnd asked, ReplicaFetchResult result) {
  const auto is_current = [&] { return usable() && epoch == leader_epoch(); };
  if (!is_current() || asked != log_end()) co_return ErrorCode::none;
  try {
    if (result.error == ErrorCode::offset_out_of_range) {
      log::info("{} is fully truncated, and fetches from offset {}, its leader's log start",
                to_string(spec_.name), result.start.value);
      const std::function<void(Log&)> restart = [&](Log& log) { log.restart_at(result.start); };
      co_await truncate_off_loop(restart);
      co_return ErrorCode::none;
    }
    if (result.error != ErrorCode::none) co_return result.error;
    if (result.divergence.epoch.known()) {
      const Offset end =
          std::min(result.divergence.end_offset, end_of_epoch(result.divergence.epoch).end_offset);
      log::write(
          end < high_watermark_ ? log::Level::warning : log::Level::info,
          fmt::format("{} truncates offsets {} to {}, which its leader lacks; {}", to_string(spec_.name),
                      std::max(end, start_offset()).value, end_offset().value - 1,
                      end < high_watermark_ ? "some had been committed" : "none was known to be committed"));
      const std::function<void(Log&)> cut = [&](Log& log) {
        end < log.start_offset() ? log.restart_at(result.start) : log.truncate(end);
      };
      co_await truncate_off_loop(cut);
      co_return ErrorCode::none;
    }
    // DeleteRecords can put the leader's start inside a batch.
    const Offset first =
        result.batches.empty() ? end_offset() : records::read_header(result.batches.view()).base_offset;
    if (first < end_offset()) {
      const bool is_empty = log_->size() == 0;
      const std::function<void(Log&)> make_room = [&](Log& log) {
        is_empty ? log.restart_at(first) : log.truncate(first);
      };
      co_await truncate_off_loop(make_room);
      if (!is_current() || !is_empty) co_return ErrorCode::none;
    }
    append_as_follower(result);
  } catch (const Error& fault) {
    co_return report("writing", fault);
  }
  if (!owes_sync()) co_return ErrorCode::none;
  const bool synced = co_await sync(Log::Sync::data);
  co_return synced ? ErrorCode::none : ErrorCode::kafka_storage_error;
}

void Partition::append_as_follower(const ReplicaFetchResult& result) {
  const Timestamp now = wall_now();
  records::BatchSplitter splitter{result.batches};
  while (const std::optional<records::Batch> batch = splitter.next()) {
    if (!batch->crc_matches()) throw Error(ErrorKind::malformed, "a batch from the leader fails its CRC");
    write(*batch, now);
  }
  high_watermark_ = std::max(high_watermark_, std::min(result.high_watermark, end_offset()));
  log_->advance_start(std::min(result.start, high_watermark_));
}

// Another thread owns the log and the producer state meanwhile. After a failure it stays offline.
Task<> Partition::truncate_off_loop(const std::function<void(Log&)>& change) {
  constexpr Duration pause{10};
  truncating_ = true;
  while (syncing_ || cleaning_) co_await io::sleep_for(pause);
  std::unique_ptr<Log> log = std::move(log_);
  const std::function<void()> work = [&] { change(*log); };
  try {
    co_await io::offload(work);
  } catch (const Error&) {
    truncating_ = false;
    throw;
  }
  truncating_ = false;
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
