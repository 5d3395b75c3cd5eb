// The part of Log that makes it durable.

#include <algorithm>

#include "engine/log/log.h"
#include "engine/log/partition_directory.h"

namespace twinlog::engine {

void SyncJob::run() const {
  try {
    for (const Unsynced& part : unsynced_) {
      if (failures_seen_ > 0) rewrite(part);
      const std::shared_ptr<File> file = disk_->open(part.file);
      failures_->guard([&] { file->sync(); });
    }
    if (new_directory_) sync_claim(*disk_, directory_);
    if (new_names_) failures_->guard([&] { disk_->sync_directory(directory_); });
    failures_->clear(failures_seen_);
    if (checkpoint_) replace_file(*disk_, directory_ / checkpoint_file, encode_checkpoint(*checkpoint_));
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    // On a full disk, only this makes room for the next checkpoint.
    if (replaced_.empty()) remove_all(expired_);
    throw;
  }
  remove_all(expired_);
  remove_all(replaced_);
}

// The page cache may have dropped pages that never reached the disk, so every batch is checked first.
void SyncJob::rewrite(const Unsynced& part) const {
  const std::shared_ptr<File> file = disk_->open(part.file);
  SegmentScanner scanner{file, part.range};
  while (true) {
    const std::optional<records::Batch> batch = scanner.next();
    if (const auto& damage = scanner.damage(); damage && damage->first_offset >= known_damage_end_) {
      throw Error(ErrorKind::damaged, "a failed fsync of {} has lost records from offset {}",
                  part.file.string(), damage->first_offset.value);
    }
    if (!batch) return;
    file->write(scanner.position() - std::ssize(batch->bytes()), batch->bytes().view());
  }
}

void Log::sync_file(Segment& segment) {
  const std::shared_ptr<File> file = segment.file();
  sync_failures_->guard([&] { file->sync(); });
}

void SyncJob::remove_all(const std::vector<SegmentFiles>& segments) const {
  for (const SegmentFiles& files : segments) files.remove(*disk_);
}

bool Log::checkpoint_due() const {
  return rolls_ != checkpointed_rolls_ || !expired_.empty() || !replaced_.empty();
}

void Log::keep_state(SavedState latest, Offset committed) {
  std::erase_if(states_, [&](const SavedState& saved) { return saved.end >= latest.end; });
  states_.push_back(std::move(latest));
  while (states_.size() > 1 && states_[1].end <= committed) states_.erase(states_.begin());
  if (states_.size() > 2) states_.pop_back();
}

SyncJob Log::begin_sync(Sync kind, Offset committed) {
  SyncJob job;
  job.disk_ = disk_;
  job.directory_ = directory_;
  job.new_directory_ = new_directory_;
  job.new_names_ = new_directory_ || rolls_ != synced_rolls_;
  job.end_offset_ = end_offset();
  job.changes_ = changes_;
  job.rolls_ = rolls_;
  job.failures_ = sync_failures_;
  job.failures_seen_ = sync_failures_->count();
  job.last_segment_ = {segments_.back().base_offset(), segments_.back().size()};
  job.known_damage_end_ = known_damage_end_;
  for (auto segment = std::ranges::upper_bound(segments_, synced_offset_, {}, &Segment::end_offset);
       segment != segments_.end(); ++segment) {
    if (segment->summary().staged_generation > 0) continue;  // The cleaner has synced it.
    SegmentScanner::Range range{0, segment->size(), segment->base_offset(), segment->end_offset()};
    if (segment->base_offset() == synced_segment_.base_offset) {
      range.from = synced_segment_.size;
      range.first_offset = synced_offset_;
    }
    job.unsynced_.push_back({segment->files().log, range});
  }
  // A dropped segment may never have been synced, and only a checkpoint tells recovery to skip it.
  if (kind == Sync::data && expired_.empty() && replaced_.empty()) return job;

  for (Segment& segment : segments_) segment.save_indexes();
  job.checkpoint_ = Checkpoint{start_offset_, cleaning_, segments(), epochs_, state_->save()};
  keep_state({end_offset(), job.checkpoint_->state}, committed);
  if (states_.front().end < end_offset()) job.checkpoint_->earlier = states_.front();
  job.expired_ = expired_;
  job.replaced_ = replaced_;
  return job;
}

void Log::finish_sync(const SyncJob& job) {
  synced_offset_ = job.end_offset_;
  synced_segment_ = job.last_segment_;
  synced_rolls_ = job.rolls_;
  new_directory_ = false;
  if (!job.checkpoint_) return;

  checkpointed_changes_ = job.changes_;
  checkpointed_rolls_ = job.rolls_;
  expired_.erase(expired_.begin(), expired_.begin() + std::ssize(job.expired_));
  replaced_.erase(replaced_.begin(), replaced_.begin() + std::ssize(job.replaced_));
  for (const SegmentSummary& named : job.checkpoint_->segments) {
    if (named.staged_generation == 0) continue;
    const auto segment = std::ranges::lower_bound(segments_, named.base_offset, {}, &Segment::base_offset);
    if (segment->summary().staged_generation == named.staged_generation &&
        segment->base_offset() == named.base_offset) {
      segment->unstage();
      ++layout_changes_;
    }
  }
}

void Log::sync(Sync kind, Offset committed) {
  const SyncJob job = begin_sync(kind, committed);
  job.run();
  finish_sync(job);
}

}  // namespace twinlog::engine
