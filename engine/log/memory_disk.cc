#include "engine/log/memory_disk.h"

#include <algorithm>
#include <mutex>
#include <random>

namespace twinlog::engine {
namespace {

constexpr std::size_t sector_size = 512;
constexpr std::int64_t unlimited_bytes = std::int64_t{1} << 40;

// A file or a folder, as it is now and as it was when last synced.
struct Node {
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  bool is_directory = false;
  std::string bytes;
  std::string synced_bytes;
  Names names;
  Names synced_names;
  std::weak_ptr<File> lock;
};

std::int64_t total_size(const Node& node) {
  std::int64_t size = std::ssize(node.bytes);
  for (const auto& [name, child] : node.names) size += total_size(*child);
  return size;
}

std::string surviving_bytes(const Node& node, std::mt19937_64& random) {
  const std::size_t shorter = std::min(node.bytes.size(), node.synced_bytes.size());
  const std::size_t longer = std::max(node.bytes.size(), node.synced_bytes.size());
  std::string kept = node.synced_bytes;
  kept.resize(shorter + (random() % (longer - shorter + 1)));
  for (std::size_t at = 0; at < std::min(kept.size(), node.bytes.size()); at += sector_size) {
    if (random() % 4 != 0) node.bytes.copy(kept.data() + at, std::min(sector_size, kept.size() - at), at);
  }
  return kept;
}

void revert(Node& node, std::mt19937_64* random) {
  if (random != nullptr) {
    node.synced_bytes = surviving_bytes(node, *random);
    if ((*random)() % 2 == 0) node.synced_names = node.names;
  }
  node.bytes = node.synced_bytes;
  node.names = node.synced_names;
  for (const auto& [name, child] : node.names) revert(*child, random);
}

}  // namespace

struct MemoryDisk::State {
  [[nodiscard]] std::shared_ptr<Node> find(const Path& path) const {
    std::shared_ptr<Node> node = root;
    for (const Path& part : path.relative_path()) {
      const auto found = node->names.find(part);
      if (found == node->names.end()) return nullptr;
      node = found->second;
    }
    return node;
  }

  [[nodiscard]] std::shared_ptr<Node> require(const Path& path) const {
    if (auto node = find(path)) return node;
    throw DiskError("cannot open {}: No such file or directory", path.string());
  }

  std::shared_ptr<Node> find_or_make(const Path& file) const {
    std::shared_ptr<Node>& node = require(file.parent_path())->names[file.filename()];
    if (!node) node = std::make_shared<Node>();
    return node;
  }

  // Takes the mutex for a change, unless that change is to fail.
  std::unique_lock<std::mutex> change(const Path& path) {
    std::unique_lock held{mutex};
    if (changes_left == 0) throw DiskError("cannot change {}: Input/output error", path.string());
    if (changes_left) --*changes_left;
    return held;
  }

  void restart(std::mt19937_64* random) {
    const std::scoped_lock held{mutex};
    revert(*root, random);
    changes_left.reset();
    ++boots;
  }

  std::mutex mutex;  // Guards all of this, and every node.
  std::shared_ptr<Node> root = std::make_shared<Node>(Node{.is_directory = true});
  std::optional<std::int64_t> capacity;
  std::optional<int> changes_left;
  int boots = 0;
};

class MemoryDisk::OpenFile final : public File {
 public:
  OpenFile(std::shared_ptr<State> disk, std::shared_ptr<Node> node, Path path)
      : disk_(std::move(disk)), node_(std::move(node)), path_(std::move(path)) {}

  void read(std::int64_t position, std::span<char> into) const override {
    const std::scoped_lock held{disk_->mutex};
    if (position < 0 || position + std::ssize(into) > std::ssize(node_->bytes)) {
      throw DiskError("cannot read {}: it ends before byte {}", path_.string(), position + std::ssize(into));
    }
    node_->bytes.copy(into.data(), into.size(), static_cast<std::size_t>(position));
  }

  void write(std::int64_t position, std::string_view bytes) override {
    const auto held = disk_->change(path_);
    const std::int64_t room = disk_->capacity
                                  ? std::max<std::int64_t>(*disk_->capacity - total_size(*disk_->root), 0)
                                  : unlimited_bytes;
    const std::int64_t wanted_end = position + std::ssize(bytes);
    const std::int64_t end = std::min(wanted_end, std::ssize(node_->bytes) + room);
    if (end > std::ssize(node_->bytes)) node_->bytes.resize(static_cast<std::size_t>(end));
    if (end > position) bytes.copy(node_->bytes.data() + position, static_cast<std::size_t>(end - position));
    if (end < wanted_end) throw DiskError("cannot write {}: No space left on device", path_.string());
  }

