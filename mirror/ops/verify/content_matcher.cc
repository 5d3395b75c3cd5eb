#include "mirror/ops/verify/content_matcher.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

constexpr std::array<LinkSide, 2> source_then_target{LinkSide::source, LinkSide::target};

}  // namespace

ContentMatcher::ContentMatcher(const LinkRules& rules, const Stretch& stretch, HashSample sample,
                               Suspects& suspects)
    : rules_(&rules), stretch_(stretch), sample_(sample), suspects_(&suspects) {
  for (const LinkSide side : source_then_target)
    sides_[side].first = sides_[side].next = sides_[side].start =
        std::max(stretch.begin[side], rules.from[side]);
  const bool is_first = stretch.is_first();
  sides_.source.starts_late = is_first || rules.from.source > stretch.begin.source;
  sides_.target.starts_late = (is_first && rules.may_begin_late) ||
                              rules.log_start.target > (is_first ? Offset{0} : stretch.begin.target);
  if (stretch.kind == Stretch::Kind::left_out) {
    for (const LinkSide side : source_then_target) sides_[side].unpaired_end = stretch.end[side];
  }
}

bool ContentMatcher::needs_first_match() const {
  const auto length = [this](LinkSide side) { return stretch_.end[side] - sides_[side].start; };
  return stretch_.may_hold_repeats() && std::ranges::any_of(source_then_target, [&](LinkSide side) {
           return sides_[side].starts_late && length(side) > 0 &&
                  std::cmp_greater(length(opposite_of(side)), rules_->most_in_memory / 2);
         });
}

void ContentMatcher::start_at(BothSides<Offset> first_match) {
  for (const LinkSide side : source_then_target) {
    if (sides_[side].starts_late) note_unpaired(side, first_match);
  }
}

std::optional<LinkSide> ContentMatcher::next_side() const {
  const auto& [source, target] = sides_;
  if (is_full_ || suspects_->is_full() || (source.has_ended && target.has_ended)) return std::nullopt;
  if (source.has_ended) return LinkSide::target;
  if (!target.has_ended)
    return source.taken - source.matched < target.taken - target.matched ? LinkSide::source
                                                                         : LinkSide::target;
  if (stretch_.kind != Stretch::Kind::tail || target.waiting() > 0) return LinkSide::source;
  // The rest is lag.
  const bool is_known = findings_.first_uncopied.known() || source.next >= on_wire(rules_->goal);
  return is_known ? std::nullopt : std::optional{LinkSide::source};
}

void ContentMatcher::note_log_start(LinkSide side, Offset log_start) {
  Side& own = sides_[side];
  if (log_start <= own.next) return;
  own.next = own.start = log_start;
  own.starts_late = true;
}

void ContentMatcher::add(LinkSide side, const ReadBatch& read) {
  const std::string damage =
      visit_undamaged(read.batch, [&](records::Record& record) { take(side, record, read); });
  if (!damage.empty() && sample_.index == 0) findings_.tally.report_damage(side, read.batch.header(), damage);
  sides_[side].next = std::max(sides_[side].next, read.batch.header().end_offset());
}

void ContentMatcher::end(LinkSide side) {
  sides_[side].has_ended = true;
  if (sides_[side].starts_late && sides_[side].waiting() == 0) end_late_start(side, stretch_.end);
}

void ContentMatcher::take(LinkSide side, records::Record& record, const ReadBatch& read) {
  using Origin = ReadBatch::Origin;
  if (is_full_ || record.offset < sides_[side].first || record.offset >= stretch_.end[side]) return;
  const bool is_source = side == LinkSide::source;
  const bool is_from_failback = is_source && rules_->is_in_failover_range(record.offset);
  const bool is_left_out = is_source ? !is_from_failback && !rules_->editor.apply(record)
                                     : is_rescued(record) || rules_->was_given_up(record.offset);
  Entry entry{record.offset,
              sides_[side].taken,
              {record, !is_source && read.batch.header().log_append_time},
              Need::required,
              read.origin == Origin::this_link,
              read.origin == Origin::elsewhere};
  if (!sample_.holds(entry.print)) return;
  if (read.origin == Origin::aborted || (is_source && record.offset >= on_wire(rules_->goal))) {
    entry.need = Need::spare;
  } else if (is_left_out || is_from_failback || read.origin == Origin::elsewhere) {
    entry.need = Need::excused;
  }
  if (is_left_out) return judge(side, entry);

  ++sides_[side].taken;
  if (!is_source && first_original_ && entry.print.contents.first == first_original_->first)
    sides_.target.unpaired_end = std::max(sides_.target.unpaired_end, entry.offset);
  Side& opposite = sides_[opposite_of(side)];
  for (auto* candidates : {&opposite.required, &opposite.others}) {
    const auto found = find_counterpart(*candidates, entry.print.contents);
    if (found != candidates->end()) return pair(side, entry, candidates->extract(found).mapped());
  }
  wait(side, entry);
}

void ContentMatcher::pair(LinkSide side, Entry entry, Entry counterpart) {
  BothSides<Entry> both{side == LinkSide::source ? entry : counterpart,
                        side == LinkSide::source ? counterpart : entry};
  const BothSides<Offset> at{both.source.offset, both.target.offset};
  if (both.source.need == Need::required) ++findings_.tally.identical;
  // The opposite link's copy of one of the target's records says nothing of where this link began or has come
  // to.
  const bool is_own_pair = !both.source.is_from_elsewhere;
  if (is_own_pair) findings_.copied_end = std::max(findings_.copied_end, SourceOffset{at.source.value} + 1);
  const bool has_lost_its_start = sides_.source.starts_late && sides_.source.start > stretch_.begin.source;
  if (has_lost_its_start && stretch_.may_hold_repeats() && !rules_->compacts.source)
    first_original_ = both.source.print.contents;
  for (const LinkSide each : source_then_target) {
    Side& own = sides_[each];
    own.matched = std::max(own.matched, both[each].index + 1);
    if (is_own_pair && own.starts_late && at[each] >= own.start) end_late_start(each, at);
    // Its true counterpart may be another, equal record, which must then not be left over.
    if (both[each].need != Need::excused && both[opposite_of(each)].need != Need::required) {
      Entry spare = both[each];
      spare.need = Need::spare;
      wait(each, spare);
    }
  }
}

