#pragma once

// The engine's only way to storage, so that a test can fill the disk or cut its power.
// Every call blocks, may be made from any thread, and throws ErrorKind::disk when it fails.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace twinlog::engine {

using Path = std::filesystem::path;

// An open file. It stays usable after its name is changed or removed.
class File {
 public:
  virtual ~File() = default;

  // Fills all of `into`. Reading past the end is a failure.
  virtual void read(std::int64_t position, std::span<char> into) const = 0;
  // Returns once the range is in the page cache. It never fails.
  virtual void prefetch(std::int64_t /*position*/, std::int64_t /*size*/) const {}
  // Outlives the process at once, and a loss of power after sync(). A failure may leave a part written.
  virtual void write(std::int64_t position, std::string_view bytes) = 0;
  virtual void truncate(std::int64_t size) = 0;
  virtual void sync() = 0;
  [[nodiscard]] virtual std::int64_t size() const = 0;
  // For sendfile; -1 if the system knows nothing of this file.
  [[nodiscard]] virtual int descriptor() const = 0;
};

struct DirectoryEntry {
  bool is_directory = false;
  std::int64_t size = 0;
};
using Listing = std::map<std::string, DirectoryEntry, std::less<>>;

struct DiskSpace {
  std::int64_t total_bytes = 0;
  std::int64_t usable_bytes = 0;
};

// Making, renaming or removing a name outlives a loss of power only after sync_directory() on its parent.
class Disk {
 public:
  virtual ~Disk() = default;

  virtual std::shared_ptr<File> open(const Path& file) = 0;
  // Makes the file, or empties it.
  virtual std::shared_ptr<File> create(const Path& file) = 0;
  [[nodiscard]] virtual bool exists(const Path& path) = 0;
  [[nodiscard]] virtual Listing list(const Path& directory) = 0;
  // Makes its missing parents too.
  virtual void make_directory(const Path& directory) = 0;
  // Replaces a file at `to` in one step.
  virtual void rename(const Path& from, const Path& to) = 0;
  // Removes a file, or a directory with all in it. A missing one is no failure.
  virtual void remove(const Path& path) = 0;
  virtual void sync_directory(const Path& directory) = 0;
  // Makes the file and locks it for as long as the result is kept. Null if somebody else holds it.
  [[nodiscard]] virtual std::shared_ptr<File> try_lock(const Path& file) = 0;
  [[nodiscard]] virtual DiskSpace space(const Path& directory) = 0;
  // Changes whenever writes that were not synced may have been lost: at each start of the machine.
  [[nodiscard]] virtual std::string boot_id() = 0;
};

// The machine's file systems.
Disk& system_disk();
// How many of its files are open.
std::size_t open_system_files();

std::string read_file(Disk& disk, const Path& file);
// Durable on return. A crash leaves the old content or the new, and perhaps a file that ends in ".new".
void replace_file(Disk& disk, const Path& file, std::string_view content);

}  // namespace twinlog::engine
