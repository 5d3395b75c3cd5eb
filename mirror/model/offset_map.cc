#include "mirror/model/offset_map.h"

#include <algorithm>

#include "common/base/binary.h"

namespace twinlog::mirror {
namespace {

// Far above any real offset, and low enough that sums of stored numbers cannot overflow.
constexpr std::uint64_t largest_number = std::uint64_t{1} << 62;

std::int64_t read_number(BinaryReader& reader, std::int64_t base) {
  const std::uint64_t number = reader.unsigned_varint();
  if (number > largest_number || static_cast<std::uint64_t>(base) + number > largest_number) {
    throw Error(ErrorKind::malformed, "an offset map holds an impossible offset");
  }
  return static_cast<std::int64_t>(number);
}

constexpr Run origin{SourceOffset{0}, TargetOffset{0}, 0};

MapEntry read_entry(BinaryReader& reader, const Run& previous) {
  Run run;
  run.source = previous.source_end() + read_number(reader, previous.source_end().value);
  run.target = previous.target_end() + read_number(reader, previous.target_end().value);
  const std::int64_t count_and_hole = read_number(reader, std::max(run.source.value, run.target.value));
  run.count = count_and_hole >> 1;
  return {run, (count_and_hole & 1) != 0};
}

}  // namespace

std::string pack_entries(const std::vector<MapEntry>& entries) {
  std::string packed;
  Run previous = origin;
  for (const auto& [run, hole_after] : entries) {
    append_unsigned_varint(packed, static_cast<std::uint64_t>(run.source - previous.source_end()));
    append_unsigned_varint(packed, static_cast<std::uint64_t>(run.target - previous.target_end()));
    append_unsigned_varint(packed, (static_cast<std::uint64_t>(run.count) << 1) | (hole_after ? 1U : 0U));
    previous = run;
  }
  return packed;
}

std::vector<MapEntry> unpack_entries(std::string_view packed) {
  std::vector<MapEntry> entries;
  for (BinaryReader reader{packed}; !reader.done();) {
    entries.push_back(read_entry(reader, entries.empty() ? origin : entries.back().run));
  }
  return entries;
}

OffsetMap::OffsetMap(std::int64_t first_chunk, const std::vector<Bytes>& chunks, std::string_view open_chunk)
    : first_chunk_(first_chunk),
      first_new_chunk_(first_chunk + std::ssize(chunks)),
      open_(unpack_entries(open_chunk)) {
  for (const Bytes& packed : chunks) {
    BinaryReader reader{packed.view()};
    chunks_.push_back({read_entry(reader, origin).run, packed});
  }
  if (open_.empty() && !chunks_.empty()) reopen_last_chunk();
}

void OffsetMap::append(MapEntry entry) {
  if (!open_.empty()) {
    MapEntry& last = open_.back();
    if (last.run.source_end() == entry.run.source && last.run.target_end() == entry.run.target) {
      last.run.count += entry.run.count;
      last.hole_after = entry.hole_after;
      return;
    }
  }
  if (open_.size() >= chunk_entries) {
    chunks_.push_back({open_.front().run, Bytes{pack_entries(open_)}});
    open_.clear();
  }
  open_.push_back(entry);
}

template <class IsBefore>
OffsetMap::Neighbours OffsetMap::find(IsBefore is_before) const {
  if (open_.empty()) return {};
  const auto search = [&](const std::vector<MapEntry>& entries, std::optional<Run> after_all) {
    const auto after = std::ranges::partition_point(entries, is_before, &MapEntry::run);
    Neighbours found{.after = after == entries.end() ? after_all : after->run};
    if (after != entries.begin()) found.before = *std::prev(after);
    return found;
  };
  if (chunks_.empty() || is_before(open_.front().run)) return search(open_, std::nullopt);
  const auto next = std::ranges::partition_point(chunks_, is_before, &Chunk::first);
  if (next == chunks_.begin()) return {.after = next->first};
  return search(unpack_entries(std::prev(next)->packed.view()),
                next == chunks_.end() ? open_.front().run : next->first);
}

std::optional<Translation> OffsetMap::to_target(SourceOffset offset) const {
  const auto [before, after] = find([&](const Run& run) { return run.source <= offset; });
  if (before && offset < before->run.source_end())
    return Translation{before->run.target + (offset - before->run.source)};
  if (before && before->hole_after) return Translation{before->run.target_end(), false};
  if (after) return Translation{after->target};
  return std::nullopt;
}

std::optional<SourceOffset> OffsetMap::to_source(TargetOffset offset) const {
  const auto [before, after] = find([&](const Run& run) { return run.target < offset; });
  if (before && offset < before->run.target_end()) return before->run.source + (offset - before->run.target);
  // A hole's records lie before the next entry, so all are safe if that begins right here.
  if (before && before->hole_after && (!after || after->target > offset)) return before->run.source_end();
  if (after) return after->source;
  return std::nullopt;
}

std::optional<MapEntry> OffsetMap::entry_at(SourceOffset offset) const {
  return find([&](const Run& run) { return run.source <= offset; }).before;
}

std::optional<MapEntry> OffsetMap::entry_at(TargetOffset offset) const {
  return find([&](const Run& run) { return run.target <= offset; }).before;
}

std::optional<TargetOffset> OffsetMap::copy_of(SourceOffset offset) const {
  const std::optional<MapEntry> entry = entry_at(offset);
  if (!entry || offset >= entry->run.source_end()) return std::nullopt;
  return entry->run.target + (offset - entry->run.source);
}

std::optional<SourceOffset> OffsetMap::original_of(TargetOffset offset) const {
  const std::optional<MapEntry> entry = entry_at(offset);
  if (!entry || offset >= entry->run.target_end()) return std::nullopt;
  return entry->run.source + (offset - entry->run.target);
}

std::optional<MapEntry> OffsetMap::last() const {
  if (open_.empty()) return std::nullopt;
  return open_.back();
}

std::vector<MapEntry> OffsetMap::entries() const {
  std::vector<MapEntry> all;
  for (const Chunk& chunk : chunks_)
    std::ranges::copy(unpack_entries(chunk.packed.view()), std::back_inserter(all));
  all.insert(all.end(), open_.begin(), open_.end());
  return all;
}

void OffsetMap::truncate(SourceOffset offset) {
  while (!open_.empty() && open_.back().run.source >= offset) {
    open_.pop_back();
    if (open_.empty() && !chunks_.empty()) reopen_last_chunk();
  }
  if (!open_.empty() && open_.back().run.source_end() >= offset) {
    open_.back().run.count = offset - open_.back().run.source;
    open_.back().hole_after = false;
  }
}

void OffsetMap::reopen_last_chunk() {
  open_ = unpack_entries(chunks_.back().packed.view());
  chunks_.pop_back();
  first_new_chunk_ = std::min(first_new_chunk_, end_chunk());
}

bool OffsetMap::trim(TargetOffset log_start) {
  if (chunks_.empty()) return false;
  // A chunk ends where the next one begins.
  auto kept = std::ranges::partition_point(
      chunks_, [&](const Chunk& chunk) { return chunk.first.target <= log_start; });
  if (kept != chunks_.begin() && open_.front().run.target > log_start) --kept;
  const std::int64_t dropped = kept - chunks_.begin();
  chunks_.erase(chunks_.begin(), kept);
  first_chunk_ += dropped;
  return dropped > 0;
}

const Bytes& OffsetMap::chunk(std::int64_t number) const {
  return chunks_.at(static_cast<std::size_t>(number - first_chunk_)).packed;
}

std::int64_t OffsetMap::take_first_new_chunk() {
  return std::max(first_chunk_, std::exchange(first_new_chunk_, end_chunk()));
}

}  // namespace twinlog::mirror
