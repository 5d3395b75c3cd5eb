#include "engine/replica/follower.h"

#include "common/base/log.h"

namespace twinlog::engine {

using protocol::ErrorCode;

Task<ErrorCode> apply_replica_fetch(Replica& replica, LeaderEpoch epoch, LogEnd asked,
                                    ReplicaFetchResult result) {
  const auto is_current = [&] { return replica.usable() && epoch == replica.leader_epoch(); };
  if (!is_current() || asked != replica.log_end()) co_return ErrorCode::none;
  try {
    if (result.error == ErrorCode::offset_out_of_range) {
      log::info("{} is fully truncated, and fetches from offset {}, its leader's log start",
                to_string(replica.spec().name), result.start.value);
      const std::function<void(Log&)> restart = [&](Log& log) { log.restart_at(result.start); };
      co_await replica.truncate_off_loop(restart);
      co_return ErrorCode::none;
    }
    if (result.error != ErrorCode::none) co_return result.error;
    if (result.divergence.epoch.known()) {
      const Offset end =
          std::min(result.divergence.end_offset, replica.end_of_epoch(result.divergence.epoch).end_offset);
      log::write(
          end < replica.high_watermark() ? log::Level::warning : log::Level::info,
          fmt::format(
              "{} truncates offsets {} to {}, which its leader lacks; {}", to_string(replica.spec().name),
              std::max(end, replica.start_offset()).value, replica.end_offset().value - 1,
              end < replica.high_watermark() ? "some had been committed" : "none was known to be committed"));
      const std::function<void(Log&)> cut = [&](Log& log) {
        end < log.start_offset() ? log.restart_at(result.start) : log.truncate(end);
      };
      co_await replica.truncate_off_loop(cut);
      co_return ErrorCode::none;
    }
    // DeleteRecords can put the leader's start inside a batch.
    const Offset first = result.batches.empty() ? replica.end_offset()
                                                : records::read_header(result.batches.view()).base_offset;
    if (first < replica.end_offset()) {
      const bool is_empty = replica.size() == 0;
      const std::function<void(Log&)> make_room = [&](Log& log) {
        is_empty ? log.restart_at(first) : log.truncate(first);
      };
      co_await replica.truncate_off_loop(make_room);
      if (!is_current() || !is_empty) co_return ErrorCode::none;
    }
    replica.append_as_follower(result.batches, result.start, result.high_watermark);
  } catch (const Error& fault) {
    co_return replica.report("writing", fault);
  }
  if (!replica.needs_sync()) co_return ErrorCode::none;
  const bool synced = co_await replica.sync(Log::Sync::data);
  co_return synced ? ErrorCode::none : ErrorCode::kafka_storage_error;
}

bool serves_consumer(const Replica& replica, LogEnd reader) {
  const PartitionSpec& spec = replica.spec();
  if (!replica.usable() || replica.is_ahead_of_metadata() || !has(spec.registration.isr, spec.node))
    return false;
  const EpochValidation validation = replica.validate_epoch(reader);
  return validation.error == ErrorCode::none && !validation.divergence.epoch.known();
}

}  // namespace twinlog::engine