void ContentMatcher::wait(LinkSide side, const Entry& entry) {
  Side& own = sides_[side];
  const bool is_lag =
      stretch_.kind == Stretch::Kind::tail && side == LinkSide::source && sides_.target.has_ended;
  if (is_lag || entry.offset < own.unpaired_end) {
    own.matched = own.taken;
    return judge(side, entry);
  }
  (entry.need == Need::required ? own.required : own.others).emplace(entry.print.contents, entry);
  if (waiting() > rules_->most_in_memory) make_room();
}

// What lies before `at` on the other side has no counterpart, but for as many records as compaction may have
// removed from this one.
void ContentMatcher::note_unpaired(LinkSide side, BothSides<Offset> at) {
  Side& other = sides_[opposite_of(side)];
  const std::int64_t cleaned =
      rules_->compacts[side] ? std::max<std::int64_t>(at[side] - sides_[side].start, 0) : 0;
  other.unpaired_end = std::max(other.unpaired_end, at[opposite_of(side)] - cleaned);
}

void ContentMatcher::end_late_start(LinkSide side, BothSides<Offset> at) {
  note_unpaired(side, at);
  sides_[side].starts_late = false;
}

// Copies keep their order, so a record that lies before a match is unlikely to find one.
void ContentMatcher::make_room() {
  for (const LinkSide side : source_then_target) {
    std::erase_if(sides_[side].others, [&](const auto& waiting) {
      const Entry& entry = waiting.second;
      const bool goes = entry.index < sides_[side].matched;
      if (goes) judge(side, entry);
      return goes;
    });
  }
  is_full_ = waiting() > rules_->most_in_memory * 3 / 4;
}

LinkFindings ContentMatcher::finish() {
  for (const LinkSide side : source_then_target) {
    if (sides_[side].starts_late) end_late_start(side, stretch_.end);
  }
  for (const LinkSide side : source_then_target) {
    std::vector<const Entry*> left;
    for (const auto* entries : {&sides_[side].required, &sides_[side].others}) {
      for (const auto& [contents, entry] : *entries) left.push_back(&entry);
    }
    std::ranges::sort(left, {}, &Entry::index);
    std::int64_t next = -1;
    for (const Entry* entry : left) {
      if (std::exchange(next, entry->index + 1) != entry->index) findings_.tally.end_range();
      judge(side, *entry);
    }
  }
  return std::move(findings_);
}

void ContentMatcher::judge(LinkSide side, const Entry& entry) {
  if (entry.need == Need::spare) return;
  if (entry.need == Need::excused || stretch_.kind == Stretch::Kind::left_out) {
    ++findings_.tally.accounted;
  } else if (side == LinkSide::source) {
    judge_original(entry);
  } else {
    judge_copy(entry);
  }
}

void ContentMatcher::judge_original(const Entry& entry) {
  const SourceOffset offset{entry.offset.value};
  const bool is_unpaired = entry.offset < sides_.source.unpaired_end;
  const Offset later = rules_->has_other_writers ? stretch_.begin.target : stretch_.end.target;
  if (stretch_.kind == Stretch::Kind::tail && offset >= findings_.copied_end) {
    SourceOffset& first = findings_.first_uncopied;
    first = first.known() ? std::min(first, offset) : offset;
  } else if (is_unpaired && stretch_.is_first() && rules_->may_begin_late) {
    ++findings_.tally.accounted;
  } else if (is_unpaired) {
    findings_.note_dropped(entry.offset, entry.print.contents.second, *rules_);
  } else if (!suspects_->add_original({entry.offset, entry.print, later, true})) {
    findings_.tally.report(Difference::Kind::missing, LinkSide::source, entry.offset,
                           "the target has no such record");
  }
}

void ContentMatcher::judge_copy(const Entry& entry) {
  Tally& tally = findings_.tally;
  const bool is_tail = stretch_.kind == Stretch::Kind::tail;
  if (is_tail && rules_->is_promoted) return;
  if (entry.offset < sides_.target.unpaired_end) {
    ++(entry.is_ours || stretch_.may_hold_repeats() ? tally.accounted : tally.unchecked);
  } else if (stretch_.may_hold_repeats()) {
    suspects_->add_copy({entry.offset, entry.print, Offset{0}, true});
    const bool is_after_takeover = stretch_.is_by_mirror_maker || rules_->position.adopted_entry.known();
    if (entry.is_ours && rules_->compacts.source && !is_after_takeover)
      suspects_->add_possible_repeat({entry.offset, entry.print, stretch_.begin.source, true});
  } else if (entry.is_ours && rules_->compacts.source) {
    const Offset first_original = stretch_.follows_hole ? Offset{0} : stretch_.begin.source;
    suspects_->add_copy({entry.offset, entry.print, first_original, true});
    if (is_tail)
      suspects_->add_possible_repeat({entry.offset, entry.print, stretch_.begin.source, true, true});
  } else {
    tally.report(Difference::Kind::extra, LinkSide::target, entry.offset);
  }
}

}  // namespace twinlog::mirror
