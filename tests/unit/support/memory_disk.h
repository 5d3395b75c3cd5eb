#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <random>
#include <set>

#include "engine/log/disk.h"

namespace twinlog::engine {

// A disk for tests, which can fill up, fail and lose power. Paths start at "/".
// Dropping the objects that use it, and making new ones, is what `kill -9` does.
class MemoryDisk final : public Disk {
 public:
  MemoryDisk();
  ~MemoryDisk() override;

  // Forgets all that was not synced. Files opened earlier must not be used again.
  void lose_power();
  // The same, but as a real disk does it: by the seed's choice, some unsynced names and sectors survive.
  void lose_power_partly(std::uint64_t seed);
  // Writes fail part way once all files together hold this much. Nothing means no limit.
  void set_capacity(std::optional<std::int64_t> bytes);
  [[nodiscard]] std::int64_t used_bytes() const;
  // After `count` more changes or syncs, each further one fails. Nothing, or a loss of power, ends that.
  void fail_after(std::optional<int> count);
  // The next sync of a file whose name ends so fails as on Linux: no later sync stores its unsynced bytes
  // unless they are written again. With `evicts`, they also read as zeros from then on.
  void fail_next_sync(std::string name_ending, bool evicts);

  std::shared_ptr<File> open(const Path& file) override;
  std::shared_ptr<File> create(const Path& file) override;
  bool exists(const Path& path) override;
  Listing list(const Path& directory) override;
  void make_directory(const Path& directory) override;
  void rename(const Path& from, const Path& to) override;
  void remove(const Path& path) override;
  void sync_directory(const Path& directory) override;
  std::shared_ptr<File> try_lock(const Path& file) override;
  DiskSpace space(const Path& directory) override;
  std::string boot_id() override;

 private:
  struct State;
  class OpenFile;
  std::shared_ptr<State> state_;
};

namespace memory_disk {

inline constexpr std::size_t sector_size = 512;
inline constexpr std::int64_t unlimited_bytes = std::int64_t{1} << 40;

// A file or a directory, as it is now and as it was when last synced.
struct Node {
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  bool is_directory = false;
  std::string bytes;
  std::string synced_bytes;
  std::set<std::size_t> dropped;  // Bytes that a failed sync has marked clean.
  Names names;
  Names synced_names;
  std::weak_ptr<File> lock;
};

inline std::int64_t total_size(const Node& node) {
  std::int64_t size = std::ssize(node.bytes);
  for (const auto& [name, child] : node.names) size += total_size(*child);
  return size;
}

inline std::string surviving_bytes(const Node& node, std::mt19937_64& random) {
  const std::size_t shorter = std::min(node.bytes.size(), node.synced_bytes.size());
  const std::size_t longer = std::max(node.bytes.size(), node.synced_bytes.size());
  std::string kept = node.synced_bytes;
  kept.resize(shorter + (random() % (longer - shorter + 1)));
  for (std::size_t at = 0; at < std::min(kept.size(), node.bytes.size()); at += sector_size) {
    if (random() % 4 != 0) node.bytes.copy(kept.data() + at, std::min(sector_size, kept.size() - at), at);
  }
  return kept;
}

inline void revert(Node& node, std::mt19937_64* random) {
  if (random != nullptr) {
    node.synced_bytes = surviving_bytes(node, *random);
    if ((*random)() % 2 == 0) node.synced_names = node.names;
  }
  node.bytes = node.synced_bytes;
  node.dropped.clear();
  node.names = node.synced_names;
  for (const auto& [name, child] : node.names) revert(*child, random);
}

}  // namespace memory_disk

struct MemoryDisk::State {
  [[nodiscard]] std::shared_ptr<memory_disk::Node> find(const Path& path) const {
    std::shared_ptr<memory_disk::Node> node = root;
    for (const Path& part : path.relative_path()) {
      const auto found = node->names.find(part);
      if (found == node->names.end()) return nullptr;
      node = found->second;
    }
    return node;
  }

