#include "engine/log/segment_files.h"

#include <charconv>

namespace twinlog::engine {
namespace {

constexpr std::size_t name_digits = 20;
constexpr std::string_view staged_suffix = ".cleaned";

SegmentFiles with_suffix(const Path& directory, Offset base, std::string_view suffix) {
  const auto file = [&](std::string_view kind) {
    return directory / fmt::format("{:020}.{}{}", base.value, kind, suffix);
  };
  return {file("log"), file("index"), file("timeindex"), file("gap")};
}

}  // namespace

SegmentFiles SegmentFiles::live(const Path& directory, Offset base) {
  return with_suffix(directory, base, "");
}

SegmentFiles SegmentFiles::staged(const Path& directory, Offset base, std::int64_t generation) {
  return with_suffix(directory, base, fmt::format(".{}{}", generation, staged_suffix));
}

void SegmentFiles::remove(Disk& disk) const {
  for (const Path* file : {&offset_index, &time_index, &log, &gap}) disk.remove(*file);
}

void SegmentFiles::move_to(Disk& disk, const SegmentFiles& target) const {
  if (disk.exists(offset_index)) disk.rename(offset_index, target.offset_index);
  if (disk.exists(time_index)) disk.rename(time_index, target.time_index);
  if (disk.exists(gap)) disk.rename(gap, target.gap);
  disk.rename(log, target.log);
}

std::optional<Offset> parse_segment_name(std::string_view file_name) {
  if (file_name.size() <= name_digits || file_name.substr(name_digits) != ".log") return std::nullopt;
  Offset base;
  const auto [stop, fault] = std::from_chars(file_name.data(), file_name.data() + name_digits, base.value);
  if (fault != std::errc{} || *stop != '.' || !base.known() || base > largest_offset) return std::nullopt;
  return base;
}

bool is_staged(std::string_view file_name) { return file_name.ends_with(staged_suffix); }

}  // namespace twinlog::engine
