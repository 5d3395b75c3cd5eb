#include "engine/log/segment.h"

#include <utility>

#include "common/base/log.h"
#include "engine/log/segment_files.h"

namespace twinlog::engine {

Bytes Slice::read() const {
  if (!file) return copy;
  Bytes bytes = Bytes::uninitialized(static_cast<std::size_t>(size));
  if (size > 0) file->read(position, {bytes.data(), bytes.size()});
  return bytes;
}

Segment::Segment(Disk& disk, const Path& directory, const SegmentSummary& summary,
                 std::int64_t index_interval)
    : disk_(&disk),
      directory_(directory),
      summary_(summary),
      index_interval_(index_interval),
      offsets_(disk, SparseIndex::Kind::offsets, summary.offset_index_bytes),
      times_(disk, SparseIndex::Kind::times, summary.time_index_bytes),
      trusted_from_(summary.size),
      indexes_saved_(summary.size > 0) {}

Segment Segment::create(Disk& disk, const Path& directory, const SegmentSummary& summary,
                        std::int64_t index_interval) {
  Segment segment{disk, directory, summary, index_interval};
  const SegmentFiles files = segment.files();
  for (const Path* path : {&files.offset_index, &files.time_index, &files.log}) disk.create(*path);
  return segment;
}

SegmentFiles Segment::files() const {
  return summary_.staged_generation > 0
             ? SegmentFiles::staged(directory_, base_offset(), summary_.staged_generation)
             : SegmentFiles::live(directory_, base_offset());
}

std::shared_ptr<File> Segment::file() {
  used_ = true;
  if (held_file_) return held_file_;
  if (std::shared_ptr<File> cached = file_.get()) return cached;
  std::shared_ptr<File> opened = disk_->open(files().log);
  file_.set(opened);
  return opened;
}

void Segment::append(const records::Batch& batch, Timestamp now) {
  const std::shared_ptr<File> log_file = file();
  try {
    log_file->write(size(), batch.bytes().view());
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    log_file->truncate(size());
    throw;
  }
  adopt(batch.header(), size());
  if (summary_.created_at == no_timestamp) summary_.created_at = now;
  summary_.written_at = now;
}

void Segment::adopt(const records::BatchHeader& header, std::int64_t position) {
  const Offset last = header.end_offset() - 1;
  has_empty_batches_ |= header.record_count == 0;
  if (header.record_count > 0) {
    if (summary_.first_timestamp == no_timestamp) summary_.first_timestamp = header.max_timestamp;
    if (header.max_timestamp > summary_.max_timestamp) {
      summary_.max_timestamp = header.max_timestamp;
      summary_.max_timestamp_offset = last;
    }
  }
  if (position - summary_.indexed_position > index_interval_ && position <= max_span) {
    offsets_.add({last - base_offset(), static_cast<std::int32_t>(position)});
    summary_.indexed_position = position;
    if (summary_.max_timestamp > summary_.indexed_timestamp) {
      times_.add({epoch_ms(summary_.max_timestamp),
                  static_cast<std::int32_t>(summary_.max_timestamp_offset - base_offset())});
      summary_.indexed_timestamp = summary_.max_timestamp;
    }
    summary_.offset_index_bytes = offsets_.size_bytes();
    summary_.time_index_bytes = times_.size_bytes();
    indexes_saved_ = false;
  }
  summary_.size = position + static_cast<std::int64_t>(header.size);
  summary_.end_offset = header.end_offset();
}

void Segment::extend_over_damage(std::int64_t size, Offset end_offset) {
  summary_.size = size;
  summary_.end_offset = end_offset;
}

void Segment::end_in_gap(Offset end_offset) {
  const std::shared_ptr<File> note = disk_->create(files().gap);
  note->write(0, fmt::format("{} {}\n", size(), end_offset.value));
  note->sync();
  summary_.end_offset = end_offset;
}

bool Segment::ends_in_gap(std::int64_t size, Offset end_offset) const {
  const Path note = files().gap;
  return disk_->exists(note) && read_file(*disk_, note) == fmt::format("{} {}\n", size, end_offset.value);
}

void Segment::save_indexes() {
  if (indexes_saved_ || held_file_) return;
  try {
    offsets_.save(files().offset_index);
    times_.save(files().time_index);
    indexes_saved_ = true;
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    log::debug("{}", fault.what());  // A start rebuilds an index that is too short.
  }
}

Segment Segment::without_batches() const {
  return {*disk_,
          directory_,
          {.base_offset = base_offset(),
           .end_offset = base_offset(),
           .created_at = summary_.created_at,
           .written_at = summary_.written_at,
           .staged_generation = summary_.staged_generation},
          index_interval_};
}

void Segment::index_onto(Segment prefix, Offset end) {
  SegmentScanner scanner{file(), {prefix.size(), size(), prefix.end_offset(), end_offset()}};
  while (const auto batch = scanner.next()) {
    if (batch->header().end_offset() > end) break;
    prefix.adopt(batch->header(), scanner.position() - std::ssize(batch->bytes()));
  }
  prefix.close();
  prefix.held_file_ = held_file_;
  prefix.summary_.written_at = summary_.written_at;
  *this = std::move(prefix);
}

void Segment::shorten(Offset end) { index_onto(without_batches(), end); }

void Segment::reindex() { reindex_onto(without_batches()); }

void Segment::reindex_onto(Segment prefix) {
  const SegmentSummary before = summary_;
  index_onto(std::move(prefix), end_offset());
  extend_over_damage(before.size, before.end_offset);
  close();
  save_indexes();
  was_reindexed_ = true;
}

Segment Segment::detach(std::optional<Offset> from) {
  Segment copy{*disk_, directory_, summary_, index_interval_};
  copy.held_file_ = file();
  if (from) {
    copy.offsets_ = offsets_.excerpt([&](IndexEntry entry) { return base_offset() + entry.key <= *from; });
  } else {
    copy.offsets_ = offsets_;
    copy.times_ = times_;
  }
  return copy;
}

void Segment::take_indexes(Segment& detached) {
  if (detached.was_reindexed_) reindex_onto(std::move(detached));
}

void Segment::unstage() {
  files().move_to(*disk_, SegmentFiles::live(directory_, base_offset()));
  summary_.staged_generation = 0;
}

void Segment::close_if_idle() {
  if (!std::exchange(used_, false)) close();
}

void Segment::close() {
  file_.reset();
  trusted_from_ = size();
}

}  // namespace twinlog::engine