  [[nodiscard]] std::shared_ptr<memory_disk::Node> require(const Path& path) const {
    if (auto node = find(path)) return node;
    throw Error(ErrorKind::disk, "cannot open {}: No such file or directory", path.string());
  }

  std::shared_ptr<memory_disk::Node> find_or_make(const Path& file) const {
    std::shared_ptr<memory_disk::Node>& node = require(file.parent_path())->names[file.filename()];
    if (!node) node = std::make_shared<memory_disk::Node>();
    return node;
  }

  // Takes the mutex for a change, unless that change is to fail.
  std::unique_lock<std::mutex> change(const Path& path) {
    std::unique_lock held{mutex};
    if (changes_left == 0)
      throw Error(ErrorKind::disk, "cannot change {}: Input/output error", path.string());
    if (changes_left) --*changes_left;
    return held;
  }

  void restart(std::mt19937_64* random) {
    const std::scoped_lock held{mutex};
    memory_disk::revert(*root, random);
    changes_left.reset();
    ++boots;
  }

  std::mutex mutex;  // Guards all of this, and every node.
  std::shared_ptr<memory_disk::Node> root =
      std::make_shared<memory_disk::Node>(memory_disk::Node{.is_directory = true});
  std::optional<std::int64_t> capacity;
  std::optional<int> changes_left;
  int boots = 0;
  std::optional<std::pair<std::string, bool>> failing_sync;
};

class MemoryDisk::OpenFile final : public File {
 public:
  OpenFile(std::shared_ptr<State> disk, std::shared_ptr<memory_disk::Node> node, Path path)
      : disk_(std::move(disk)), node_(std::move(node)), path_(std::move(path)) {}

  void read(std::int64_t position, std::span<char> into) const override {
    const std::scoped_lock held{disk_->mutex};
    if (position < 0 || position + std::ssize(into) > std::ssize(node_->bytes)) {
      throw Error(ErrorKind::disk, "cannot read {}: it ends before byte {}", path_.string(),
                  position + std::ssize(into));
    }
    node_->bytes.copy(into.data(), into.size(), static_cast<std::size_t>(position));
  }

  void write(std::int64_t position, std::string_view bytes) override {
    const auto held = disk_->change(path_);
    const std::int64_t room =
        disk_->capacity ? std::max<std::int64_t>(*disk_->capacity - memory_disk::total_size(*disk_->root), 0)
                        : memory_disk::unlimited_bytes;
    const std::int64_t wanted_end = position + std::ssize(bytes);
    const std::int64_t end = std::min(wanted_end, std::ssize(node_->bytes) + room);
    if (end > std::ssize(node_->bytes)) node_->bytes.resize(static_cast<std::size_t>(end));
    if (end > position) bytes.copy(node_->bytes.data() + position, static_cast<std::size_t>(end - position));
    node_->dropped.erase(node_->dropped.lower_bound(static_cast<std::size_t>(position)),
                         node_->dropped.lower_bound(static_cast<std::size_t>(std::max(end, position))));
    if (end < wanted_end)
      throw Error(ErrorKind::disk, "cannot write {}: No space left on device", path_.string());
  }

  void truncate(std::int64_t size) override {
    const auto held = disk_->change(path_);
    node_->bytes.resize(static_cast<std::size_t>(size));
    node_->dropped.erase(node_->dropped.lower_bound(node_->bytes.size()), node_->dropped.end());
  }

  void sync() override {
    const auto held = disk_->change(path_);
    if (disk_->failing_sync && path_.string().ends_with(disk_->failing_sync->first)) {
      for (std::size_t at = node_->synced_bytes.size(); at < node_->bytes.size(); ++at) {
        node_->dropped.insert(at);
        if (disk_->failing_sync->second) node_->bytes[at] = 0;
      }
      disk_->failing_sync.reset();
      throw Error(ErrorKind::disk, "cannot sync {}: Input/output error", path_.string());
    }
    node_->synced_bytes = node_->bytes;
    for (const std::size_t at : node_->dropped) node_->synced_bytes[at] = 0;
  }

  [[nodiscard]] std::int64_t size() const override {
    const std::scoped_lock held{disk_->mutex};
    return std::ssize(node_->bytes);
  }

