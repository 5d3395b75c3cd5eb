#pragma once

#include "mirror/ops/verify/stretches.h"
#include "mirror/ops/verify/suspects.h"

namespace twinlog::mirror {

// Compares a stretch for which the map has no offsets. It is a symmetric hash join: each record waits until
// an equal one comes from the other side, and the side that is behind is read next. Does no I/O.
class ContentMatcher {
 public:
  ContentMatcher(const LinkRules& rules, const Stretch& stretch, HashSample sample, Suspects& suspects);

  // Whether so many records may come before the first common one that they should not wait.
  [[nodiscard]] bool needs_first_match() const;
  // Takes the offsets of that record, or the stretch's ends if there is none.
  void start_at(BothSides<Offset> first_match);

  // The side to read next. None when it has finished, or is full.
  [[nodiscard]] std::optional<LinkSide> next_side() const;
  // Call it before each add() and end().
  void note_log_start(LinkSide side, Offset log_start);
  void add(LinkSide side, const ReadBatch& read);
  void end(LinkSide side);

  // Whether too many records wait. The stretch must then be compared again, in smaller samples.
  [[nodiscard]] bool is_full() const { return is_full_; }
  // Judges the records that still wait.
  LinkFindings finish();

 private:
  enum class Need : std::uint8_t {
    required,
    excused,  // It is accounted for if it has no counterpart.
    spare,    // It counts for nothing.
  };

  struct Entry {
    Offset offset;
    std::int64_t index = 0;  // Among its side's records.
    Fingerprint print;
    Need need{};
    bool is_ours = false;
    bool is_from_elsewhere = false;
  };

  struct Side {
    [[nodiscard]] std::size_t waiting() const { return required.size() + others.size(); }

    // The records that wait, by their need.
    std::multimap<Fingerprint::Contents, Entry> required;
    std::multimap<Fingerprint::Contents, Entry> others;
    Offset first;
    Offset next;
    Offset start;  // Records before this are deleted, or were not asked for.
    // The start lies inside the stretch, and no record from there on has been matched yet.
    bool starts_late = false;
    // Records before this can have no counterpart, since the other side starts late.
    Offset unpaired_end{0};
    std::int64_t taken = 0;
    std::int64_t matched = 0;  // The index after the last record that was matched, or needs no match.
    bool has_ended = false;
  };

  void take(LinkSide side, records::Record& record, const ReadBatch& read);
  void pair(LinkSide side, Entry entry, Entry counterpart);
  void wait(LinkSide side, const Entry& entry);
  void note_unpaired(LinkSide side, BothSides<Offset> at);
  void end_late_start(LinkSide side, BothSides<Offset> at);
  void make_room();
  void judge(LinkSide side, const Entry& entry);
  void judge_original(const Entry& entry);
  void judge_copy(const Entry& entry);
  [[nodiscard]] std::size_t waiting() const { return sides_.source.waiting() + sides_.target.waiting(); }

  const LinkRules* rules_;
  Stretch stretch_;
  HashSample sample_;
  Suspects* suspects_;
  BothSides<Side> sides_;
  // The first record of a source that starts late. Repeats of deleted records may come before each copy of
  // it.
  std::optional<Fingerprint::Contents> first_original_;
  bool is_full_ = false;
  LinkFindings findings_;
};

}  // namespace twinlog::mirror
