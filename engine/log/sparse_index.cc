#include "engine/log/sparse_index.h"

#include "common/base/binary.h"

namespace twinlog::engine {
namespace {

constexpr std::int64_t value_size = 4;
constexpr std::size_t largest_entry = 12;

std::optional<IndexEntry> search(std::int64_t count, const auto& entry_at, const auto& early_enough) {
  std::optional<IndexEntry> found;
  for (std::int64_t low = 0, high = count; low < high;) {
    const std::int64_t middle = low + ((high - low) / 2);
    const IndexEntry entry = entry_at(middle);
    if (early_enough(entry)) {
      found = entry;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return found;
}

}  // namespace

void SparseIndex::add(IndexEntry entry) {
  if (entry_size_ == 2 * value_size) {
    append_big_endian(unsaved_, static_cast<std::int32_t>(entry.key));
  } else {
    append_big_endian(unsaved_, entry.key);
  }
  append_big_endian(unsaved_, entry.value);
}

IndexEntry SparseIndex::decode(const char* bytes) const {
  return {entry_size_ == 2 * value_size ? load_big_endian<std::int32_t>(bytes)
                                        : load_big_endian<std::int64_t>(bytes),
          load_big_endian<std::int32_t>(bytes + entry_size_ - value_size)};
}

void SparseIndex::clear() {
  saved_bytes_ = 0;
  unsaved_.clear();
}

void SparseIndex::save(const Path& file) {
  const auto opened = saved_bytes_ > 0 && disk_->exists(file) ? disk_->open(file) : disk_->create(file);
  opened->write(saved_bytes_, unsaved_);
  if (opened->size() > size_bytes()) opened->truncate(size_bytes());
  saved_bytes_ = size_bytes();
  std::string{}.swap(unsaved_);
}

std::optional<IndexEntry> SparseIndex::last_where(const Path& file,
                                                  const std::function<bool(IndexEntry)>& early_enough) const {
  const auto in_memory = [this](std::int64_t number) {
    return decode(unsaved_.data() + (number * entry_size_));
  };
  const auto recent = search(std::ssize(unsaved_) / entry_size_, in_memory, early_enough);
  if (recent || saved_bytes_ == 0) return recent;

  const auto opened = disk_->open(file);
  const auto on_disk = [&](std::int64_t number) {
    std::array<char, largest_entry> bytes{};
    opened->read(number * entry_size_, {bytes.data(), static_cast<std::size_t>(entry_size_)});
    return decode(bytes.data());
  };
  return search(saved_bytes_ / entry_size_, on_disk, early_enough);
}

SparseIndex SparseIndex::excerpt(const std::function<bool(IndexEntry)>& early_enough) const {
  constexpr std::int64_t most_entries = 1024;
  std::int64_t found = -1;
  std::int64_t tried = 0;
  const auto in_memory = [&](std::int64_t number) {
    return decode(unsaved_.data() + ((tried = number) * entry_size_));
  };
  search(std::ssize(unsaved_) / entry_size_, in_memory, [&](IndexEntry entry) {
    const bool is_early = early_enough(entry);
    if (is_early) found = tried;
    return is_early;
  });
  SparseIndex part{*disk_, Kind::offsets, found < 0 ? saved_bytes_ : 0};
  part.entry_size_ = entry_size_;
  part.unsaved_ = unsaved_.substr(static_cast<std::size_t>(std::max<std::int64_t>(found, 0) * entry_size_),
                                  static_cast<std::size_t>(most_entries * entry_size_));
  return part;
}

}  // namespace twinlog::engine
