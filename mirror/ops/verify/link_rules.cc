#include "mirror/ops/verify/link_rules.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

void widen(std::optional<Difference>& range, const Difference& more) {
  if (!range) {
    range = more;
    return;
  }
  range->first = std::min(range->first, more.first);
  range->last = std::max(range->last, more.last);
  range->records += more.records;
}

}  // namespace

bool LinkRules::is_in_failover_range(Offset on_source) const {
  return std::ranges::any_of(position.failover_ranges, [on_source](const FailoverRange& failed_over) {
    return on_wire(failed_over.source) <= on_source && on_source < on_wire(failed_over.source_end);
  });
}

Offset LinkRules::failed_over_from(Offset on_target) const {
  for (const FailoverRange& failed_over : position.failover_ranges) {
    if (on_wire(failed_over.target) <= on_target && on_target < on_wire(failed_over.target_end))
      return on_wire(failed_over.source);
  }
  return {};
}

bool LinkRules::was_given_up(Offset on_target) const {
  const ForeignWrites& foreign = position.foreign;
  const bool is_stray = foreign.count > 0 && on_target >= on_wire(foreign.first);
  return was_promoted_at(on_target) && !is_stray &&
         std::ranges::any_of(rescued_on_target, [on_target](const auto& range) {
           return range.first <= on_target && on_target <= range.second;
         });
}

bool LinkRules::was_skipped(Offset on_source) const {
  return std::ranges::count(position.skipped, SourceOffset{on_source.value}) > 0;
}

bool LinkRules::follows_the_start(Offset on_target) const {
  return !position.producers.empty() && position.failover_ranges.empty() && !position.adopted_entry.known() &&
         on_target >= on_wire(std::max(position.first_written(), position.orphans_end));
}

bool is_rescued(const records::Record& copy) {
  return std::ranges::count(copy.headers, rescue_header, &records::Header::key) > 0;
}

void LinkFindings::note_dropped(Offset offset, Timestamp time, const LinkRules& rules) {
  if (rules.target_keeps_less || time < rules.expired) {
    ++tally.accounted;
  } else {
    widen(dropped, {Difference::Kind::missing, LinkSide::source, offset, offset});
  }
}

void LinkFindings::add(const LinkFindings& other) {
  tally.add(other.tally);
  if (other.dropped) widen(dropped, *other.dropped);
  if (other.first_uncopied.known() && (!first_uncopied.known() || other.first_uncopied < first_uncopied))
    first_uncopied = other.first_uncopied;
  copied_end = std::max(copied_end, other.copied_end);
}

}  // namespace twinlog::mirror
