#include "engine/log/data_directory.h"

#include <algorithm>
#include <charconv>

#include "common/base/log.h"

namespace twinlog::engine {
namespace {

constexpr std::string_view format_file = "twinlog.format";
constexpr std::string_view boot_file = "twinlog.boot";
constexpr std::string_view lock_file = ".lock";

bool is_kafkas(const Listing& names) {
  constexpr std::array marks{"meta.properties", "__cluster_metadata-0", "recovery-point-offset-checkpoint",
                             "replication-offset-checkpoint"};
  return std::ranges::any_of(marks, [&](const char* mark) { return names.contains(mark); });
}

void check_format(Disk& disk, const Path& file) {
  const std::string text = read_file(disk, file);
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version > storage_format_version) {
    throw Error("{} holds data in format {}, and this Twinlog reads up to format {}: run a newer release",
                file.parent_path().string(), version, storage_format_version);
  }
  if (version < 1)
    throw Error("{} is damaged: it should hold the number of the data's format", file.string());
}

void check_ownership(Disk& disk, const Path& directory) {
  if (!disk.exists(directory)) return;
  const Listing names = disk.list(directory);
  if (names.contains(format_file)) {
    check_format(disk, directory / format_file);
  } else if (is_kafkas(names)) {
    throw Error(
        "{} was written by Apache Kafka, and has been left untouched: set log.dirs to an empty directory, "
        "and "
        "migrate the data by mirror (\"twinlog mirror\"; see docs/guides/migration.md)",
        directory.string());
  }
}

Path without_final_slash(const Path& directory) {
  const Path normal = absolute(directory).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

void make_durably(Disk& disk, const Path& directory) {
  if (disk.exists(directory)) return;
  make_durably(disk, directory.parent_path());
  disk.make_directory(directory);
  disk.sync_directory(directory.parent_path());
}

}  // namespace

std::vector<DataDirectory> DataDirectory::open_all(Disk& disk, const std::vector<Path>& directories) {
  std::vector<Path> paths;
  for (const Path& directory : directories) {
    const Path path = without_final_slash(directory);
    if (std::ranges::count(paths, path) > 0) throw Error("log.dirs names {} twice", path.string());
    check_ownership(disk, path);
    paths.push_back(path);
  }
  std::vector<DataDirectory> opened;
  opened.reserve(paths.size());
  for (const Path& path : paths) opened.push_back(DataDirectory{disk, path});
  return opened;
}

DataDirectory::DataDirectory(Disk& disk, Path path) : disk_(&disk), path_(std::move(path)) {
  make_durably(disk, path_);
  lock_ = disk.try_lock(path_ / lock_file);
  if (!lock_) {
    throw Error("{} is in use by another broker: stop that one, or set log.dirs to another directory",
                path_.string());
  }
  if (!disk.exists(path_ / format_file)) {
    replace_file(disk, path_ / format_file, fmt::format("{}\n", storage_format_version));
  }
  after_reboot_ = !disk.exists(path_ / boot_file) || read_file(disk, path_ / boot_file) != disk.boot_id();
}

void DataDirectory::mark_recovered() {
  if (!after_reboot_) return;
  after_reboot_ = false;
  try {
    // Not synced: if it is lost, the machine has restarted, which is what its absence says.
    disk_->create(path_ / boot_file)->write(0, disk_->boot_id());
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    log::warning("{}", fault.what());  // A full disk must not keep the engine from serving reads.
  }
}

}  // namespace twinlog::engine
