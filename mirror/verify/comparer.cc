#include "mirror/verify/comparer.h"

#include <algorithm>

#include "common/base/error.h"
#include "mirror/links/tail_matcher.h"

namespace twinlog::mirror {
namespace {

using Kind = Difference::Kind;

// Bounds the memory for a compacted target, at about 160 MB. Absences beyond it are unchecked.
constexpr std::size_t most_absent_keys = 4'000'000;

std::size_t hash_of(std::string_view key) { return std::hash<std::string_view>{}(key); }

}  // namespace

bool Comparer::Side::is_damaged_at(Offset offset) const {
  return std::ranges::any_of(
      damaged, [offset](const auto& range) { return range.first <= offset && offset < range.second; });
}

Comparer::Comparer(const Ledger& ledger, ComparisonRules rules)
    : progress_(ledger.progress),
      entries_(ledger.map.entries()),
      is_trimmed_(ledger.map.first_chunk() > 0),
      rules_(std::move(rules)),
      source_{BatchCursor{on_wire(rules_.source_from)}, false, on_wire(progress_.source)},
      target_{BatchCursor{on_wire(rules_.target_from)}, true, on_wire(rules_.target_end)} {}

void Comparer::add_source(std::vector<records::Batch> batches, SourceOffset log_start, bool is_last) {
  source_.cursor.add(std::move(batches));
  source_.log_start = std::max(source_.log_start, on_wire(log_start));
  if (is_last) source_.cursor.close();
}

void Comparer::add_target(std::vector<records::Batch> batches, TargetOffset log_start, bool is_last) {
  target_.cursor.add(std::move(batches));
  target_.log_start = std::max(target_.log_start, on_wire(log_start));
  if (is_last) target_.cursor.close();
}

Comparer::Need Comparer::run() {
  while (true) {
    if (source_.cursor.is_dry()) return Need::source;
    if (target_.cursor.is_dry()) return Need::target;
    const bool has_ended = source_.cursor.has_ended() && target_.cursor.has_ended();
    if (has_ended || (!source_.is_within() && !target_.is_within() && absent_.empty())) break;
    if (drop_damaged(source_) || drop_damaged(target_) || match_unopened() || open(source_) || open(target_))
      continue;
    step();
  }
  report_unexplained_absences();
  return Need::nothing;
}

bool Comparer::drop_damaged(Side& side) {
  if (side.cursor.has_ended() || side.cursor.is_open() || side.cursor.batch().crc_matches()) return false;
  note_damage(side, "its CRC does not match");
  return true;
}

void Comparer::note_damage(Side& side, std::string_view cause) {
  const records::BatchHeader& header = side.cursor.batch().header();
  side.damaged.emplace_back(header.base_offset, header.end_offset());
  const std::int64_t count = std::max(header.record_count, 1);
  tally_.different += count;
  is_in_a_difference_ = false;
  if (tally_.ranges.size() < Tally::most_ranges) {
    tally_.ranges.push_back({Kind::damaged, side.is_target, header.base_offset, header.end_offset() - 1,
                             count, std::string{cause}});
  }
  side.cursor.drop_batch();
}

bool Comparer::match_unopened() {
  if (!source_.is_within() || !target_.is_within() || source_.cursor.is_open() || target_.cursor.is_open())
    return false;
  const records::BatchHeader& original = source_.cursor.batch().header();
  const records::BatchHeader& copy = target_.cursor.batch().header();
  if (!absent_.empty() || rules_.editor.edits_records() || original.base_offset != source_.cursor.offset())
    return false;
  const SourceWalk::Place place = source_walk_.find(SourceOffset{original.base_offset.value});
  const bool same = place.left >= original.record_count && on_wire(place.counterpart) == copy.base_offset &&
                    original.record_count == original.last_offset_delta + 1 &&
                    copy.record_count == original.record_count &&
                    copy.last_offset_delta == original.last_offset_delta && copy.codec == original.codec &&
                    (copy.log_append_time ||
                     (!original.log_append_time && copy.base_timestamp == original.base_timestamp)) &&
                    target_.cursor.batch().payload() == source_.cursor.batch().payload();
  if (!same) return false;
  tally_.identical += original.record_count;
  tally_.unopened += original.record_count;
  is_in_a_difference_ = false;
  source_.cursor.drop_batch();
  target_.cursor.drop_batch();
  return true;
}

bool Comparer::open(Side& side) {
  if (side.cursor.has_ended() || side.cursor.is_open()) return false;
  try {
    side.cursor.open();
  } catch (const Malformed& damage) {
    note_damage(side, damage.what());
  }
  return true;
}

void Comparer::advance(Side& side) {
  try {
    side.cursor.advance();
  } catch (const Malformed& damage) {
    note_damage(side, damage.what());
  }
}

// REQUIRES: each side is open, or has ended.
void Comparer::step() {
  const auto explain_absence = [this](const Side& side) {
    const std::optional<std::string_view>& key = side.cursor.record().key;
    if (key && !absent_.empty()) tally_.accounted += static_cast<std::int64_t>(absent_.erase(hash_of(*key)));
  };
  const auto take = [&](Side& side, auto judge) {
    explain_absence(side);
    judge();
    advance(side);
  };
  const bool has_source = source_.is_within();
  const bool has_target = target_.is_within();
  if (!has_source && !has_target) return take(source_.cursor.has_ended() ? target_ : source_, [] {});

  SourceWalk::Place place;
  if (has_source) {
    place = source_walk_.find(SourceOffset{source_.cursor.offset().value});
    if (place.left == 0) return take(source_, [&] { judge_unmapped_source(place.kind); });
    if (!has_target || on_wire(place.counterpart) < target_.cursor.offset())
      return take(source_, [&] { judge_absent_copy(place.counterpart); });
  }
  const TargetWalk::Place origin = target_walk_.find(TargetOffset{target_.cursor.offset().value});
  if (origin.left == 0) return take(target_, [&] { judge_unmapped_target(origin.kind); });
  if (!has_source || on_wire(place.counterpart) > target_.cursor.offset())
    return take(target_, [&] { judge_absent_original(origin.counterpart); });
  take(source_, [this] { compare_pair(); });
  advance(target_);
}

bool Comparer::is_in_a_turn(SourceOffset offset) const {
  return std::ranges::any_of(progress_.turns, [offset](const Turn& turn) {
    return turn.source <= offset && offset < turn.source_end;
  });
}

void Comparer::compare_pair() {
  const records::Record& copy = target_.cursor.record();
  records::Record original = source_.cursor.record();
  // What went home was copied the other way, untransformed.
  const bool went_home = is_in_a_turn(SourceOffset{original.offset.value});
  const bool is_kept = went_home || rules_.editor.apply(original);
  const bool is_stamped = target_.cursor.batch().header().log_append_time ||
                          (went_home && source_.cursor.batch().header().log_append_time);
  // The record lane cannot write a timestamp of 0.
  if (epoch_ms(original.timestamp) == 0 && epoch_ms(copy.timestamp) == 1) original.timestamp = copy.timestamp;
  if (!is_kept || !is_copy_of(copy, original, is_stamped)) return report(Kind::changed, true, copy.offset);
  ++tally_.identical;
  is_in_a_difference_ = false;
}

void Comparer::judge_unmapped_source(SourceWalk::Place::Kind kind) {
  using Where = SourceWalk::Place::Kind;
  records::Record record = source_.cursor.record();
  const SourceOffset offset{record.offset.value};
  if (std::ranges::count(progress_.skipped, offset) > 0)
    return report(Kind::missing, false, record.offset, "skipped by order");
  if (kind == Where::in_hole || (kind == Where::before_all && rules_.may_begin_late)) {
    ++tally_.unchecked;
  } else if ((kind == Where::before_all && is_trimmed_) || is_in_a_turn(offset) ||
             !rules_.editor.apply(record)) {
    ++tally_.accounted;
  } else {
    report(Kind::missing, false, record.offset, "never copied");
  }
}

void Comparer::judge_unmapped_target(TargetWalk::Place::Kind kind) {
  using Where = TargetWalk::Place::Kind;
  const records::Record& record = target_.cursor.record();
  const bool is_in_the_tail = record.offset >= on_wire(progress_.target);
  // Its progress commits together with it, and may not have been read yet.
  if (is_in_the_tail && target_.cursor.batch().header().transactional) return;
  // The tail is paired by reading the source from the stored progress, which retention may have passed.
  const bool cannot_be_paired = is_in_the_tail ? on_wire(progress_.source) < source_.log_start
                                               : kind == Where::in_hole || kind == Where::before_all;
  if (std::ranges::count(record.headers, rescue_header, &records::Header::key) > 0) {
    ++tally_.accounted;
  } else if (cannot_be_paired) {
    ++tally_.unchecked;
  } else {
    report(Kind::extra, true, record.offset);
  }
}

void Comparer::judge_absent_copy(TargetOffset place) {
  const records::Record& record = source_.cursor.record();
  if (target_.is_damaged_at(on_wire(place))) return;
  if (on_wire(place) < target_.log_start || (rules_.target_compacts && !record.value)) {
    ++tally_.accounted;
  } else if (!rules_.target_compacts || !record.key) {
    report(Kind::missing, false, record.offset);
  } else if (absent_.size() < most_absent_keys) {
    absent_[hash_of(*record.key)] = SourceOffset{record.offset.value};
  } else {
    ++tally_.unchecked;
  }
}

void Comparer::judge_absent_original(SourceOffset origin) {
  if (source_.is_damaged_at(on_wire(origin))) return;
  if (on_wire(origin) < source_.log_start || rules_.source_compacts) {
    ++tally_.accounted;
  } else {
    report(Kind::extra, true, target_.cursor.offset(), "the source has lost it");
  }
}

void Comparer::report_unexplained_absences() {
  std::vector<SourceOffset> offsets;
  for (const auto& [hash, offset] : std::exchange(absent_, {})) offsets.push_back(offset);
  std::ranges::sort(offsets);
  SourceOffset last;
  for (const SourceOffset offset : offsets) {
    is_in_a_difference_ = std::exchange(last, offset) + 1 == offset;
    report(Kind::missing, false, on_wire(offset), "no later record has its key");
  }
}

void Comparer::report(Kind kind, bool on_target, Offset offset, std::string_view note) {
  ++tally_.different;
  std::vector<Difference>& ranges = tally_.ranges;
  if (is_in_a_difference_ && !ranges.empty() && ranges.back().kind == kind && ranges.back().note == note) {
    ranges.back().last = offset;
    ++ranges.back().records;
    return;
  }
  is_in_a_difference_ = ranges.size() < Tally::most_ranges;
  if (is_in_a_difference_) ranges.push_back({kind, on_target, offset, offset, 1, std::string{note}});
}

}  // namespace twinlog::mirror
