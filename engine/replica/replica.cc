#include "engine/replica/replica.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/io/loop.h"

namespace twinlog::engine {

using protocol::ErrorCode;
using protocol::IsolationLevel;

Replica::Replica(Disk& disk, Path directory, PartitionSpec spec)
    : spec_(std::move(spec)), disk_(&disk), directory_(std::move(directory)) {}

std::unique_ptr<Log> Replica::open_log(const Log::Opening& opening) {
  auto log = std::make_unique<Log>(opening);
  // A killed process may have left an unsynced tail.
  if (log->end_offset() - log->synced_offset() < opening.config.flush_messages || log->needs_rewrite())
    return log;
  try {
    log->sync(Log::Sync::data);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;  // The flusher tries again, and reports it.
  }
  return log;
}

void Replica::load(bool after_reboot, Offset watermark, Timestamp now) {
  go_online(open_log({*disk_, directory_, spec_.config, producers_, after_reboot, now}), watermark, now);
}

Task<> Replica::load_off_loop(bool after_reboot, Offset watermark) {
  const Log::Opening opening{*disk_, directory_, spec_.config, producers_, after_reboot, wall_now()};
  std::unique_ptr<Log> log;
  const std::function<void()> work = [&] { log = open_log(opening); };
  is_offloaded_ = true;
  const std::optional<Error> failure = co_await io::error_of(io::offload(work, io::Pool::reading));
  is_offloaded_ = false;
  throw_if_failed(failure);
  log->configure(spec_.config);
  go_online(std::move(log), watermark, opening.now);
}

void Replica::go_online(std::unique_ptr<Log> log, Offset watermark, Timestamp now) {
  log_ = std::move(log);
  high_watermark_ = std::clamp(std::max(watermark, high_watermark_), start_offset(), end_offset());
  sync_wanted_ = Offset{0};
  apply_flush_messages();
  if (log_->synced_offset() < log_->end_offset()) unsynced_since_ = now;
  begin_epoch();
  advance_high_watermark();
  wake_all();
}

void Replica::configure(const PartitionSpec& spec) {
  const bool new_epoch = spec.registration.leader_epoch != leader_epoch() || spec.node != spec_.node;
  const bool new_registration = spec.registration != spec_.registration;
  spec_ = spec;
  if (log_) {
    log_->configure(spec.config);
    apply_flush_messages();
    if (new_epoch) begin_epoch();
    advance_high_watermark();
  }
  if (new_epoch || new_registration) wake_all();
}

void Replica::begin_epoch() {
  // The log may have been truncated.
  std::erase_if(ending_,
                [&](const auto& each) { return each.first < high_watermark_ || each.first >= end_offset(); });
  synced_epoch_ = {};
  if (leads() && !is_ahead_of_metadata()) log_->begin_epoch(leader_epoch());
  reset_leader_state();
}

void Replica::retire() {
  retired_ = true;
  wake_all();
}

Offset Replica::last_stable_offset() const {
  if (!log_) return {};
  Offset first = producers_.first_unstable(high_watermark_);
  for (const auto& [marker, start] : ending_) first = std::min(first, start);
  return std::clamp(first, start_offset(), high_watermark_);
}

Offset Replica::readable_end(IsolationLevel isolation) const {
  return isolation == IsolationLevel::read_committed ? last_stable_offset() : high_watermark_;
}

LeaderEpoch Replica::epoch_at(Offset offset) const {
  return log_ ? log_->epochs().at(offset) : LeaderEpoch{};
}

EpochEnd Replica::end_of_epoch(LeaderEpoch epoch) const {
  return log_ ? log_->epochs().end_of(epoch, end_offset()) : EpochEnd{};
}

EpochValidation Replica::validate_epoch(LogEnd reader) const {
  if (reader.offset < start_offset()) return {ErrorCode::offset_out_of_range};
  if (!reader.epoch.known())
    return {reader.offset > end_offset() ? ErrorCode::offset_out_of_range : ErrorCode::none};
  const EpochEnd end = end_of_epoch(reader.epoch);
  if (!end.epoch.known()) return {ErrorCode::offset_out_of_range};
  return {.divergence = end.epoch < reader.epoch || end.end_offset < reader.offset ? end : EpochEnd{}};
}

bool Replica::needs_epoch_sync() const {
  return spec_.config.flush_messages <= 1 && leads() && spec_.registration.replicas.size() > 1 &&
         leader_epoch() > LeaderEpoch{0} && synced_epoch_ != leader_epoch();
}

void Replica::write(const records::Batch& batch, Timestamp now) {
  const records::BatchHeader& header = batch.header();
  const ProducerState* producer = header.control ? producers_.find(header.producer.id) : nullptr;
  const Offset transaction_start = producer == nullptr ? Offset{} : producer->transaction_start;
  const bool had_failed = std::exchange(write_failed_, true);
  log_->append(batch, now);
  write_failed_ = false;
  if (transaction_start.known()) ending_.emplace_back(header.base_offset, transaction_start);
  if (had_failed)
    log::resolved("writing " + directory_.string(), to_string(spec_.name) + " takes writes again");

  if (unsynced_since_ == no_timestamp) unsynced_since_ = now;
  if (now - unsynced_since_ >= spec_.config.flush_time) sync_wanted_ = end_offset();
  apply_flush_messages();
}

void Replica::append_as_follower(const Bytes& batches, Offset leader_start, Offset leader_watermark) {
  const Timestamp now = wall_now();
  records::BatchSplitter splitter{batches};
  while (const std::optional<records::Batch> batch = splitter.next()) {
    if (!batch->crc_matches()) throw Error(ErrorKind::malformed, "a batch from the leader fails its CRC");
    write(*batch, now);
  }
  raise_high_watermark(std::min(leader_watermark, end_offset()));
  log_->advance_start(std::min(leader_start, high_watermark_));
}

void Replica::apply_flush_messages() {
  if (end_offset() - std::max(log_->synced_offset(), sync_wanted_) >= spec_.config.flush_messages)
    sync_wanted_ = end_offset();
}

void Replica::raise_high_watermark(Offset offset) {
  if (offset <= high_watermark_) return;
  high_watermark_ = offset;
  std::erase_if(ending_, [&](const auto& each) { return each.first < offset; });
  wake(consumer_watchers_);
  progressed_.notify();
}

void Replica::wake(const std::vector<io::Event*>& watchers) {
  for (io::Event* watcher : watchers) watcher->notify();
}

void Replica::wake_all() {
  wake(consumer_watchers_);
  wake(follower_watchers_);
  progressed_.notify();
}

Fetched Replica::read(const ReadRequest& request) {
  if (!usable()) return {ErrorCode::kafka_storage_error};
  if (request.from < start_offset() || request.from > end_offset()) return {ErrorCode::offset_out_of_range};
  if (request.from >= request.limit) return {};

  Fetched fetched;
  try {
    if (request.max_bytes > 0 || request.at_least_one) fetched.batches = log_->read(request);
  } catch (const Error& fault) {
    return {report("reading", fault)};
  }
  fetched.more = fetched.batches.end_offset < request.limit;
  return fetched;
}

Fetched Replica::read_for_consumer(Offset from, IsolationLevel isolation, std::int64_t max_bytes,
                                   bool at_least_one) {
  // kafka-go and KafkaJS never get past a response that ends in an empty batch.
  const bool is_compacted = spec_.config.cleanup_policy.compact || (log_ && log_->cleaning().generation > 0);
  Fetched fetched = read({from, readable_end(isolation), max_bytes, at_least_one, is_compacted});
  if (isolation == IsolationLevel::read_committed && fetched.batches.size > 0) {
    fetched.aborted = producers_.aborted_between(from, fetched.batches.end_offset);
  }
  return fetched;
}

void Replica::prefetch_step(const std::function<void(Log&)>& step) try {
  if (usable()) step(*log_);
} catch (const Error& fault) {
  log::debug("{}", fault.what());
}

void Replica::replay(const BatchVisitor& visit) {
  if (!log_) throw Error(ErrorKind::disk, "{} is offline", directory_.string());
  log_->replay(visit);
}

ErrorCode Replica::report(std::string_view activity, const Error& fault) const {
  log::trouble(fmt::format("{} {}", activity, directory_.string()),
               fmt::format("{} {} failed: {}", activity, to_string(spec_.name), fault.what()));
  return fault.is(ErrorKind::disk) ? ErrorCode::kafka_storage_error : ErrorCode::corrupt_message;
}

}  // namespace twinlog::engine
