#include "engine/log/log_copy.h"

#include "engine/log/checkpoint.h"
#include "engine/log/partition_directory.h"
#include "engine/log/segment_files.h"

namespace twinlog::engine {

void LogCopy::begin() {
  disk_->remove(directory_);
  disk_->make_directory(directory_);
  disk_->sync_directory(directory_.parent_path());
  disk_->sync_directory(directory_.parent_path().parent_path());
}

std::int64_t LogCopy::add(const std::vector<SegmentSummary>& segments, std::int64_t max_bytes, bool syncs) {
  constexpr std::int64_t piece_size = 1 << 20;
  std::int64_t added = 0;
  std::string piece;
  for (const SegmentSummary& segment : segments) {
    const auto [entry, is_new] = sizes_.try_emplace(segment.base_offset, 0);
    std::int64_t& copied = entry->second;
    if (is_new || copied < segment.size) {
      const Path path = SegmentFiles::live(directory_, segment.base_offset).log;
      const std::shared_ptr<File> from = disk_->open(source_ / path.filename());
      const std::shared_ptr<File> to = is_new ? disk_->create(path) : disk_->open(path);
      while (copied < segment.size && added < max_bytes) {
        piece.resize(
            static_cast<std::size_t>(std::min({piece_size, segment.size - copied, max_bytes - added})));
        from->read(copied, piece);
        to->write(copied, piece);
        copied += std::ssize(piece);
        added += std::ssize(piece);
      }
      if (syncs) to->sync();
    }
    if (copied < segment.size) break;
    end_offset_ = segment.end_offset;
  }
  size_ += added;
  return added;
}

void LogCopy::add_other_files() {
  const Listing copied = disk_->list(directory_);
  for (const auto& [name, entry] : disk_->list(source_)) {
    if (entry.is_directory || parse_segment_name(name) || name == claim_file || name.ends_with(".new"))
      continue;
    const auto earlier = copied.find(name);
    if (earlier == copied.end() || earlier->second.size != entry.size || name == checkpoint_file)
      copy_file(name);
  }
  disk_->sync_directory(directory_);
}

void LogCopy::seal() {
  copy_file(claim_file);
  disk_->sync_directory(directory_);
}

void LogCopy::copy_file(std::string_view name) {
  const std::shared_ptr<File> file = disk_->create(directory_ / name);
  file->write(0, read_file(*disk_, source_ / name));
  file->sync();
}

}  // namespace twinlog::engine