  void truncate(std::int64_t size) override {
    const auto held = disk_->change(path_);
    node_->bytes.resize(static_cast<std::size_t>(size));
  }

  void sync() override {
    const auto held = disk_->change(path_);
    node_->synced_bytes = node_->bytes;
  }

  [[nodiscard]] std::int64_t size() const override {
    const std::scoped_lock held{disk_->mutex};
    return std::ssize(node_->bytes);
  }

  [[nodiscard]] int descriptor() const override { return -1; }

 private:
  std::shared_ptr<State> disk_;
  std::shared_ptr<Node> node_;
  Path path_;
};

MemoryDisk::MemoryDisk() : state_(std::make_shared<State>()) {}
MemoryDisk::~MemoryDisk() = default;

void MemoryDisk::lose_power() { state_->restart(nullptr); }

void MemoryDisk::lose_power_partly(std::uint64_t seed) {
  std::mt19937_64 random{seed};
  state_->restart(&random);
}

void MemoryDisk::set_capacity(std::optional<std::int64_t> bytes) {
  const std::scoped_lock held{state_->mutex};
  state_->capacity = bytes;
}

std::int64_t MemoryDisk::used_bytes() const {
  const std::scoped_lock held{state_->mutex};
  return total_size(*state_->root);
}

void MemoryDisk::fail_after(std::optional<int> count) {
  const std::scoped_lock held{state_->mutex};
  state_->changes_left = count;
}

std::shared_ptr<File> MemoryDisk::open(const Path& file) {
  const std::scoped_lock held{state_->mutex};
  return std::make_shared<OpenFile>(state_, state_->require(file), file);
}

std::shared_ptr<File> MemoryDisk::create(const Path& file) {
  const auto held = state_->change(file);
  const auto node = state_->find_or_make(file);
  node->bytes.clear();
  return std::make_shared<OpenFile>(state_, node, file);
}

bool MemoryDisk::exists(const Path& path) {
  const std::scoped_lock held{state_->mutex};
  return state_->find(path) != nullptr;
}

Listing MemoryDisk::list(const Path& directory) {
  const std::scoped_lock held{state_->mutex};
  const auto parent = state_->require(directory);
  Listing listing;
  for (const auto& [name, node] : parent->names)
    listing[name] = {node->is_directory, std::ssize(node->bytes)};
  return listing;
}

void MemoryDisk::make_directory(const Path& directory) {
  const auto held = state_->change(directory);
  Path made = "/";
  for (const Path& part : directory.relative_path()) state_->find_or_make(made /= part)->is_directory = true;
}

void MemoryDisk::rename(const Path& from, const Path& to) {
  const auto held = state_->change(from);
  const auto node = state_->require(from);
  const auto new_parent = state_->require(to.parent_path());
  state_->require(from.parent_path())->names.erase(from.filename());
  new_parent->names[to.filename()] = node;
}

void MemoryDisk::remove(const Path& path) {
  const auto held = state_->change(path);
  if (const auto parent = state_->find(path.parent_path())) parent->names.erase(path.filename());
}

void MemoryDisk::sync_directory(const Path& directory) {
  const auto held = state_->change(directory);
  const auto node = state_->require(directory);
  node->synced_names = node->names;
}

std::shared_ptr<File> MemoryDisk::try_lock(const Path& file) {
  const auto held = state_->change(file);
  const auto node = state_->find_or_make(file);
  if (!node->lock.expired()) return nullptr;
  auto opened = std::make_shared<OpenFile>(state_, node, file);
  node->lock = opened;
  return opened;
}

DiskSpace MemoryDisk::space(const Path& /*directory*/) {
  const std::scoped_lock held{state_->mutex};
  const std::int64_t total = state_->capacity.value_or(unlimited_bytes);
  return {total, std::max<std::int64_t>(total - total_size(*state_->root), 0)};
}

std::string MemoryDisk::boot_id() {
  const std::scoped_lock held{state_->mutex};
  return std::to_string(state_->boots);
}

}  // namespace twinlog::engine