  [[nodiscard]] int descriptor() const override { return -1; }

 private:
  std::shared_ptr<State> disk_;
  std::shared_ptr<memory_disk::Node> node_;
  Path path_;
};

inline MemoryDisk::MemoryDisk() : state_(std::make_shared<State>()) {}
inline MemoryDisk::~MemoryDisk() = default;

inline void MemoryDisk::lose_power() { state_->restart(nullptr); }

inline void MemoryDisk::lose_power_partly(std::uint64_t seed) {
  std::mt19937_64 random{seed};
  state_->restart(&random);
}

inline void MemoryDisk::set_capacity(std::optional<std::int64_t> bytes) {
  const std::scoped_lock held{state_->mutex};
  state_->capacity = bytes;
}

inline std::int64_t MemoryDisk::used_bytes() const {
  const std::scoped_lock held{state_->mutex};
  return memory_disk::total_size(*state_->root);
}

inline void MemoryDisk::fail_next_sync(std::string name_ending, bool evicts) {
  const std::scoped_lock held{state_->mutex};
  state_->failing_sync.emplace(std::move(name_ending), evicts);
}

inline void MemoryDisk::fail_after(std::optional<int> count) {
  const std::scoped_lock held{state_->mutex};
  state_->changes_left = count;
}

inline std::shared_ptr<File> MemoryDisk::open(const Path& file) {
  const std::scoped_lock held{state_->mutex};
  return std::make_shared<OpenFile>(state_, state_->require(file), file);
}

inline std::shared_ptr<File> MemoryDisk::create(const Path& file) {
  const auto held = state_->change(file);
  const auto node = state_->find_or_make(file);
  node->bytes.clear();
  node->dropped.clear();
  return std::make_shared<OpenFile>(state_, node, file);
}

inline bool MemoryDisk::exists(const Path& path) {
  const std::scoped_lock held{state_->mutex};
  return state_->find(path) != nullptr;
}

inline Listing MemoryDisk::list(const Path& directory) {
  const std::scoped_lock held{state_->mutex};
  const auto parent = state_->require(directory);
  Listing listing;
  for (const auto& [name, node] : parent->names)
    listing[name] = {node->is_directory, std::ssize(node->bytes)};
  return listing;
}

inline void MemoryDisk::make_directory(const Path& directory) {
  const auto held = state_->change(directory);
  Path made = "/";
  for (const Path& part : directory.relative_path()) state_->find_or_make(made /= part)->is_directory = true;
}

inline void MemoryDisk::rename(const Path& from, const Path& to) {
  const auto held = state_->change(from);
  const auto node = state_->require(from);
  const auto new_parent = state_->require(to.parent_path());
  state_->require(from.parent_path())->names.erase(from.filename());
  new_parent->names[to.filename()] = node;
}

inline void MemoryDisk::remove(const Path& path) {
  const auto held = state_->change(path);
  if (const auto parent = state_->find(path.parent_path())) parent->names.erase(path.filename());
}

inline void MemoryDisk::sync_directory(const Path& directory) {
  const auto held = state_->change(directory);
  const auto node = state_->require(directory);
  node->synced_names = node->names;
}

inline std::shared_ptr<File> MemoryDisk::try_lock(const Path& file) {
  const auto held = state_->change(file);
  const auto node = state_->find_or_make(file);
  if (!node->lock.expired()) return nullptr;
  auto opened = std::make_shared<OpenFile>(state_, node, file);
  node->lock = opened;
  return opened;
}

inline DiskSpace MemoryDisk::space(const Path& /*directory*/) {
  const std::scoped_lock held{state_->mutex};
  const std::int64_t total = state_->capacity.value_or(memory_disk::unlimited_bytes);
  return {total, std::max<std::int64_t>(total - memory_disk::total_size(*state_->root), 0)};
}

inline std::string MemoryDisk::boot_id() {
  const std::scoped_lock held{state_->mutex};
  return std::to_string(state_->boots);
}

}  // namespace twinlog::engine
