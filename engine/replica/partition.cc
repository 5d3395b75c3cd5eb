#include "engine/replica/partition.h"

#include <algorithm>

#include "common/base/log.h"

namespace twinlog::engine {

using protocol::ErrorCode;
using protocol::IsolationLevel;

Partition::Partition(Disk& disk, Path directory, PartitionSpec spec)
    : disk_(&disk), directory_(std::move(directory)), spec_(std::move(spec)) {}

void Partition::load(bool after_reboot, Offset watermark, Timestamp now) {
  log_ = std::make_unique<Log>(Log::Opening{*disk_, directory_, spec_.config, producers_, after_reboot, now});
  high_watermark_ = std::clamp(std::max(watermark, high_watermark_), start_offset(), end_offset());
  sync_wanted_ = Offset{0};
  apply_flush_messages();  // A killed process may have left an unsynced tail.
  try {
    if (log_->synced_offset() < sync_wanted_ && !log_->needs_rewrite())
      log_->sync(Log::Sync::data, high_watermark_);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    report("syncing", fault);
  }
  if (log_->synced_offset() < log_->end_offset()) unsynced_since_ = now;
  begin_epoch();
  advance_high_watermark();
  wake_all();
}

void Partition::configure(const PartitionSpec& spec) {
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

void Partition::begin_epoch() {
  followers_ = FollowerStates{steady_now()};
  ending_.clear();
  marker_attempts_.clear();
  epoch_start_ = end_offset();
  synced_epoch_ = {};
  stalled_end_ = {};
  if (leads() && !is_ahead_of_metadata()) log_->begin_epoch(leader_epoch());
}

void Partition::retire() {
  retired_ = true;
  wake_all();
}

ErrorCode Partition::status(LeaderEpoch believed) const {
  if (retired_) return ErrorCode::not_leader_or_follower;
  if (leads() && !usable()) return ErrorCode::kafka_storage_error;
  if (believed.known() && believed != leader_epoch())
    return believed < leader_epoch() ? ErrorCode::fenced_leader_epoch : ErrorCode::unknown_leader_epoch;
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

Offset Partition::last_stable_offset() const {
  if (!log_) return {};
  Offset first = producers_.first_unstable(high_watermark_);
  for (const auto& [marker, start] : ending_) first = std::min(first, start);
  return std::clamp(first, start_offset(), high_watermark_);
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
  if (write_status() != ErrorCode::none) return {write_status()};
  if (std::ssize(batch.bytes()) > spec_.config.segment_bytes) return {ErrorCode::record_list_too_large};
  if (const RecentBatch* first = producers_.find_repeat(batch.header())) {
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
    ++markers_passed_over_;
    return {.base_offset = end_offset(), .end_offset = end_offset(), .leader_epoch = leader_epoch()};
  }
  if (const ErrorCode refusal = producers_.check(marker); refusal != ErrorCode::none) return {refusal};
  const ProducerState* producer = producers_.find(marker.producer_id);
  const Offset start = producer == nullptr ? Offset{} : producer->transaction_start;
  const Appended appended = store(marker_batch(marker, now), now);
  if (start.known() && appended.end_offset > high_watermark_)
    ending_.emplace_back(appended.base_offset, start);
  return appended;
}

bool Partition::take_marker_attempt(const records::Marker& marker, std::int64_t attempt) {
  const std::pair offered{marker.coordinator_epoch, attempt};
  auto& latest = marker_attempts_[marker.producer_id];
  latest = std::max(latest, offered);
  return latest == offered;
}

std::int64_t Partition::marker_stamp(ProducerId id) const {
  const ProducerState* producer = log_ ? producers_.find(id) : nullptr;
  return (producer == nullptr ? Offset{} : producer->marker_end).value + markers_passed_over_;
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

void Partition::write(const records::Batch& batch, Timestamp now) {
  const bool had_failed = std::exchange(write_failed_, true);
  log_->append(batch, now);
  write_failed_ = false;
  if (had_failed)
    log::resolved("writing " + directory_.string(), to_string(spec_.name) + " takes writes again");

  if (unsynced_since_ == no_timestamp) unsynced_since_ = now;
  if (now - unsynced_since_ >= spec_.config.flush_time) sync_wanted_ = end_offset();
  apply_flush_messages();
}

void Partition::apply_flush_messages() {
  if (end_offset() - std::max(log_->synced_offset(), sync_wanted_) >= spec_.config.flush_messages)
    sync_wanted_ = end_offset();
}

void Partition::advance_high_watermark() {
  if (write_status() != ErrorCode::none || owes_epoch_sync()) return;
  const Offset safe =
      followers_.replicated_end(spec_.registration, owes_sync() ? log_->synced_offset() : end_offset());
  if (safe <= high_watermark_) return;
  high_watermark_ = safe;
  std::erase_if(ending_, [&](const auto& each) { return each.first < safe; });
  wake(consumer_watchers_);
  progressed_.notify();
}

void Partition::wake(const std::vector<io::Event*>& watchers) {
  for (io::Event* watcher : watchers) watcher->notify();
}

void Partition::wake_all() {
  wake(consumer_watchers_);
  wake(follower_watchers_);
  progressed_.notify();
}

Fetched Partition::read(const ReadRequest& request) {
  if (status() != ErrorCode::none) return {status()};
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

Fetched Partition::fetch(Offset from, IsolationLevel isolation, std::int64_t max_bytes, bool at_least_one) {
  // kafka-go and KafkaJS never get past a response that ends in an empty batch.
  const bool is_compacted = spec_.config.cleanup_policy.compact || (log_ && log_->cleaning().generation > 0);
  Fetched fetched = read({from, readable_end(isolation), max_bytes, at_least_one, is_compacted});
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
  if (!log_) throw Error(ErrorKind::disk, "{} is offline", directory_.string());
  log_->replay(visit);
}

ErrorCode Partition::report(std::string_view activity, const Error& fault) const {
  log::trouble(fmt::format("{} {}", activity, directory_.string()),
               fmt::format("{} {} failed: {}", activity, to_string(spec_.name), fault.what()));
  return fault.is(ErrorKind::disk) ? ErrorCode::kafka_storage_error : ErrorCode::corrupt_message;
}

}  // namespace twinlog::engine
