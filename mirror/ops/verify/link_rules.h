#pragma once

// What decides whether a record may be on one site alone. No I/O.

#include "mirror/model/transform.h"
#include "mirror/ops/verify/differences.h"
#include "mirror/state/link_progress.h"

namespace twinlog::mirror {

struct LinkRules {
  RecordEditor editor;
  LinkPosition position;
  // As listed.
  BothSides<Offset> log_start{Offset{0}, Offset{0}};
  BothSides<Offset> log_end{Offset{0}, Offset{0}};
  BothSides<Offset> from{Offset{0}, Offset{0}};  // Where the comparison begins.
  SourceOffset goal;                             // Source records before this must have been copied.

  BothSides<bool> compacts{false, false};
  bool may_begin_late = false;     // The link was not meant to copy what lies before its first record.
  bool drops_tombstones = false;   // A transform may.
  bool target_keeps_less = false;  // By the operator's choice.
  bool has_other_writers = false;  // On the target, rightly.
  bool has_siblings = false;       // Some of those are other links.
  bool is_promoted = false;        // Applications may then write to the target.
  std::vector<std::pair<Offset, Offset>> rescued_on_target;  // First and last offsets.
  Timestamp expired = Timestamp::min();  // The source's retention has expired the records before this time.
  std::size_t most_in_memory = 500'000;  // Of records that wait for a counterpart or an explanation.

  // Whether a failback copied the record back, untransformed, or else rescued it.
  [[nodiscard]] bool is_in_failover_range(Offset on_source) const;
  [[nodiscard]] bool was_promoted_at(Offset on_target) const {
    return position.is_in_failover_range(TargetOffset{on_target.value});
  }
  // Where the source stood at the failover during which the target gained this offset. Unknown if it was not.
  [[nodiscard]] Offset failed_over_from(Offset on_target) const;
  // Whether the target alone had the record at a forced failback, which has rescued it.
  [[nodiscard]] bool was_given_up(Offset on_target) const;
  [[nodiscard]] bool was_skipped(Offset on_source) const;
  // Whether the source is known to have lost records of its present topic, which may include this one's
  // original.
  [[nodiscard]] bool may_be_orphan(Offset on_target) const {
    return on_wire(position.earlier_topic_end) <= on_target && on_target < on_wire(position.orphans_end);
  }
  // Whether the record is known to have been written after the link began with the present source topic.
  [[nodiscard]] bool follows_the_start(Offset on_target) const;
};

bool is_rescued(const records::Record& copy);

// What one pass over a link has found, and what is left to judge after it.
struct LinkFindings {
  // For a source record whose copy lay before the target's log start.
  void note_dropped(Offset offset, Timestamp time, const LinkRules& rules);
  void add(const LinkFindings& other);

  Tally tally;
  // Those of such records that have not expired by their age. They may have by the source's size.
  std::optional<Difference> dropped;
  SourceOffset first_uncopied;  // Unknown if all before the goal is copied.
  SourceOffset copied_end;      // After the last record that was found past the stored progress.
};

}  // namespace twinlog::mirror
