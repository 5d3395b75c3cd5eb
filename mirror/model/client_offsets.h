#pragma once

// The offsets that a gateway's clients see, which outlast every switch. No I/O.

#include "mirror/model/offset_map.h"

namespace twinlog::mirror {

// Of one partition on one site. Before the site's offset `era_start` they follow a map, and from there on
// they count up from `base`. An offset without a record stands for the next one that has one.
class ClientOffsets {
 public:
  // The site's own offsets.
  ClientOffsets() = default;
  // In each run, `source` is the clients' offset and `target` the site's.
  ClientOffsets(const std::vector<Run>& runs, Offset era_start, Offset base);

  // Both leave a negative offset as it is.
  [[nodiscard]] Offset to_site(Offset client) const;
  [[nodiscard]] Offset to_client(Offset site) const;
  // The run that holds the site's offset. Nothing if clients have no offset for it.
  [[nodiscard]] std::optional<Run> run_at(Offset site) const;

  [[nodiscard]] Offset era_start() const { return era_start_; }
  [[nodiscard]] Offset base() const { return base_; }
  // Those before the era's start.
  [[nodiscard]] std::vector<Run> mapped_runs() const;
  // With one from the era's start on, which ends before the clients' offset `end`.
  [[nodiscard]] std::vector<Run> runs_before(Offset end) const;

 private:
  OffsetMap map_;
  Offset era_start_{0};
  Offset base_{0};
};

// One partition's part in a switch.
struct OffsetHandover {
  const ClientOffsets& left;  // On the site that clients leave.
  std::vector<Run> copies;    // From that site's offsets to the next site's.
  Offset era_start;           // On the next site.
  Offset base;                // Above every offset that clients may have seen.
  std::vector<Run> earlier;   // What clients saw of the next site when they were last there.
};

// Each copy gets its original's offset. The next site's other records keep theirs where that keeps the order.
ClientOffsets hand_over(const OffsetHandover& handover);

}  // namespace twinlog::mirror
