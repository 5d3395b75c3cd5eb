#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/records/batch.h"

namespace twinlog::mirror {

enum class LinkSide : std::uint8_t { source, target };

constexpr LinkSide opposite_of(LinkSide side) {
  return side == LinkSide::source ? LinkSide::target : LinkSide::source;
}

// One value for each of a link's two partitions.
template <class T>
struct BothSides {
  T source;
  T target;

  T& operator[](LinkSide side) { return side == LinkSide::source ? source : target; }
  const T& operator[](LinkSide side) const { return side == LinkSide::source ? source : target; }
};

// Offsets of one partition, from `first` to `last`, that differ in one way.
struct Difference {
  enum class Kind : std::uint8_t { missing, changed, extra, repeated, damaged, not_deleted };

  Kind kind{};
  LinkSide side{};  // Which site the offsets are of.
  Offset first;
  Offset last;
  std::int64_t records = 1;
  std::string note;

  friend bool operator==(const Difference&, const Difference&) = default;
};

inline std::string_view name(Difference::Kind kind) {
  constexpr std::array<std::string_view, 6> names{"missing",  "changed", "extra",
                                                  "repeated", "damaged", "not deleted"};
  return names.at(static_cast<std::size_t>(kind));
}

// A key that the copy holds, though the source has deleted it.
struct UndeletedKey {
  static constexpr std::size_t most_bytes = 256;

  Offset offset;     // On the target.
  std::string text;  // Its first bytes, of which all but printable ASCII are written as \xHH.
};

// What comparing one link has found.
class Tally {
 public:
  static constexpr std::size_t most_ranges = 100;
  static constexpr std::size_t most_keys = 1000;

  // Counts a record, and adds it to the last range if that is of its kind and has not been ended.
  void report(Difference::Kind kind, LinkSide side, Offset offset, std::string_view note = {});
  void report(Difference range);
  void report_damage(LinkSide side, const records::BatchHeader& header, std::string_view cause);
  void name_key(Offset offset, std::string_view key);
  void end_range() { is_in_a_range_ = false; }
  // Ranges that overlap are joined.
  void add(const Tally& other);

  std::int64_t identical = 0;
  std::int64_t unopened = 0;   // Of those, in batches that were not unpacked.
  std::int64_t accounted = 0;  // On one site alone, for a known reason.
  std::int64_t unchecked = 0;  // On the target, and perhaps copies of records that the source has deleted.
  std::int64_t different = 0;
  std::vector<Difference> ranges;  // The first of them.
  std::vector<UndeletedKey> keys;  // Likewise.

 private:
  bool is_in_a_range_ = false;
};

}  // namespace twinlog::mirror
