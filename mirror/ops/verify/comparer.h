#pragma once

#include "mirror/ops/verify/batch_cursor.h"
#include "mirror/ops/verify/map_walk.h"
#include "mirror/ops/verify/stretches.h"
#include "mirror/ops/verify/suspects.h"

namespace twinlog::mirror {

// Compares a stretch of a link's two partitions through its offset map, as their batches are added.
// Does no I/O.
class Comparer {
 public:
  Comparer(const LinkRules& rules, const std::vector<MapEntry>& entries, const Stretch& stretch,
           Suspects& suspects);

  // Committed and damaged batches in order, with the log's start as it was when they were read.
  void add(LinkSide side, std::vector<ReadBatch> batches, Offset log_start, bool is_last);
  // Compares until a side runs dry, and says which. The findings are complete when it needs none.
  std::optional<LinkSide> run();
  [[nodiscard]] const LinkFindings& findings() const { return findings_; }

 private:
  struct Side {
    BatchCursor cursor;
    LinkSide name{};
    Offset end;  // Of what is compared.
    Offset log_start;
    std::vector<std::pair<Offset, Offset>> damaged;

    [[nodiscard]] bool is_within() const { return !cursor.has_ended() && cursor.offset() < end; }
    [[nodiscard]] bool is_damaged_at(Offset offset) const;
  };

  bool match_unopened();
  // Each of these two does nothing if it need not.
  bool drop_damaged(Side& side);
  bool open(Side& side);
  void note_damage(Side& side, std::string_view cause);
  void step();
  void advance(Side& side);

  void compare_pair();
  void judge_unmapped_source(SourceWalk::Place::Kind kind);
  void judge_unmapped_target(TargetWalk::Place::Kind kind);
  void judge_absent_copy(Offset place);
  void judge_absent_original(Offset origin);
  Tally& tally() { return findings_.tally; }

  const LinkRules* rules_;
  Suspects* suspects_;
  Offset first_copy_;
  SourceWalk source_walk_;
  TargetWalk target_walk_;
  Side source_;
  Side target_;
  LinkFindings findings_;
};

}  // namespace twinlog::mirror
