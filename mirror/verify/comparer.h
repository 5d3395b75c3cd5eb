#pragma once

#include <unordered_map>

#include "mirror/policy/transform.h"
#include "mirror/state/ledger.h"
#include "mirror/verify/batch_cursor.h"
#include "mirror/verify/differences.h"
#include "mirror/verify/map_walk.h"

namespace twinlog::mirror {

struct ComparisonRules {
  RecordEditor editor;
  SourceOffset source_from;
  TargetOffset target_from;
  // Records of the target up to here must be copies. It is at least the ledger's progress.
  TargetOffset target_end;
  bool source_compacts = false;
  bool target_compacts = false;
  bool may_begin_late = false;  // The link was not meant to copy what lies before its first record.
};

// Compares one link's two partitions through its offset map, as their batches are added. Does no I/O.
class Comparer {
 public:
  enum class Need : std::uint8_t { source, target, nothing };

  Comparer(const Ledger& ledger, ComparisonRules rules);
  Comparer(const Comparer&) = delete;
  Comparer& operator=(const Comparer&) = delete;
  ~Comparer() = default;

  // Committed and damaged batches in order, with the log's start as it was when they were read.
  void add_source(std::vector<records::Batch> batches, SourceOffset log_start, bool is_last);
  void add_target(std::vector<records::Batch> batches, TargetOffset log_start, bool is_last);
  // Compares until a side runs dry, and says which. The tally is complete when it needs nothing.
  Need run();
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  struct Side {
    BatchCursor cursor;
    bool is_target = false;
    Offset end;  // Of what is compared.
    Offset log_start{0};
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
  void judge_absent_copy(TargetOffset place);
  void judge_absent_original(SourceOffset origin);
  void report_unexplained_absences();
  void report(Difference::Kind kind, bool on_target, Offset offset, std::string_view note = {});
  [[nodiscard]] bool is_in_a_turn(SourceOffset offset) const;

  Progress progress_;
  std::vector<MapEntry> entries_;
  bool is_trimmed_;
  ComparisonRules rules_;
  SourceWalk source_walk_{entries_};
  TargetWalk target_walk_{entries_};
  Side source_;
  Side target_;
  // Records that a compacted target lacks, by their key's hash, until a later one of that key explains it.
  std::unordered_map<std::size_t, SourceOffset> absent_;
  bool is_in_a_difference_ = false;
  Tally tally_;
};

}  // namespace twinlog::mirror
