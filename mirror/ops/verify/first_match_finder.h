#pragma once

#include "mirror/ops/verify/fingerprint.h"
#include "mirror/ops/verify/read_batch.h"
#include "mirror/ops/verify/stretches.h"

namespace twinlog::mirror {

// Finds the first record that both sides of a stretch have, in constant memory: one of them begins with it,
// or nearly so. Does no I/O.
class FirstMatchFinder {
 public:
  FirstMatchFinder(const LinkRules& rules, const Stretch& stretch) : rules_(&rules), stretch_(stretch) {}

  [[nodiscard]] std::optional<LinkSide> next_side() const;
  void note_log_start(LinkSide /*side*/, Offset /*log_start*/) {}
  void add(LinkSide side, const ReadBatch& read);
  void end(LinkSide side) { sides_[side].has_ended = true; }

  // As ContentMatcher::start_at() takes it. None if it cannot tell.
  [[nodiscard]] std::optional<BothSides<Offset>> result() const;

 private:
  struct Side {
    std::multimap<Fingerprint::Contents, Offset> first_records;
    std::size_t taken = 0;
    bool has_ended = false;
  };

  const LinkRules* rules_;
  Stretch stretch_;
  BothSides<Side> sides_;
  std::optional<BothSides<Offset>> match_;
};

}  // namespace twinlog::mirror
