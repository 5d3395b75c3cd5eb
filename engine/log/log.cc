#include "engine/log/log.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/require.h"
#include "engine/log/log_recovery.h"

namespace twinlog::engine {

Log::Log(const Opening& opening)
    : disk_(&opening.disk), directory_(opening.directory), config_(opening.config), state_(&opening.state) {
  LogRecovery{*this, opening.after_reboot || needs_rewrite(), opening.now}.run();
  recent_starts_ = {end_offset(), end_offset()};
}

void Log::configure(const TopicConfig& config) {
  config_ = config;
  segments_.back().set_index_interval(config.index_interval_bytes);
}

void Log::relocate(Path directory) {
  directory_ = std::move(directory);
  for (Segment& segment : segments_) segment.relocate(directory_);
  sync_failures_->relocate(directory_);
  new_directory_ = true;
  ++layout_changes_;
}

std::int64_t Log::size() const {
  std::int64_t total = 0;
  for (const Segment& segment : segments_) total += segment.size();
  return total;
}

std::vector<SegmentSummary> Log::segments() const {
  std::vector<SegmentSummary> summaries;
  summaries.reserve(segments_.size());
  for (const Segment& segment : segments_) summaries.push_back(segment.summary());
  return summaries;
}

void Log::append(const records::Batch& batch, Timestamp now) {
  const records::BatchHeader& header = batch.header();
  if (header.base_offset < end_offset() || header.base_offset >= largest_offset - Segment::max_span ||
      header.last_offset_delta < 0 || header.last_offset_delta >= longest_gap_in_segment) {
    throw Error("cannot append at offset {} to {}, which ends at {}", header.base_offset.value,
                directory_.string(), end_offset().value);
  }
  const Offset end_before = end_offset();
  if (header.base_offset - end_offset() > longest_gap_in_segment) {
    sync_file(segments_.back());  // Recovery could not tell a lost end from this gap.
    roll(header.base_offset);
  } else if (must_roll(header, now)) {
    roll(end_offset());
  }
  segments_.back().append(batch, now);
  note(batch, end_before);
  constexpr std::int64_t most_recent_bytes = 16 << 20;
  recent_bytes_ += std::ssize(batch.bytes());
  if (recent_bytes_ > most_recent_bytes) age_recent_writes();
}

void Log::note(const records::Batch& batch, Offset end_before) {
  ++changes_;
  // A gap that its writer left belongs to the new epoch: an earlier leader's records there are not this
  // log's.
  epochs_.note(batch.header().leader_epoch, config_.keeps_offsets ? end_before : batch.header().base_offset);
  state_->apply(batch);
}

bool Log::must_roll(const records::BatchHeader& header, Timestamp now) const {
  const SegmentSummary& last = segments_.back().summary();
  if (last.end_offset == last.base_offset) return false;
  const std::int64_t room = config_.segment_bytes - last.size;
  if (static_cast<std::int64_t>(header.size) > room ||
      header.end_offset() - last.base_offset > Segment::max_span ||
      std::max(last.offset_index_bytes, last.time_index_bytes) >= config_.segment_index_bytes) {
    return true;
  }
  // The jitter only has to differ between logs, so the directory's name can choose it.
  const auto most_jitter = std::min(config_.segment_jitter, config_.segment_time).count();
  const Duration jitter{most_jitter == 0 ? 0
                                         : hash_value(directory_) % static_cast<std::size_t>(most_jitter)};
  const bool timed = epoch_ms(last.first_timestamp) >= 0 && epoch_ms(header.max_timestamp) >= 0;
  const Duration age = timed ? header.max_timestamp - last.first_timestamp : now - last.created_at;
  return age > config_.segment_time - jitter;
}

void Log::roll(Offset base) {
  segments_.push_back(Segment::create(*disk_, directory_, {.base_offset = base, .end_offset = base},
                                      config_.index_interval_bytes));
  ++rolls_;
}

void Log::roll_if_older(Duration age, Timestamp now) {
  const SegmentSummary& last = segments_.back().summary();
  if (last.end_offset > last.base_offset && now - last.oldest() > age) roll(end_offset());
}

void Log::truncate(Offset end) {
  if (end >= end_offset()) return;
  ++layout_changes_;
  sync(Sync::checkpoint, Offset{});
  std::vector<SegmentFiles> dropped;
  while (segments_.size() > 1 && segments_.back().base_offset() >= end) {
    dropped.push_back(segments_.back().files());
    segments_.pop_back();
  }
  segments_.back().shorten(end);
  start_offset_ = std::min(start_offset_, end_offset());
  synced_offset_ = end_offset();
  cleaning_.clean_end = std::min(cleaning_.clean_end, end_offset());
  epochs_.forget_from(end_offset());
  std::erase_if(states_, [&](const SavedState& saved) { return saved.end > end_offset(); });
  const SavedState saved = states_.empty() ? SavedState{start_offset_} : states_.back();
  state_->restore(saved.state);
  replay_from(saved.end, [this](const records::Batch& batch) { state_->apply(batch); });
  ++changes_;

  // The checkpoint goes first, so that it never describes more than there is.
  sync(Sync::checkpoint, Offset{});
  for (const SegmentFiles& files : dropped) files.remove(*disk_);
  disk_->sync_directory(directory_);
  segments_.back().file()->truncate(segments_.back().size());
  sync_file(segments_.back());
}

void Log::restart_at(Offset offset) {
  ++layout_changes_;
  truncate(segments_.front().base_offset());
  sync(Sync::checkpoint);  // Removes what has expired, whose names the new segment may take.
  segments_.back().files().remove(*disk_);
  segments_.clear();
  roll(offset);
  start_offset_ = synced_offset_ = offset;
  epochs_ = {};
  cleaning_ = {.generation = cleaning_.generation};
  states_.clear();
  state_->restore({});
  sync(Sync::checkpoint);
}

Slice Log::read(const ReadRequest& request) {
  Slice slice = read_first_slice(request);
  if (request.skips_empty_batches && slice.size == 0 && !slice.out_of_room && request.from < request.limit) {
    // Only empty batches are left, and a consumer needs the last in order to reach the end.
    slice = read_first_slice({request.limit - 1, request.limit, request.max_bytes, request.at_least_one});
  }
  if (slice.file && too_many_open_files()) {
    slice.copy = slice.read();
    slice.file.reset();
  }
  return slice;
}

Slice Log::read_first_slice(const ReadRequest& request) {
  for (auto segment = std::ranges::upper_bound(segments_, request.from, {}, &Segment::end_offset);
       segment != segments_.end() && std::max(request.from, segment->base_offset()) < request.limit;
       ++segment) {
    if (segment->end_offset() == segment->base_offset()) continue;
    Slice slice = segment->read(request);
    if (slice.size > 0 || slice.end_offset < segment->end_offset()) return slice;
  }
  return {.end_offset = request.from};
}

std::optional<TimedOffset> Log::find_time(Timestamp time) {
  for (Segment& segment : segments_) {
    if (segment.summary().max_timestamp < time || segment.end_offset() <= start_offset_) continue;
    if (const auto found = segment.find_time(time, start_offset_)) return found;
  }
  return std::nullopt;
}

std::optional<TimedOffset> Log::find_newest() {
  Timestamp newest = no_timestamp;
  for (Segment& segment : segments_) {
    if (segment.summary().max_timestamp_offset > start_offset_ || segment.base_offset() >= start_offset_) {
      newest = std::max(newest, segment.summary().max_timestamp);
    } else if (segment.end_offset() > start_offset_) {  // Its newest record is hidden.
      segment.scan(start_offset_, [&](const records::Batch& batch) {
        const records::BatchHeader& header = batch.header();
        if (header.record_count > 0 && header.end_offset() > start_offset_) {
          newest = std::max(newest, header.max_timestamp);
        }
      });
    }
  }
  return newest == no_timestamp ? std::nullopt : find_time(newest);
}

void Log::replay_from(Offset from, const BatchVisitor& visit) {
  for (Segment& segment : segments_) {
    if (segment.end_offset() <= std::max(from, segment.base_offset())) continue;
    const auto damage = segment.scan(from, [&](const records::Batch& batch) {
      if (batch.header().end_offset() > from) visit(batch);
    });
    if (damage) log::error("{}", *damage);
    segment.close();
  }
}

void Log::advance_start(Offset offset) {
  require(offset <= std::max(end_offset(), start_offset_));
  if (offset <= start_offset_) return;
  start_offset_ = offset;
  ++changes_;
}

void Log::expire(Timestamp now, Offset limit) {
  std::int64_t excess = config_.retention_bytes < 0 ? -1 : size() - config_.retention_bytes;
  const Duration retention = config_.retention_time < Duration{0} ? Duration::max() : config_.retention_time;
  while (segments_.front().base_offset() < end_offset() && segments_.front().end_offset() <= limit) {
    const SegmentSummary& first = segments_.front().summary();
    const bool past_retention = excess >= first.size || now - first.newest() > retention;
    if (first.end_offset > start_offset_ && !(config_.cleanup_policy.remove && past_retention)) return;
    excess -= first.size;
    drop_first_segment();
  }
}

void Log::drop_first_segment() {
  if (segments_.size() == 1) roll(end_offset());
  expired_.push_back(segments_.front().files());
  segments_.pop_front();
  start_offset_ = std::max(start_offset_, segments_.front().base_offset());
  ++changes_;
}

void Log::close_if_idle() {
  age_recent_writes();
  for (Segment& segment : segments_) segment.close_if_idle();
}

bool Log::has_no_staged_segments() const {
  return std::ranges::all_of(segments_,
                             [](const Segment& each) { return each.summary().staged_generation == 0; });
}

void Log::replace(Segment cleaned) {
  ++layout_changes_;
  const auto first = std::ranges::lower_bound(segments_, cleaned.base_offset(), {}, &Segment::base_offset);
  const auto last = std::ranges::lower_bound(segments_, cleaned.end_offset(), {}, &Segment::base_offset);
  for (auto old = first; old != last; ++old) replaced_.push_back(old->files());
  cleaning_.generation = cleaned.summary().staged_generation;
  segments_.insert(segments_.erase(first, last), std::move(cleaned));
  ++changes_;
}

void Log::note_cleaning(const CleaningProgress& progress) {
  cleaning_ = progress;
  ++changes_;
}

}  // namespace twinlog::engine
