#include "mirror/ops/failover/reversed_progress.h"

#include <algorithm>

#include "mirror/link/producer_choice.h"

namespace twinlog::mirror {
namespace {

SourceOffset flip(TargetOffset offset) { return SourceOffset{offset.value}; }
TargetOffset flip(SourceOffset offset) { return TargetOffset{offset.value}; }

LinkProgress flip(const LinkProgress& progress, const std::string& source_cluster,
                  const std::string& target_topic) {
  const LinkPosition& position = progress.position;
  LinkProgress flipped{{.source_cluster = source_cluster,
                        .source_topic_id = position.target_topic_id,
                        .target_topic = target_topic,
                        .target_topic_id = position.source_topic_id,
                        .source = flip(position.target),
                        .target = flip(position.source)}};
  flipped.position.copied_from =
      flip(position.copied_from.known() ? progress.translate(position.copied_from).offset : position.target);
  for (const auto& [run, hole_after] : progress.map.entries())
    flipped.map.append({{flip(run.target), flip(run.source), run.count}, hole_after});
  for (const FailoverRange& failed_over : position.failover_ranges) {
    flipped.position.failover_ranges.push_back({flip(failed_over.target), flip(failed_over.target_end),
                                                flip(failed_over.source), flip(failed_over.source_end)});
  }
  return flipped;
}

void add_failover_range(LinkPosition& position, FailoverRange range) {
  if (position.failover_ranges.size() >= LinkPosition::failover_ranges_kept)
    position.failover_ranges.erase(position.failover_ranges.begin());
  position.failover_ranges.push_back(range);
}

void keep_history(const LinkProgress& before, LinkPosition& position) {
  const LinkPosition& earlier = before.position;
  position.restarts = earlier.restarts + 1;
  if (earlier.source_topic_id == position.source_topic_id) {
    position.lost = earlier.lost;
    position.lost_count = earlier.lost_count;
    position.skipped = earlier.skipped;
    position.skipped_count = earlier.skipped_count;
  }
  if (earlier.source_topic_id == position.source_topic_id &&
      earlier.target_topic_id == position.target_topic_id) {
    // What the source lost before the failover is not among the records that went back.
    position.orphans_end = std::min(earlier.orphans_end, position.failover_ranges.back().target);
    position.earlier_topic_end = std::min(earlier.earlier_topic_end, position.failover_ranges.back().target);
    position.last_transaction = earlier.last_transaction;
  }
  // By these, its earlier copies are known, and those that land late.
  if (earlier.target_topic_id != position.target_topic_id) return;
  position.producers = producers_of(before, TargetOffset{0});
  // From its first write under a higher epoch, the target refuses those that a cut-off worker still sends.
  // The failback may have used the next one itself.
  const records::ProducerStamp failbacks = next_epoch(earlier.producer).value_or(records::ProducerStamp{});
  position.producer = next_epoch(failbacks).value_or(records::ProducerStamp{});
}

}  // namespace

void forget_lost_tail(LinkProgress& out, const PartitionOffsets& offsets) {
  SourceOffset divergence = std::min(divergence_of(out, offsets), offsets.source_end);
  // The contents can vouch only for copied records. Those that an earlier failback rescued are not rescued
  // again, as far as the leader epochs show that they are the same.
  if (offsets.source_epoch_end.known() && offsets.source_epoch_end < out.position.source) {
    const SourceOffset next_copied =
        out.map.to_source(out.translate(divergence).offset).value_or(out.position.source);
    const SourceOffset kept = std::min({offsets.source_epoch_end, offsets.source_end, next_copied});
    for (const FailoverRange& range : out.position.failover_ranges) {
      if (range.source <= divergence) divergence = std::max(divergence, std::min(kept, range.source_end));
    }
  }
  if (divergence < out.position.source) out.rewind(divergence, out.translate(divergence).offset);
}

LinkProgress reverse_progress(const LinkProgress& out, SourceOffset source_end,
                              const std::string& reverse_source, const std::string& home_topic) {
  LinkProgress back = flip(out, reverse_source, home_topic);
  LinkPosition& position = back.position;
  add_failover_range(position, {position.source, position.source, position.target, flip(source_end)});
  position.target = flip(source_end);
  return back;
}

std::vector<OffsetRange> stayed_behind(const LinkProgress& back) {
  std::vector<OffsetRange> gaps;
  TargetOffset next =
      back.position.failover_ranges.empty() ? TargetOffset{0} : back.position.failover_ranges.back().target;
  const LinkPosition& position = back.position;
  const bool has_checked = !position.failover_ranges.empty() && !position.producers.empty();
  const TargetOffset checked_from =
      has_checked ? std::max({position.failover_ranges.back().target_end, position.first_written(),
                              position.others_end, position.orphans_end})
                  : position.target;
  const auto gap_until = [&](TargetOffset end) {
    // Under exactly-once each commit leaves a gap, which the link has found to be no other writer's.
    const bool is_checked = next >= checked_from && end <= position.checked;
    if (next < end && !is_checked) gaps.push_back({on_wire(next), on_wire(end)});
  };
  const std::vector<MapEntry> entries = back.map.entries();
  // The site has deleted the records of the chunks that are gone.
  if (back.map.first_chunk() > 0) next = std::max(next, entries.front().run.target);
  for (const MapEntry& entry : entries) {
    gap_until(entry.run.target);
    next = std::max(next, entry.run.target_end());
  }
  gap_until(back.position.target);
  return gaps;
}

bool lies_in(const std::vector<OffsetRange>& ranges, Offset offset) {
  const auto next = std::ranges::upper_bound(ranges, offset, {}, &OffsetRange::end);
  return next != ranges.end() && next->first <= offset;
}

void end_failover_ranges(LinkPosition& position) {
  for (FailoverRange& range : position.failover_ranges) {
    range = {std::min(range.source, position.source), std::min(range.source_end, position.source),
             std::min(range.target, position.target), std::min(range.target_end, position.target)};
  }
}

LinkProgress pass_rescued(LinkProgress back, SourceOffset end) {
  LinkPosition& position = back.position;
  if (position.source >= end) return back;
  add_failover_range(position, {position.source, end, position.target, position.target});
  // Nothing is known of the epochs and timestamps of what is passed over.
  back.rewind(end, position.target);
  position.started_under = {};
  return back;
}

std::vector<LinkProducer> producers_of(const LinkProgress& progress, TargetOffset first) {
  std::vector<LinkProducer> producers = progress.position.producers;
  const ProducerId last = progress.position.producer.id;
  if (last.known() && std::ranges::count(producers, last, &LinkProducer::id) == 0)
    producers.push_back({last, progress.position.target});
  for (LinkProducer& used : producers) used.first = std::max(used.first, first);
  return producers;
}

LinkProgress resume_progress(const LinkProgress& back, const LinkProgress* before, TargetOffset target_end,
                             const std::string& out_source, const std::string& out_topic) {
  LinkProgress out = flip(back, out_source, out_topic);
  LinkPosition& position = out.position;
  if (position.failover_ranges.empty())
    position.failover_ranges.push_back({SourceOffset{0}, {}, TargetOffset{0}, {}});
  position.failover_ranges.back().source_end = position.source;
  position.failover_ranges.back().target_end = position.target = target_end;
  if (before != nullptr) keep_history(*before, position);
  // An unfenced target may have taken writes since the drain. Rescued records were appended there too.
  const std::vector<LinkProducer>& ours = back.position.left_out;
  if (!std::ranges::all_of(ours, [](const LinkProducer& used) { return used.id.known(); })) return out;
  position.checked = std::min(flip(back.position.source), target_end);
  for (const LinkProducer& used : ours) {
    if (std::ranges::count(position.producers, used.id, &LinkProducer::id) == 0)
      position.producers.push_back(used);
  }
  return out;
}

}  // namespace twinlog::mirror
