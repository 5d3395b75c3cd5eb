#include "engine/log/partition_directory.h"

#include <charconv>

namespace twinlog::engine {
namespace {

constexpr std::string_view claim_file = "twinlog.topic";
constexpr std::string_view assignment_file = "twinlog.assigned";
constexpr std::size_t longest_stem = 220;  // A name has at most 255 bytes.

std::string claim_text(const Uuid& topic_id) {
  std::string text;
  for (const std::uint8_t byte : topic_id.bytes) text += fmt::format("{:02x}", byte);
  return text + '\n';
}

}  // namespace

std::optional<TopicPartition> parse_partition_directory(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return std::nullopt;
  TopicPartition parsed{.topic = std::string{name.substr(0, dash)}};
  std::from_chars(name.data() + dash + 1, name.data() + name.size(), parsed.partition);
  if (to_string(parsed) != name) return std::nullopt;
  return parsed;
}

bool claim_directory(Disk& disk, const Path& directory, const Uuid& topic_id) {
  const std::string wanted = claim_text(topic_id);
  if (disk.exists(directory / claim_file)) {
    const std::string found = read_file(disk, directory / claim_file);
    if (found.size() == wanted.size() && found.ends_with('\n')) return found == wanted;
  }
  disk.make_directory(directory);
  disk.create(directory / claim_file)->write(0, wanted);
  return true;
}

void sync_claim(Disk& disk, const Path& directory) {
  for (const std::string_view name : {claim_file, assignment_file}) {
    if (!disk.exists(directory / name)) continue;
    const std::shared_ptr<File> file = disk.open(directory / name);
    file->write(0, read_file(disk, directory / name));  // In case an earlier fsync has failed.
    file->sync();
  }
  disk.sync_directory(directory.parent_path());
}

Path set_aside(Disk& disk, const Path& directory, std::string_view ending) {
  const std::string stem = directory.filename().string().substr(0, longest_stem);
  for (int number = 1;; ++number) {
    Path aside = directory.parent_path() / fmt::format("{}.{}{}", stem, number, ending);
    if (disk.exists(aside)) continue;
    disk.rename(directory, aside);
    return aside;
  }
}

}  // namespace twinlog::engine
