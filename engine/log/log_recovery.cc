#include "engine/log/log_recovery.h"

#include <algorithm>

#include "common/base/log.h"

namespace twinlog::engine {

void LogRecovery::run() {
  names_ = disk_->list(log_->directory_);
  const std::optional<Checkpoint> checkpoint = read_checkpoint();
  if (checkpoint) finish_cleaning(*checkpoint);
  list_segments();
  log_->state_->restore({});
  if (checkpoint) load(*checkpoint);
  scan_tail();

  if (log_->segments_.empty()) log_->roll(log_->start_offset_);
  log_->start_offset_ =
      std::clamp(log_->start_offset_, log_->segments_.front().base_offset(), log_->end_offset());
  log_->cleaning_.clean_end = std::min(log_->cleaning_.clean_end, log_->end_offset());
  log_->checkpointed_rolls_ = log_->rolls_;
}

std::optional<Checkpoint> LogRecovery::read_checkpoint() {
  if (!names_.contains(checkpoint_file)) return std::nullopt;
  const Path file = log_->directory_ / checkpoint_file;
  try {
    return decode_checkpoint(read_file(*disk_, file));
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::malformed)) throw;
    log::warning("{} is damaged ({}): reading the whole log instead", file.string(), fault.what());
    holes_expected_ = false;  // What was synced is now unknown, so no valid batch may be cut.
    return std::nullopt;
  }
}

// The checkpoint decides whether a cleaned segment took the place of the old ones.
void LogRecovery::finish_cleaning(const Checkpoint& checkpoint) {
  if (std::ranges::none_of(names_, [](const auto& entry) { return is_staged(entry.first); })) return;
  for (const SegmentSummary& segment : checkpoint.segments) {
    const auto staged =
        SegmentFiles::staged(log_->directory_, segment.base_offset, segment.staged_generation);
    if (size_of(staged.log) >= 0) {
      staged.move_to(*disk_, SegmentFiles::live(log_->directory_, segment.base_offset));
    }
  }
  for (const auto& [name, entry] : names_) {
    if (is_staged(name)) disk_->remove(log_->directory_ / name);
  }
  names_ = disk_->list(log_->directory_);
}

void LogRecovery::list_segments() {
  for (const auto& [name, entry] : names_) {
    if (const auto base = parse_segment_name(name)) unclaimed_[*base] = entry.size;
  }
}

// -1 if it is missing.
std::int64_t LogRecovery::size_of(const Path& file) const {
  const auto found = names_.find(file.filename().string());
  return found == names_.end() ? -1 : found->second.size;
}

void LogRecovery::load(const Checkpoint& checkpoint) {
  const SegmentSummary& last = checkpoint.segments.back();
  log_->start_offset_ = checkpoint.start_offset;
  log_->cleaning_ = checkpoint.cleaning;
  log_->new_directory_ = false;

  // Files that the checkpoint omits had expired or been replaced.
  std::erase_if(unclaimed_, [&](const auto& file) {
    if (file.first > last.base_offset ||
        std::ranges::binary_search(checkpoint.segments, file.first, {}, &SegmentSummary::base_offset)) {
      return false;
    }
    SegmentFiles::live(log_->directory_, file.first).remove(*disk_);
    return true;
  });

  if (!unclaimed_.empty() && unclaimed_.rbegin()->first == last.base_offset &&
      unclaimed_.rbegin()->second < last.size) {
    log::error("{} has lost its end: it has {} bytes, and {} were synced, up to offset {}",
               SegmentFiles::live(log_->directory_, last.base_offset).log.string(),
               unclaimed_.rbegin()->second, last.size, last.end_offset.value - 1);
    disk_->remove(log_->directory_ / checkpoint_file);
    disk_->sync_directory(log_->directory_);
    holes_expected_ = false;
    ++log_->changes_;
    return;
  }

  for (const SegmentSummary& summary : checkpoint.segments) load_segment(summary);
  log_->epochs_ = checkpoint.epochs;
  log_->state_->restore(checkpoint.state);
  if (checkpoint.earlier) log_->states_.push_back(*checkpoint.earlier);
  log_->states_.push_back({last.end_offset, checkpoint.state});
  log_->synced_offset_ = last.end_offset;
  log_->synced_segment_ = {last.base_offset, last.size};
}

