#pragma once

#include <vector>

#include "common/protocol/field.h"
#include "engine/log/leader_epochs.h"
#include "engine/log/segment.h"

namespace twinlog::engine {

inline constexpr std::string_view checkpoint_file = "twinlog.checkpoint";

// How far the cleaner has come.
struct CleaningProgress {
  Offset clean_end{0};                        // Before this offset, each key occurs once.
  Timestamp next_horizon = Timestamp::max();  // When the tombstones and markers seen so far may be removed.
  std::int64_t generation = 0;                // Of the last staged segment.

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.clean_end, m.next_horizon, m.generation);
  }
};

// What LogState::save() gave when the log ended there.
struct SavedState {
  Offset end;
  Bytes state;

  static void fields(auto& m, auto& field) { protocol::each(field, m.end, m.state); }
};

// A log as it was at some moment, written only after all that it describes was synced.
struct Checkpoint {
  Offset start_offset{0};
  CleaningProgress cleaning;
  std::vector<SegmentSummary> segments;
  LeaderEpochs epochs;
  Bytes state;                        // From LogState::save().
  std::optional<SavedState> earlier;  // Lets a truncation rebuild the state without reading the whole log.

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.start_offset, m.cleaning, m.segments, m.epochs, m.state, m.earlier);
  }
};

// The file has its version in 16 bits, the CRC-32C of the rest in 32, and then the fields() above. Numbers
// are big-endian, arrays and bytes start with their 32-bit length, times are milliseconds since 1970, and -1
// means none. It is replaced in one step.
std::string encode_checkpoint(const Checkpoint& checkpoint);
// Throws ErrorKind::malformed unless it matches its CRC and lists at least one segment, in order.
Checkpoint decode_checkpoint(std::string_view bytes);

}  // namespace twinlog::engine
