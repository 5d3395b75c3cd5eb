#pragma once

#include <set>
#include <unordered_map>

#include "mirror/ops/verify/fingerprint.h"
#include "mirror/ops/verify/link_rules.h"
#include "mirror/ops/verify/read_batch.h"

namespace twinlog::mirror {

// Records that one site lacks, until a record elsewhere in the logs explains that: a later one with the same
// key, or the original of a repeat. Does no I/O.
//
// Add them, show it both logs from search_from() to their present ends, close it, and confirm what is left.
class Suspects {
 public:
  struct Suspect {
    Offset offset;
    Fingerprint print;
    Offset later_there;  // On the other site, records from here on are later.
    bool is_in_a_hole = false;
    bool is_in_the_tail = false;  // Its original may then lie past the progress, and still have a copy.
  };

  Suspects(const LinkRules& rules, HashSample sample) : rules_(&rules), sample_(sample) {}

  // For a record that the target lacks. Returns false unless compaction may be why.
  bool add_original(const Suspect& suspect);
  // The same for one that the link has passed over. Replicas are compacted apart, so the one that it read may
  // have lacked it.
  bool add_uncopied(const records::Record& original);
  // For a record that the source lacks.
  void add_copy(const Suspect& suspect);
  // For one of those that is the link's own, in a hole or the tail. A later key explains it only if the link
  // has not copied its original again.
  void add_possible_repeat(const Suspect& suspect);

  void see_key(LinkSide side, const records::Record& record, bool is_aborted = false);
  // Passes over damage, which is reported where the batch is compared.
  void see(LinkSide side, const ReadBatch& read);

  // At 0, nothing is left to confirm.
  [[nodiscard]] std::size_t size() const {
    return by_key_.source.size() + by_key_.target.size() + by_contents_.size() + possible_repeats_.size() +
           repeats_.size();
  }
  [[nodiscard]] bool is_full() const { return size() > 2 * rules_->most_in_memory; }
  [[nodiscard]] Offset search_from(LinkSide side) const;

  // Ends the search. Returns the offsets from the first suspect to after the last, which may be none.
  std::pair<Offset, Offset> close(LinkSide side);
  // Reports the suspects in the batch. One that is never shown has been deleted meanwhile, and is explained.
  void confirm(LinkSide side, const ReadBatch& read);
  [[nodiscard]] Tally tally() const;

 private:
  void add_by_key(LinkSide side, const Suspect& suspect);
  void report(LinkSide side, const records::Record& record, bool is_in_a_hole);

  const LinkRules* rules_;
  HashSample sample_;
  BothSides<std::unordered_map<std::size_t, Suspect>> by_key_;
  std::multimap<Fingerprint::Contents, Suspect> by_contents_;  // All on the target.
  std::multimap<Fingerprint::Contents, Suspect> possible_repeats_;
  std::set<Offset> repeats_;
  BothSides<std::map<Offset, bool>> unexplained_;  // Each with whether it is in a hole.
  std::int64_t added_ = 0;
  Tally tally_;
};

}  // namespace twinlog::mirror
