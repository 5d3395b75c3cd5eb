#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/protocol/field.h"
#include "common/records/batch.h"
#include "mirror/state/offset_map.h"

namespace twinlog::mirror {

// Which source records are given sequences. Two writers may share an epoch only if they agree on
// that, so `unstable` (a compacted source, a transform) never matches, not even itself.
enum class Selection : std::int8_t { unstable = 0, committed = 1, everything = 2 };

// Source offsets that retention removed before they were copied.
struct LostRange {
  SourceOffset first;
  SourceOffset end;

  static void fields(auto& m, auto& field) {
    field(m.first);
    field(m.end);
  }
  friend bool operator==(const LostRange&, const LostRange&) = default;
};

// The offsets that each site gained between a failover and its failback. Of these, the map has the records
// that went home. The source's others were rescued.
struct Turn {
  SourceOffset source;
  SourceOffset source_end;
  TargetOffset target;
  TargetOffset target_end;

  static void fields(auto& m, auto& field) {
    field(m.source);
    field(m.source_end);
    field(m.target);
    field(m.target_end);
  }
  friend bool operator==(const Turn&, const Turn&) = default;
};

// The header that marks a rescued record, and holds the time of its failover.
inline constexpr std::string_view rescue_header = "twinlog.failover";

struct BackTranslation {
  SourceOffset offset;
  bool exact = true;
};

// How far one link has come.
struct Progress {
  static constexpr std::size_t lost_ranges_kept = 32;
  static constexpr std::size_t epochs_kept = 8;
  static constexpr std::size_t turns_kept = 64;

  std::string source_cluster;
  Uuid source_topic_id;
  std::string target_topic;
  Uuid target_topic_id;

  SourceOffset source;              // Nothing before this is left to copy.
  TargetOffset target;              // Any record that is copied later lies at or after this.
  records::ProducerStamp producer;  // For the next record. Unknown while no id of our own is in use.
  Selection selection = Selection::unstable;
  bool settled = true;  // No write after this point has landed, or still can.

  Offset adopted_entry;  // The last entry of mm2-offsets, by another writer, that was obeyed.
  Offset applied_reset;  // The last reset or seed in the state topic that was obeyed.
  std::vector<LostRange> lost;
  // The newest, rising. They show where a source that has lost records parts from what was read.
  std::vector<EpochStart> source_epochs;
  // For a lane that sees no epochs: the source leader's when the link started.
  LeaderEpoch started_under;
  std::int64_t lost_count = 0;        // Of offsets, in all ranges there have been.
  std::int64_t skipped_count = 0;     // Of records that the target refused.
  std::vector<SourceOffset> skipped;  // The newest of those, as many as lost ranges.
  std::vector<Turn> turns;

  static void fields(auto& m, auto& field) {
    field(m.source_cluster);
    field(m.source_topic_id);
    field(m.target_topic);
    field(m.target_topic_id);
    field(m.source);
    field(m.target);
    field(m.producer.id);
    field(m.producer.epoch);
    field(m.producer.sequence);
    field(m.selection);
    field(m.settled);
    field(m.adopted_entry);
    field(m.applied_reset);
    field(m.lost);
    field(m.source_epochs);
    field(m.started_under);
    field(m.lost_count);
    field(m.skipped_count);
    field(m.skipped, protocol::tagged(0));
    field(m.turns, protocol::tagged(1));
  }
  friend bool operator==(const Progress&, const Progress&) = default;
};

// One link's progress and offset map, which change together. Does no I/O.
struct Ledger {
  Progress progress;
  OffsetMap map;

  // REQUIRES: the run begins at or after the progress, on both sites.
  void add(Run run);
  // Goes back, so that the records from `offset` on are copied again, to `target` or after.
  void rewind(SourceOffset offset, TargetOffset target);
  void note_lost(LostRange range);
  // Passes over a record that the target refuses.
  void skip(SourceOffset offset);
  // Call before the progress passes `start.first`. An epoch that is not new is ignored.
  void note_epoch(EpochStart start);

  // The source's leader epoch that placing the link asks about: that of the last offset before the
  // progress, or else the one that it started under.
  [[nodiscard]] LeaderEpoch last_epoch() const;
  // Given the source's highest epoch up to last_epoch() and where that ends, the offset from which the
  // source may differ from what was read. It is never too late.
  [[nodiscard]] SourceOffset parting(LeaderEpoch epoch, SourceOffset end) const;

  // Where a reader of the source's `offset` goes on reading on the target. It is never past the last
  // copied record; for an offset that the copy has not reached, that makes it inexact.
  [[nodiscard]] Translation translate(SourceOffset offset) const;
  // The same from the target to the source.
  [[nodiscard]] BackTranslation translate_back(TargetOffset offset) const;
};

}  // namespace twinlog::mirror
