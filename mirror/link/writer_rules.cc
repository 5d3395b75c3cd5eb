#include "mirror/link/writer_rules.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

// The end of the run that holds the offset, or else the offset.
TargetOffset end_of_run(const OffsetMap& map, TargetOffset offset) {
  const std::optional<MapEntry> entry = map.entry_at(offset);
  return entry ? std::max(offset, entry->run.target_end()) : offset;
}

TargetOffset end_of_others_run(const SharedPartition& shared, TargetOffset offset) {
  TargetOffset end = offset;
  for (const OtherLink& sibling : shared.siblings)
    end = std::max(end, end_of_run(sibling.progress.map, offset));
  if (!shared.opposite || !shared.is_two_way) return end;
  const std::optional<MapEntry> entry = shared.opposite->progress.map.entry_at(SourceOffset{offset.value});
  return entry ? std::max(end, TargetOffset{entry->run.source_end().value}) : end;
}

void count_foreign(ForeignWrites& foreign, const records::BatchHeader& header) {
  if (foreign.count == 0) foreign.first = TargetOffset{header.base_offset.value};
  foreign.count += header.record_count;
  foreign.last = TargetOffset{header.end_offset().value - 1};
  foreign.producer = header.producer.id;
}

}  // namespace

void pass_mapped_offsets(LinkProgress& own, const SharedPartition& shared, TargetOffset end) {
  LinkPosition& position = own.position;
  while (position.checked < end) {
    TargetOffset next = end_of_run(own.map, position.checked);
    if (next == position.checked) {
      next = std::min(end_of_others_run(shared, position.checked), end);
      if (next == position.checked) return;
      position.others_end = next;
    }
    position.checked = next;
  }
}

bool is_late_after_failback(const LinkProgress& own, const records::BatchHeader& header) {
  const LinkPosition& position = own.position;
  const TargetOffset first{header.base_offset.value};
  return !position.failover_ranges.empty() && first >= position.failover_ranges.back().target_end &&
         position.producer.id.known() && header.producer.id == position.producer.id &&
         header.producer.epoch < position.producer.epoch && end_of_run(own.map, first) == first;
}

void check_batches(LinkProgress& own, const SharedPartition& shared, const std::vector<SeenBatch>& batches,
                   TargetOffset end) {
  LinkPosition& position = own.position;
  for (const auto& [header, holds_records, is_orphan] : batches) {
    const TargetOffset first{header.base_offset.value};
    const TargetOffset next{header.end_offset().value};
    if (next <= position.checked) continue;
    if (first >= end) return;
    const bool is_own = holds_records && own.wrote(header) == Authorship::yes;
    if (is_own && first >= position.target && !is_orphan) return;
    if (is_orphan) position.orphans_end = std::max(position.orphans_end, next);
    if (holds_records && !is_own) {
      position.others_end = next;
      if (!shared.is_anothers(header, own)) count_foreign(position.foreign, header);
    }
    position.checked = next;
  }
}

}  // namespace twinlog::mirror
