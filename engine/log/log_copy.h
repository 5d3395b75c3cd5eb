#pragma once

#include <map>
#include <vector>

#include "engine/log/segment.h"

namespace twinlog::engine {

// In a log directory, it holds the future replicas: partitions that are being copied from another.
inline constexpr std::string_view future_directory = "twinlog.future";

// A copy of a partition's directory, made while its log is appended to. The log must not truncate, expire or
// clean meanwhile. Calls block, may be made on any thread, and throw ErrorKind::disk.
class LogCopy {
 public:
  LogCopy(Disk& disk, Path source, const Path& log_directory)
      : disk_(&disk),
        source_(std::move(source)),
        directory_(log_directory / future_directory / source_.filename()) {}

  [[nodiscard]] const Path& directory() const { return directory_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // The end of the last segment that is whole.
  [[nodiscard]] Offset end_offset() const { return end_offset_; }

  // Makes the directory, in place of what an earlier try has left.
  void begin();
  // Copies up to `max_bytes` of what it lacks of these segments, and returns how many.
  std::int64_t add(const std::vector<SegmentSummary>& segments, std::int64_t max_bytes, bool syncs);
  // Durably copies the indexes, the checkpoint and the other small files, except the topic id.
  void add_other_files();
  // Durably adds the topic id. That tells a start that the copy has all that was synced.
  void seal();

 private:
  void copy_file(std::string_view name);

  Disk* disk_;
  Path source_;
  Path directory_;
  std::map<Offset, std::int64_t> sizes_;  // By base offset.
  std::int64_t size_ = 0;
  Offset end_offset_{0};
};

}  // namespace twinlog::engine
