#pragma once

// The words that declare a message. A structure lists its members once, in wire order:
//
//   static void fields(auto& m, auto& field) {
//     field(m.name);
//     field(m.rack, since(1));
//     field(m.cluster_id, tagged(0, since(12)));
//   }
//
// A member's type gives its encoding, and std::optional makes it nullable. Its initialiser is its
// default: what a version without the field reads as, and the value at which a tagged field is left out.
// Tagged fields are listed in the order of their tags.

#include <cstdint>
#include <limits>
#include <vector>

#include "common/base/bytes.h"

namespace twinlog::protocol {

using Version = std::int16_t;
inline constexpr Version never = std::numeric_limits<Version>::max();

struct Versions {
  Version first = 0;
  Version last = never;

  [[nodiscard]] constexpr bool contains(Version version) const { return first <= version && version <= last; }
};

constexpr Versions since(Version first) { return {first, never}; }
constexpr Versions until(Version last) { return {0, last}; }
constexpr Versions between(Version first, Version last) { return {first, last}; }

struct Tagged {
  std::uint32_t tag = 0;
  Versions versions;
};

constexpr Tagged tagged(std::uint32_t tag, Versions versions = {}) { return {tag, versions}; }

// Lists members that every version has.
[[gnu::always_inline]] inline void each(auto& field, auto&... members) { (field(members), ...); }

// How to lay a structure out. Flexible versions have varint lengths and end each structure with its tags.
struct Format {
  Version version = 0;
  bool flexible = false;
};

// Record batches, which pass through the codec without being copied. Decoding gives `bytes`, a slice of
// the frame (empty for null). Encoding sends `bytes` and then `files`.
struct Records {
  Bytes bytes;
  std::vector<FileRange> files;
};

}  // namespace twinlog::protocol
