#include "mirror/state/write_order.h"

#include <algorithm>

#include "common/base/binary.h"

namespace twinlog::mirror {

WriteVersion WriteVersion::of(const records::Record& record) {
  const auto found = std::ranges::find(record.headers, header, &records::Header::key);
  if (found == record.headers.end() || found->value.value_or("").size() != 2 * sizeof(std::int64_t))
    return {record.offset, record.timestamp};
  BinaryReader reader{*found->value};
  const Offset read_to{reader.big_endian<std::int64_t>()};
  // The writer may have read an earlier topic of this name.
  return {std::min(read_to, record.offset), Timestamp{Duration{reader.big_endian<std::int64_t>()}}};
}

std::string WriteVersion::encode() const {
  std::string bytes;
  append_big_endian(bytes, read_to.value);
  append_big_endian(bytes, epoch_ms(time));
  return bytes;
}

bool WriteOrder::admit(const records::Record& record, WriteVersion version) {
  if (by_key_hash_.size() >= next_sweep_) forget_old_tombstones(version.time);
  const Newest written{version, record.offset, !record.value};
  const auto [entry, is_new] =
      by_key_hash_.try_emplace(std::hash<std::string_view>{}(record.key.value_or("")), written);
  if (is_new) return true;
  Newest& newest = entry->second;
  if (version < newest.version) {
    overwritten_.insert(newest.offset);
    return false;
  }
  overwritten_.erase(newest.offset);
  newest = written;
  return true;
}

// The cleaner drops them after a day too.
void WriteOrder::forget_old_tombstones(Timestamp now) {
  constexpr std::size_t least_keys = 1024;
  std::erase_if(by_key_hash_, [now](const auto& entry) {
    return entry.second.is_tombstone && entry.second.version.time < now - std::chrono::days{1};
  });
  next_sweep_ = std::max(2 * by_key_hash_.size(), least_keys);
}

}  // namespace twinlog::mirror
