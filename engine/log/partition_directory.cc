#include "engine/log/partition_directory.h"

#include <algorithm>
#include <charconv>

#include "engine/log/checkpoint.h"
#include "engine/log/segment_files.h"

namespace twinlog::engine {
namespace {

constexpr std::string_view assignment_file = "twinlog.assigned";
constexpr std::size_t longest_topic = 220;  // A name has at most 255 bytes.

}  // namespace

std::optional<TopicPartition> parse_partition_directory(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return std::nullopt;
  TopicPartition parsed{.topic = std::string{name.substr(0, dash)}};
  std::from_chars(name.data() + dash + 1, name.data() + name.size(), parsed.partition);
  if (to_string(parsed) != name) return std::nullopt;
  return parsed;
}

std::string format_topic_id(const Uuid& id) {
  std::string text;
  for (const std::uint8_t byte : id.bytes) text += fmt::format("{:02x}", byte);
  return text;
}

std::optional<Uuid> parse_topic_id(std::string_view text) {
  Uuid id;
  if (text.size() != 2 * id.bytes.size()) return std::nullopt;
  for (std::size_t index = 0; index < id.bytes.size(); ++index)
    std::from_chars(text.data() + (2 * index), text.data() + (2 * index) + 2, id.bytes[index], 16);
  return id.known() && format_topic_id(id) == text ? std::optional{id} : std::nullopt;
}

std::optional<DirectoryClaim> read_claim(Disk& disk, const Path& directory) {
  if (!disk.exists(directory / claim_file)) return std::nullopt;
  const std::string text = read_file(disk, directory / claim_file);
  const std::optional<Uuid> id = parse_topic_id(std::string_view{text}.substr(0, text.find('\n')));
  if (!id) return std::nullopt;
  DirectoryClaim claim{*id};
  if (disk.exists(directory / assignment_file)) {
    const std::string epoch = read_file(disk, directory / assignment_file);
    std::from_chars(epoch.data(), epoch.data() + epoch.size(), claim.assigned_in.value);
  }
  return claim;
}

void write_claim(Disk& disk, const Path& directory, const DirectoryClaim& claim) {
  disk.make_directory(directory);
  if (claim.assigned_in > LeaderEpoch{0}) {
    disk.create(directory / assignment_file)->write(0, fmt::format("{}\n", claim.assigned_in.value));
  } else {
    disk.remove(directory / assignment_file);
  }
  disk.create(directory / claim_file)->write(0, format_topic_id(claim.topic_id) + '\n');
}

std::optional<TopicPartition> parse_stray_directory(std::string_view name) {
  if (!name.ends_with(stray_ending)) return std::nullopt;
  return parse_partition_directory(name.substr(0, name.rfind('.')));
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

bool has_only_unsynced_records(Disk& disk, const Path& directory) {
  if (!disk.exists(directory) || disk.exists(directory / checkpoint_file)) return false;
  return std::ranges::any_of(disk.list(directory), [](const auto& file) {
    return parse_segment_name(file.first) && file.second.size > 0;
  });
}

Path set_aside(Disk& disk, const Path& directory, std::string_view ending) {
  const std::string name = directory.filename();
  const std::size_t dash = name.rfind('-');
  const std::string stem = name.substr(0, std::min(dash, longest_topic)) + name.substr(dash);
  for (int number = 1;; ++number) {
    Path aside = directory.parent_path() / fmt::format("{}.{}{}", stem, number, ending);
    if (disk.exists(aside)) continue;
    disk.rename(directory, aside);
    return aside;
  }
}

}  // namespace twinlog::engine