void LogRecovery::load_segment(SegmentSummary summary) {
  summary.staged_generation = 0;
  const auto files = SegmentFiles::live(log_->directory_, summary.base_offset);
  const std::int64_t file_size = size_of(files.log);
  if (file_size < 0 && log_->segments_.empty()) {
    // Retention does this when the disk is too full for a checkpoint.
    log::warning("{} is gone, so the log starts at offset {}", files.log.string(), summary.end_offset.value);
    log_->start_offset_ = std::max(log_->start_offset_, summary.end_offset);
    return;
  }
  if (file_size < 0) disk_->create(files.log);
  const bool shrunk = std::max<std::int64_t>(file_size, 0) < summary.size;
  if (shrunk) {
    log::error("{} is damaged: it should have {} bytes, for offsets {} to {}", files.log.string(),
               summary.size, summary.base_offset.value, summary.end_offset.value - 1);
    summary.size = std::max<std::int64_t>(file_size, 0);
  }
  Segment& segment =
      log_->segments_.emplace_back(*disk_, log_->directory_, summary, log_->config_.index_interval_bytes);
  if (shrunk || size_of(files.offset_index) < summary.offset_index_bytes ||
      size_of(files.time_index) < summary.time_index_bytes) {
    log::info("rebuilding the indexes of {}", files.log.string());
    segment.reindex();
    ++log_->changes_;
  }
  // Only the last segment can have grown, so only it is left for scan_tail().
  unclaimed_.erase(unclaimed_.begin(), unclaimed_.lower_bound(summary.base_offset));
  unclaimed_.try_emplace(summary.base_offset, 0);
}

void LogRecovery::scan_tail() {
  std::deque<Segment>& segments = log_->segments_;
  bool was_cut = false;
  for (auto file = unclaimed_.begin(); file != unclaimed_.end(); ++file) {
    const auto [base, file_size] = *file;
    const bool loaded = !segments.empty() && segments.back().base_offset() == base;
    if (!loaded && (was_cut || (!segments.empty() && base < log_->end_offset()))) {
      const auto files = SegmentFiles::live(log_->directory_, base);
      log::warning("removing {}, as the log goes on from offset {}", files.log.string(),
                   log_->end_offset().value);
      files.remove(*disk_);
      disk_->sync_directory(log_->directory_);
      continue;
    }
    if (!loaded) {
      segments.emplace_back(
          *disk_, log_->directory_,
          SegmentSummary{.base_offset = base, .end_offset = base, .created_at = now_, .written_at = now_},
          log_->config_.index_interval_bytes);
      ++log_->rolls_;
    }
    const auto next = std::next(file);
    was_cut = !scan_segment(segments.back(), file_size,
                            next == unclaimed_.end() ? std::nullopt : std::optional{next->first});
    segments.back().save_indexes();
    segments.back().close();
  }
}

// False if the log ends here, whatever files follow.
bool LogRecovery::scan_segment(Segment& segment, std::int64_t file_size, std::optional<Offset> next_base) {
  if (file_size > segment.size()) {
    SegmentScanner scanner{segment.file(),
                           {segment.size(), file_size, segment.end_offset(),
                            std::min(segment.base_offset() + Segment::max_span, largest_offset)}};
    while (const auto batch = scanner.next()) {
      if (const auto& damage = scanner.damage()) {
        if (holes_expected_) break;
        log::error("{}", segment.describe(*damage, batch->header().base_offset));
        log_->known_damage_end_ = batch->header().base_offset;
      }
      const Offset end_before = segment.end_offset();
      segment.adopt(batch->header(), scanner.position() - std::ssize(batch->bytes()));
      log_->note(*batch, end_before);
    }
  }

  const std::int64_t gap = next_base ? *next_base - segment.end_offset() : 0;
  if (gap > 0 && segment.size() == file_size && segment.ends_in_gap(file_size, segment.end_offset() + gap)) {
    segment.extend_over_damage(file_size, segment.end_offset() + gap);
    return true;
  }
  const bool end_is_lost = gap > 0 && gap <= longest_gap_in_segment;
  if (end_is_lost && !holes_expected_) {
    log::error("{}", segment.describe({segment.size(), segment.end_offset()}, segment.end_offset() + gap));
    segment.extend_over_damage(file_size, segment.end_offset() + gap);
    log_->known_damage_end_ = segment.end_offset();
    return true;
  }
  if (file_size > segment.size()) cut(segment, file_size);
  return !end_is_lost;
}

void LogRecovery::cut(Segment& segment, std::int64_t file_size) {
  log::warning("cut a torn tail of {} bytes from {}, which now ends before offset {}",
               file_size - segment.size(), segment.files().log.string(), segment.end_offset().value);
  segment.file()->truncate(segment.size());
  log_->sync_file(segment);
}

}  // namespace twinlog::engine
