#include "mirror/ops/verify/suspects.h"

#include <algorithm>

namespace twinlog::mirror {

bool Suspects::add_original(const Suspect& suspect) {
  if (!rules_->compacts.target || !suspect.print.key) return false;
  if (!sample_.holds(suspect.print)) return true;
  ++added_;
  // The cleaner removes a tombstone in the end, and with another writer's tombstone the whole key.
  const bool has_new_writes =
      rules_->is_promoted && rules_->log_end.target > on_wire(rules_->position.target);
  const bool may_be_deleted = has_new_writes || (rules_->has_siblings && !suspect.is_in_a_hole);
  if (!suspect.print.is_tombstone && !may_be_deleted) add_by_key(LinkSide::source, suspect);
  return true;
}

bool Suspects::add_uncopied(const records::Record& original) {
  if (!rules_->compacts.source || !original.key) return false;
  const Suspect suspect{original.offset, {original, false}, rules_->log_end.target};
  if (!sample_.holds(suspect.print)) return true;
  ++added_;
  add_by_key(LinkSide::source, suspect);
  return true;
}

void Suspects::add_copy(const Suspect& suspect) {
  if (!sample_.holds(suspect.print)) return;
  ++added_;
  const bool compacts = rules_->compacts.source;
  // A gap inside a log shows that it was once compacted. In a hole, nothing shows that there is a gap.
  if (!suspect.print.key || (suspect.is_in_a_hole && !compacts)) {
    by_contents_.emplace(suspect.print.contents, suspect);
  } else if (!compacts ||
             (!suspect.print.is_tombstone && rules_->compacts.target && !rules_->drops_tombstones)) {
    add_by_key(LinkSide::target, suspect);
  }
}

void Suspects::add_possible_repeat(const Suspect& suspect) {
  if (sample_.holds(suspect.print)) possible_repeats_.emplace(suspect.print.contents, suspect);
}

void Suspects::add_by_key(LinkSide side, const Suspect& suspect) {
  Suspect& known = by_key_[side].try_emplace(*suspect.print.key, suspect).first->second;
  if (known.offset < suspect.offset) known = suspect;
}

void Suspects::see_key(LinkSide side, const records::Record& record, bool is_aborted) {
  if (!record.key || (by_key_.source.empty() && by_key_.target.empty())) return;
  const std::size_t key = hash_of_key(*record.key);
  // An aborted record counts only where it may have been copied.
  if (const auto own = by_key_[side].find(key); own != by_key_[side].end()) {
    if (own->second.offset < record.offset && (!is_aborted || own->second.is_in_a_hole))
      by_key_[side].erase(own);
  }
  auto& others = by_key_[opposite_of(side)];
  if (const auto other = others.find(key); other != others.end()) {
    const Suspect& suspect = other->second;
    const bool counts = !is_aborted || suspect.is_in_a_hole || suspect.later_there == record.offset;
    if (counts && suspect.later_there <= record.offset) others.erase(other);
  }
}

void Suspects::see(LinkSide side, const ReadBatch& read) {
  visit_undamaged(read.batch, [&](records::Record& record) {
    see_key(side, record, read.origin == ReadBatch::Origin::aborted);
    if (side == LinkSide::target || (by_contents_.empty() && possible_repeats_.empty()) ||
        !rules_->editor.apply(record))
      return;
    const Fingerprint::Contents contents = Fingerprint{record, false}.contents;
    for (auto repeat = find_counterpart(by_contents_, contents); repeat != by_contents_.end();
         repeat = find_counterpart(by_contents_, contents)) {
      by_contents_.erase(repeat);
    }
    const auto repeat = find_counterpart(possible_repeats_, contents);
    if (repeat != possible_repeats_.end() && read.origin != ReadBatch::Origin::aborted &&
        record.offset >= repeat->second.later_there &&
        (repeat->second.is_in_the_tail || record.offset < on_wire(rules_->position.source)))
      repeats_.insert(possible_repeats_.extract(repeat).mapped().offset);
  });
}

Offset Suspects::search_from(LinkSide side) const {
  Offset from = rules_->log_end[side];
  for (const auto& [key, suspect] : by_key_[side]) from = std::min(from, suspect.offset);
  for (const auto& [key, suspect] : by_key_[opposite_of(side)]) from = std::min(from, suspect.later_there);
  if (side == LinkSide::source) {
    for (const auto& [contents, suspect] : by_contents_) from = std::min(from, suspect.later_there);
    for (const auto& [contents, suspect] : possible_repeats_) from = std::min(from, suspect.later_there);
  }
  return std::max(from, rules_->log_start[side]);
}

std::pair<Offset, Offset> Suspects::close(LinkSide side) {
  std::map<Offset, bool>& left = unexplained_[side];
  for (const auto& [key, suspect] : std::exchange(by_key_[side], {}))
    left[suspect.offset] = suspect.is_in_a_hole;
  if (side == LinkSide::target) {
    for (const auto& [contents, suspect] : std::exchange(by_contents_, {}))
      left[suspect.offset] = suspect.is_in_a_hole;
    for (const Offset offset : repeats_) left[offset] = true;
  }
  tally_.end_range();
  if (left.empty()) return {};
  return {left.begin()->first, left.rbegin()->first + 1};
}

void Suspects::confirm(LinkSide side, const ReadBatch& read) {
  visit_undamaged(read.batch, [&](const records::Record& record) {
    const auto found = unexplained_[side].find(record.offset);
    if (found == unexplained_[side].end()) return tally_.end_range();
    report(side, record, found->second);
  });
}

void Suspects::report(LinkSide side, const records::Record& record, bool is_in_a_hole) {
  using Kind = Difference::Kind;
  if (side == LinkSide::source) {
    tally_.report(Kind::missing, side, record.offset, "no later record has its key");
  } else if (repeats_.contains(record.offset)) {
    tally_.report(Kind::repeated, side, record.offset);
  } else if (rules_->compacts.source && record.key) {
    tally_.report(Kind::not_deleted, side, record.offset,
                  is_in_a_hole ? "the source has deleted its key, or never committed it"
                               : "the source has deleted its key");
    tally_.name_key(record.offset, *record.key);
  } else {
    tally_.report(Kind::extra, side, record.offset,
                  is_in_a_hole ? "the source has no such record" : "the source has lost it");
  }
}

Tally Suspects::tally() const {
  Tally tally = tally_;
  tally.accounted = added_ - tally.different;
  return tally;
}

}  // namespace twinlog::mirror
