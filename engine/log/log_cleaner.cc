#include "engine/log/log_cleaner.h"

#include <algorithm>
#include <utility>

#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"

namespace twinlog::engine {
namespace {

using records::Batch;
using records::BatchHeader;
using records::Record;

constexpr std::int64_t bytes_beside_key = 96;  // A hash table's node and bucket.

// The segments that are sealed, stable and older than min.compaction.lag.ms.
std::vector<SegmentSummary> cleanable(const Log& log, Offset stable_offset, Timestamp now) {
  std::vector<SegmentSummary> segments = log.segments();
  segments.pop_back();
  const Duration lag = log.config().min_compaction_lag;
  const auto first_too_new = std::ranges::find_if(segments, [&](const SegmentSummary& segment) {
    return segment.end_offset > stable_offset || (lag > Duration{0} && now - segment.newest() < lag);
  });
  segments.erase(first_too_new, segments.end());
  std::erase_if(segments, [](const SegmentSummary& each) { return each.base_offset == each.end_offset; });
  return segments;
}

Batch without_records(BatchHeader header) {
  header.delete_horizon = false;
  return records::BatchBuilder{header}.finish();
}

}  // namespace

bool LogCleaner::due(const Log& log, Offset stable_offset, Timestamp now) {
  double all_bytes = 0;
  double dirty_bytes = 0;
  for (const SegmentSummary& segment : cleanable(log, stable_offset, now)) {
    all_bytes += static_cast<double>(segment.size);
    if (segment.end_offset <= log.cleaning().clean_end) continue;
    if (now - segment.oldest() > log.config().max_compaction_lag) return true;
    dirty_bytes += static_cast<double>(segment.size);
  }
  return dirty_bytes > all_bytes * log.config().min_cleanable_dirty_ratio ||
         (all_bytes > 0 && now >= log.cleaning().next_horizon);
}

LogCleaner::LogCleaner(const Log& log, Input input)
    : disk_(&log.disk()),
      directory_(log.directory()),
      config_(log.config()),
      input_(std::move(input)),
      start_offset_(log.start_offset()),
      sources_(cleanable(log, input_.stable_offset, input_.now)),
      progress_{.clean_end = log.cleaning().clean_end, .generation = log.cleaning().generation + 1} {
  for (const AbortedTransaction& each : input_.aborted) {
    aborted_from_[{each.producer_id, each.marker_offset}] = each.first_offset;
  }
  while (next_to_read_ < sources_.size() && sources_[next_to_read_].end_offset <= progress_.clean_end) {
    ++next_to_read_;
  }
}

std::optional<Segment> LogCleaner::step() {
  if (next_to_read_ == sources_.size()) return rewrite_group();
  scan(sources_[next_to_read_++], [this](const Batch& batch) { note_keys(batch); });
  if (out_of_memory_) sources_.resize(next_to_read_);
  return std::nullopt;
}

void LogCleaner::scan(const SegmentSummary& source, const BatchVisitor& visit) const {
  Segment segment{*disk_, directory_, source, config_.index_interval_bytes};
  if (const auto damage = segment.scan(start_offset_, visit)) throw Error(ErrorKind::damaged, "{}", *damage);
}

void LogCleaner::note_keys(const Batch& batch) {
  const BatchHeader& header = batch.header();
  if (out_of_memory_ || header.end_offset() <= progress_.clean_end) return;
  if (!header.control && !is_aborted(header)) {
    records::RecordReader reader{batch};
    while (const Record* record = reader.next()) {
      if (!record->key) continue;
      if (const auto known = latest_.find(*record->key); known != latest_.end()) {
        known->second = record->offset;
      } else {
        latest_.emplace(*record->key, record->offset);
        input_.memory_bytes -= std::ssize(*record->key) + bytes_beside_key;
      }
    }
  }
  progress_.clean_end = header.end_offset();
  out_of_memory_ = input_.memory_bytes < 0;
}

// Merges as many segments as fit into one. As in Kafka, the last batch of the whole pass stays even if it is
// empty, so that readers reach the end.
Segment LogCleaner::rewrite_group() {
  const SegmentSummary& first = sources_[next_to_rewrite_];
  std::size_t end = next_to_rewrite_ + 1;
  for (std::int64_t size = first.size; end < sources_.size(); ++end) {
    size += sources_[end].size;
    if (size > config_.segment_bytes || sources_[end].end_offset - first.base_offset > Segment::max_span)
      break;
  }
  const SegmentSummary& last = sources_[end - 1];
  const SegmentSummary blank{.base_offset = first.base_offset,
                             .end_offset = first.base_offset,
                             .staged_generation = progress_.generation};
  try {
    Segment cleaned = Segment::create(*disk_, directory_, blank, config_.index_interval_bytes);
    const std::shared_ptr<File> file = cleaned.file();  // Open throughout, so that its sync sees every error.
    for (; next_to_rewrite_ < end; ++next_to_rewrite_) {
      scan(sources_[next_to_rewrite_], [&](const Batch& batch) {
        const Offset batch_end = batch.header().end_offset();
        const bool keep_header = batch_end == sources_.back().end_offset || input_.pinned.contains(batch_end);
        const auto kept =
            batch.header().control ? clean_marker(batch, keep_header) : clean_data(batch, keep_header);
        if (kept) cleaned.append(*kept, last.written_at);
      });
    }
    if (cleaned.end_offset() < last.end_offset) cleaned.end_in_gap(last.end_offset);
    cleaned.save_indexes();
    file->sync();
    cleaned.close();
    disk_->sync_directory(directory_);
    return cleaned;
  } catch (const Error&) {
    SegmentFiles::staged(directory_, blank.base_offset, blank.staged_generation).remove(*disk_);
    throw;
  }
}

std::optional<Batch> LogCleaner::clean_data(const Batch& batch, bool keep_header) {
  BatchHeader header = batch.header();
  std::vector<Record> kept;
  records::RecordReader reader{batch};
  if (!is_aborted(header)) {
    while (const Record* record = reader.next()) {
      if (keeps(*record, header)) kept.push_back(*record);
    }
  }
  if (kept.empty() && !keep_header) return std::nullopt;
  if (header.transactional) kept_since_marker_.insert(header.producer.id);
  if (kept.empty()) return without_records(header);

  const bool has_tombstone = std::ranges::any_of(kept, [](const Record& record) { return !record.value; });
  const bool header_changed = has_tombstone && start_horizon(header);
  if (!header_changed && std::ssize(kept) == header.record_count) return batch;
  records::BatchBuilder builder{header};
  for (const Record& record : kept) builder.add_keeping_offset(record);
  return builder.finish();
}

// A marker stays for as long as any batch of its transaction does.
std::optional<Batch> LogCleaner::clean_marker(const Batch& batch, bool keep_header) {
  BatchHeader header = batch.header();
  if (kept_since_marker_.erase(header.producer.id) > 0) return batch;
  if (header.record_count == 0 || past_horizon(header)) {
    return keep_header ? std::optional{without_records(header)} : std::nullopt;
  }
  if (!start_horizon(header)) return batch;
  records::BatchBuilder builder{header};
  records::RecordReader reader{batch};
  while (const Record* record = reader.next()) builder.add_keeping_offset(*record);
  return builder.finish();
}

bool LogCleaner::is_aborted(const BatchHeader& header) const {
  if (!header.transactional) return false;
  const auto next = aborted_from_.lower_bound({header.producer.id, header.base_offset});
  return next != aborted_from_.end() && next->first.first == header.producer.id &&
         next->second <= header.base_offset;
}

bool LogCleaner::keeps(const Record& record, const BatchHeader& header) const {
  if (record.offset < start_offset_) return false;
  if (record.offset >= progress_.clean_end) return true;
  if (!record.key) return false;
  const auto latest = latest_.find(*record.key);
  if (latest != latest_.end() && latest->second > record.offset) return false;
  return record.value || !past_horizon(header);
}

bool LogCleaner::past_horizon(const BatchHeader& header) const {
  return !input_.keeps_tombstones && header.delete_horizon && header.base_timestamp <= input_.now;
}

// Gives the batch its deadline, once its keys have been seen. False if the header stays as it was.
bool LogCleaner::start_horizon(BatchHeader& header) {
  if (header.end_offset() > progress_.clean_end) return false;
  // One pass after this deadline serves all the earlier ones too, so they never multiply the passes.
  progress_.next_horizon = input_.now + std::min(config_.delete_retention, Timestamp::max() - input_.now);
  const bool started = !std::exchange(header.delete_horizon, true);
  if (started) header.base_timestamp = progress_.next_horizon;
  return started;
}

}  // namespace twinlog::engine
