#include "mirror/ops/verify/comparer.h"

#include <algorithm>

#include "mirror/link/tail_matcher.h"

namespace twinlog::mirror {

bool Comparer::Side::is_damaged_at(Offset offset) const {
  const auto after = std::ranges::upper_bound(damaged, offset, {}, &std::pair<Offset, Offset>::first);
  return after != damaged.begin() && offset < std::prev(after)->second;
}

Comparer::Comparer(const LinkRules& rules, const std::vector<MapEntry>& entries, const Stretch& stretch,
                   Suspects& suspects)
    : rules_(&rules),
      suspects_(&suspects),
      first_copy_(on_wire(entries.empty() ? rules.position.target : entries.front().run.target)),
      source_walk_(entries),
      target_walk_(entries),
      source_{BatchCursor{std::max(stretch.begin.source, rules.from.source)}, LinkSide::source,
              stretch.end.source, rules.log_start.source},
      target_{BatchCursor{std::max(stretch.begin.target, rules.from.target)}, LinkSide::target,
              stretch.end.target, rules.log_start.target} {}

void Comparer::add(LinkSide side, std::vector<ReadBatch> batches, Offset log_start, bool is_last) {
  Side& fed = side == LinkSide::source ? source_ : target_;
  fed.cursor.add(std::move(batches));
  fed.log_start = std::max(fed.log_start, log_start);
  if (is_last) fed.cursor.close();
}

std::optional<LinkSide> Comparer::run() {
  while (!suspects_->is_full()) {
    if (source_.cursor.is_dry()) return LinkSide::source;
    if (target_.cursor.is_dry()) return LinkSide::target;
    if (!source_.is_within() && !target_.is_within()) break;
    if (drop_damaged(source_) || drop_damaged(target_) || match_unopened() || open(source_) || open(target_))
      continue;
    step();
  }
  return std::nullopt;
}

bool Comparer::drop_damaged(Side& side) {
  if (!side.is_within() || side.cursor.is_open() || side.cursor.batch().crc_matches()) return false;
  note_damage(side, "its CRC does not match");
  return true;
}

void Comparer::note_damage(Side& side, std::string_view cause) {
  const records::BatchHeader& header = side.cursor.batch().header();
  side.damaged.emplace_back(header.base_offset, header.end_offset());
  tally().report_damage(side.name, header, cause);
  side.cursor.drop_batch();
}

bool Comparer::match_unopened() {
  if (!source_.is_within() || !target_.is_within() || source_.cursor.is_open() || target_.cursor.is_open())
    return false;
  const records::BatchHeader& original = source_.cursor.batch().header();
  const records::BatchHeader& copy = target_.cursor.batch().header();
  if (suspects_->size() > 0 || rules_->editor.edits_records() ||
      original.base_offset != source_.cursor.offset() || copy.base_offset != target_.cursor.offset())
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
  tally().identical += original.record_count;
  tally().unopened += original.record_count;
  tally().end_range();
  source_.cursor.drop_batch();
  target_.cursor.drop_batch();
  return true;
}

bool Comparer::open(Side& side) {
  if (!side.is_within() || side.cursor.is_open()) return false;
  try {
    side.cursor.open();
  } catch (const Error& damage) {
    note_damage(side, damage.what());
  }
  return true;
}

void Comparer::advance(Side& side) {
  try {
    side.cursor.advance();
  } catch (const Error& damage) {
    note_damage(side, damage.what());
  }
}

void Comparer::step() {
  const auto take = [&](Side& side, auto judge) {
    suspects_->see_key(side.name, side.cursor.record());
    judge();
    advance(side);
  };
  const bool has_source = source_.is_within();
  const bool has_target = target_.is_within();

  SourceWalk::Place place;
  if (has_source) {
    place = source_walk_.find(SourceOffset{source_.cursor.offset().value});
    if (place.left == 0) return take(source_, [&] { judge_unmapped_source(place.kind); });
    if (!has_target || on_wire(place.counterpart) < target_.cursor.offset())
      return take(source_, [&] { judge_absent_copy(on_wire(place.counterpart)); });
  }
  const TargetWalk::Place origin = target_walk_.find(TargetOffset{target_.cursor.offset().value});
  if (origin.left == 0) return take(target_, [&] { judge_unmapped_target(origin.kind); });
  if (!has_source || on_wire(place.counterpart) > target_.cursor.offset())
    return take(target_, [&] { judge_absent_original(on_wire(origin.counterpart)); });
  take(source_, [this] { compare_pair(); });
  advance(target_);
}

void Comparer::compare_pair() {
  const records::Record& copy = target_.cursor.record();
  records::Record original = source_.cursor.record();
  const bool is_from_failback = rules_->is_in_failover_range(original.offset);
  if (is_from_failback) rules_->editor.translate_schema_ids(original);
  const bool is_kept = is_from_failback || rules_->editor.apply(original);
  // MirrorMaker 2, and Twinlog once, gave the present time to a record that has none.
  const bool is_stamped = target_.cursor.batch().header().log_append_time ||
                          original.timestamp == no_timestamp ||
                          (is_from_failback && source_.cursor.batch().header().log_append_time);
  // Twinlog once wrote 1 for a timestamp of 0.
  if (epoch_ms(original.timestamp) == 0 && epoch_ms(copy.timestamp) == 1) original.timestamp = copy.timestamp;
  if (!is_kept || !is_copy_of(copy, original, is_stamped))
    return tally().report(Difference::Kind::changed, LinkSide::target, copy.offset);
  ++tally().identical;
  tally().end_range();
}

void Comparer::judge_unmapped_source(SourceWalk::Place::Kind kind) {
  records::Record record = source_.cursor.record();
  const bool is_before_the_map = kind == SourceWalk::Place::Kind::before_all;
  if (rules_->was_skipped(record.offset))
    return tally().report(Difference::Kind::missing, LinkSide::source, record.offset, "skipped by order");
  if (source_.cursor.origin() == ReadBatch::Origin::elsewhere ||
      (is_before_the_map && rules_->may_begin_late) || rules_->is_in_failover_range(record.offset) ||
      !rules_->editor.apply(record)) {
    ++tally().accounted;
  } else if (is_before_the_map && first_copy_ <= target_.log_start && target_.log_start > Offset{0}) {
    // The map forgets what the target has deleted.
    findings_.note_dropped(record.offset, record.timestamp, *rules_);
  } else if (!suspects_->add_uncopied(source_.cursor.record())) {
    tally().report(Difference::Kind::missing, LinkSide::source, record.offset, "never copied");
  }
}

void Comparer::judge_unmapped_target(TargetWalk::Place::Kind kind) {
  const records::Record& record = target_.cursor.record();
  const ReadBatch::Origin origin = target_.cursor.origin();
  const bool is_own = origin == ReadBatch::Origin::this_link;
  const bool was_promoted = rules_->was_promoted_at(record.offset);
  const bool is_history =
      kind == TargetWalk::Place::Kind::before_all && (is_own || !rules_->follows_the_start(record.offset));
  // Its original stayed on the source, and was rescued.
  const bool is_late_copy = is_own && was_promoted;
  const bool is_orphan = (is_own || was_promoted) && rules_->may_be_orphan(record.offset);
  if (was_promoted && (is_late_copy || is_rescued(record)) && rules_->compacts.source && record.key) {
    // The source may have deleted its key since. What a failback writes under the link's id repeats any
    // record.
    const Offset earliest_original = is_late_copy ? Offset{0} : rules_->failed_over_from(record.offset);
    if (earliest_original >= std::max(source_.log_start, rules_->from.source))
      return suspects_->add_copy({record.offset, {record, false}, earliest_original});
  }
  if (((is_history || is_late_copy) && !is_orphan) || origin == ReadBatch::Origin::elsewhere ||
      is_rescued(record) || rules_->was_given_up(record.offset)) {
    ++tally().accounted;
  } else {
    tally().report(Difference::Kind::extra, LinkSide::target, record.offset);
  }
}

void Comparer::judge_absent_copy(Offset place) {
  const records::Record& record = source_.cursor.record();
  if (target_.is_damaged_at(place)) return;
  if (place < target_.log_start) return findings_.note_dropped(record.offset, record.timestamp, *rules_);
  if (place < rules_->from.target) return;
  if (place >= rules_->log_end.target || !suspects_->add_original({record.offset, {record, false}, place}))
    tally().report(Difference::Kind::missing, LinkSide::source, record.offset);
}

void Comparer::judge_absent_original(Offset origin) {
  const records::Record& record = target_.cursor.record();
  if (source_.is_damaged_at(origin)) return;
  if (origin < source_.log_start) {
    ++tally().accounted;
  } else if (origin >= rules_->log_end.source ||
             (rules_->may_be_orphan(record.offset) && !rules_->compacts.source)) {
    tally().report(Difference::Kind::extra, LinkSide::target, record.offset, "the source has lost it");
  } else if (origin >= rules_->from.source) {
    suspects_->add_copy({record.offset, {record, target_.cursor.batch().header().log_append_time}, origin});
  }
}

}  // namespace twinlog::mirror
