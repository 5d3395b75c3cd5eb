#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "mirror/model/offsets.h"

namespace twinlog::mirror {

// A run, and what is known of the source offsets between it and the next entry. Normally they held
// nothing to copy. After a hole, something else copied them, to unknown places at or after the run's end.
// A run may be empty, to mark where a hole begins or ends.
struct MapEntry {
  Run run;
  bool hole_after = false;

  friend bool operator==(const MapEntry&, const MapEntry&) = default;
};

// Entries as varint deltas, about three bytes each.
std::string pack_entries(const std::vector<MapEntry>& entries);
// Throws ErrorKind::malformed.
std::vector<MapEntry> unpack_entries(std::string_view packed);

struct Translation {
  TargetOffset offset;
  bool exact = true;  // An inexact one is too early, never too late.

  friend bool operator==(const Translation&, const Translation&) = default;
};

// Where each copied record of one link lies on the target. Both kinds of offset only grow along it.
// Full chunks of entries are kept packed, and numbered so that each is stored once.
class OffsetMap {
 public:
  static constexpr std::size_t chunk_entries = 256;

  OffsetMap() = default;
  // Restores a map from its packed chunks, the first of which has the number `first_chunk`.
  OffsetMap(std::int64_t first_chunk, const std::vector<Bytes>& chunks, std::string_view open_chunk);

  // The entry must begin at or after the end of the last one, on both sites.
  void append(MapEntry entry);

  // The place of the first copied record at or after `offset`. None if there is no such record yet.
  [[nodiscard]] std::optional<Translation> to_target(SourceOffset offset) const;
  // The first source offset whose record may lie at or after `offset`. None if all lie before it.
  [[nodiscard]] std::optional<SourceOffset> to_source(TargetOffset offset) const;
  // The other offset of this very record. None unless it lies in a run.
  [[nodiscard]] std::optional<TargetOffset> copy_of(SourceOffset offset) const;
  [[nodiscard]] std::optional<SourceOffset> original_of(TargetOffset offset) const;
  // The entry that an offset lies in or after. None if it lies before all.
  [[nodiscard]] std::optional<MapEntry> entry_at(SourceOffset offset) const;
  [[nodiscard]] std::optional<MapEntry> entry_at(TargetOffset offset) const;
  [[nodiscard]] std::optional<MapEntry> last() const;
  [[nodiscard]] std::vector<MapEntry> entries() const;

  // Forgets all records from `offset` on.
  void truncate(SourceOffset offset);
  // Forgets whole chunks whose records lie before `log_start`. Returns whether there were any.
  bool trim(TargetOffset log_start);

  [[nodiscard]] std::int64_t first_chunk() const { return first_chunk_; }
  [[nodiscard]] std::int64_t end_chunk() const { return first_chunk_ + std::ssize(chunks_); }
  [[nodiscard]] const Bytes& chunk(std::int64_t number) const;
  [[nodiscard]] std::string open_chunk() const { return pack_entries(open_); }
  // The number of the first chunk that was filled since the last call; end_chunk() if none was.
  std::int64_t take_first_new_chunk();

 private:
  struct Chunk {
    Run first;
    Bytes packed;  // Shared by copies of the map.
  };

  // Of the entries in order, the last that `is_before` and the one after it.
  struct Neighbours {
    std::optional<MapEntry> before;
    std::optional<Run> after;
  };
  template <class IsBefore>
  Neighbours find(IsBefore is_before) const;
  void reopen_last_chunk();

  std::int64_t first_chunk_ = 0;
  std::int64_t first_new_chunk_ = 0;
  std::vector<Chunk> chunks_;
  std::vector<MapEntry> open_;  // Empty only if the whole map is.
};

}  // namespace twinlog::mirror
