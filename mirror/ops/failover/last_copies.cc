#include "mirror/ops/failover/last_copies.h"

#include "common/base/require.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "mirror/link/last_transaction.h"
#include "mirror/link/lost_commits.h"
#include "mirror/ops/failover/reversed_progress.h"

namespace twinlog::mirror {
namespace {

struct UnstoredCopies {
  TargetOffset end;
  std::int64_t records = 0;
};

// The link's batches from its progress up to the first of an application's. The offset map cannot hold later
// ones, since the application's records are copied back after all that the source has.
Task<UnstoredCopies> find_unstored(FlowContext& out, const LinkSnapshot& link, const LinkProgress& progress,
                                   TargetOffset end) {
  UnstoredCopies copies{progress.position.target};
  co_await out.neighbours.read_target();
  const SharedPartition shared = out.neighbours.of(link.ends.source, progress.position);
  client::PartitionReader reader{out.target_admin,
                                 link.ends.target,
                                 on_wire(std::max(copies.end, link.offsets.target_start)),
                                 on_wire(end),
                                 {.isolation = protocol::IsolationLevel::read_uncommitted}};
  while (!reader.is_done()) {
    const std::vector<records::Batch> batches = co_await reader.read();
    for (const records::Batch& batch : batches) {
      const records::BatchHeader& header = batch.header();
      const bool is_own = progress.wrote(header) == Authorship::yes;
      if (header.base_offset >= on_wire(end) || (!is_own && !shared.is_anothers(header, progress)))
        co_return copies;
      // Those of an earlier producer epoch have landed late, and their originals lie before the progress.
      const records::ProducerStamp& next = progress.position.producer;
      if (header.producer.id != next.id || header.producer.epoch < next.epoch) continue;
      copies = {TargetOffset{header.end_offset().value}, copies.records + header.record_count};
      // The sequence also counts those that the target's cleaner has removed.
      if (header.producer.epoch == next.epoch)
        copies.records = records_between(next.sequence, header.end_sequence());
    }
  }
  co_return copies;
}

// The link's last fetches were all made under the epoch that it started in. A source that has lost its tail
// may have grown again since.
Task<SourceOffset> end_of_last_epoch(FlowContext& out, const LinkSnapshot& link) {
  const LeaderEpoch epoch = link.progress->position.started_under;
  if (!epoch.known()) co_return link.offsets.source_end;
  const std::map<TopicPartition, LeaderEpoch> asked{{link.ends.source, epoch}};
  const client::ListedOffsets ends = co_await client::list_epoch_ends(out.source_admin, asked);
  const SourceOffset end{ends.at(link.ends.source).get().value};
  co_return end.known() ? std::min(end, link.offsets.source_end) : link.offsets.source_end;
}

}  // namespace

bool has_started_after_failover(const FlowContext& out, const LinkSnapshot& link) {
  const TopicPartition& source = link.ends.source;
  const std::int64_t* earlier_records = find_in(out.state().commands().own_topics, link.ends.target.topic);
  return out.topics.promotion(source.topic).era.known() && !out.state().switch_offsets(source) &&
         link.progress->position.has_other_writers() && (earlier_records == nullptr || *earlier_records == 0);
}

Task<LastCopies> find_last_copies(FlowContext& out, const LinkSnapshot& link, bool is_compacted) {
  require(link.progress.has_value());
  LastCopies last{*link.progress};
  LinkProgress& progress = last.progress;
  PartitionOffsets offsets = link.offsets;
  const std::optional<SwitchOffsets> at_switch = out.state().switch_offsets(link.ends.source);
  TargetOffset end = at_switch ? std::min(offsets.target_end, at_switch->target_end) : offsets.target_end;
  // Under format 1 a late write could move the progress past the target's own records.
  if (progress.position.target > end) {
    const SourceOffset from = progress.map.to_source(end).value_or(progress.position.source);
    progress.rewind(from, end);
    progress.position.target =
        std::min(end, progress.map.last().value_or(MapEntry{{{}, end, 0}}).run.target_end());
  }
  // A link passes the copies of what its source has lost only with its next write.
  progress.position.target = std::max(progress.position.target, std::min(progress.position.orphans_end, end));
  co_await confirm_divergence(out, link.ends, &progress, offsets);
  std::vector<CopiedLink> copied{{link.ends, offsets, progress}};
  co_await find_divergence(out, copied);
  co_await check_target_epochs(out, copied);
  co_await check_last_transactions(out, copied);
  throw_if_failed(copied.front().failure);
  // Applications' records have taken the place of copies that the target has lost since the failover.
  end = std::min(end, copied.front().offsets.kept_end());
  forget_lost_copies(progress, end);
  offsets.diverges_at = copied.front().diverges_at;
  const SourceOffset stored = progress.position.source;
  last.end = progress.position.target;
  forget_lost_tail(progress, offsets);
  // The records among the transaction's are then on the source twice, which leaves only a table as it is.
  if (is_compacted && progress.position.started_under != offsets.source_leader_epoch &&
      progress.position.source > offsets.source_start) {
    offsets.diverges_at =
        co_await find_aborted_original(out, link.ends.source, progress, progress.position.source);
    if (offsets.diverges_at) forget_lost_tail(progress, offsets);
  }
  last.source_has_lost = progress.position.source != stored;
  if (last.source_has_lost || progress.position.resolved || stored < offsets.source_start) co_return last;

  // Without a producer id, only the contents tell.
  UnstoredCopies unstored{end};
  if (progress.position.producer.id.known()) unstored = co_await find_unstored(out, link, progress, end);
  co_await recover_tail_before(out, link.ends, offsets, progress, unstored.end);
  // Copies whose originals the cleaner has removed are no hole: they are left out by their producer id.
  progress.rewind(progress.position.source, progress.position.target);
  last.end = progress.position.target;
  last.source_has_lost = unstored.records > 0 && progress.position.target < unstored.end;
  if (last.source_has_lost && is_compacted) {
    const SourceOffset kept_end = co_await end_of_last_epoch(out, link);
    last.source_has_lost =
        co_await lacks_originals(out, link.ends.source, stored, kept_end, unstored.records);
  }
  co_return last;
}

Task<std::vector<Run>> match_late_copies(FlowContext& out, const LinkSnapshot& link, LastCopies last) {
  std::vector<Run> runs;
  const LinkPosition& position = last.progress.position;
  const PartitionOffsets& offsets = link.offsets;
  if (last.source_has_lost || position.resolved || !position.producer.id.known() ||
      position.source < offsets.source_start)
    co_return runs;
  LinkProgress later{position};
  co_await recover_tail_before(out, link.ends, offsets, later, offsets.target_end);
  for (const auto& [run, hole_after] : later.map.entries()) {
    // No copy stands for what lies in a hole, so the link has to go on from before it.
    if (run.count > 0) runs.push_back(run);
    if (hole_after) break;
  }
  co_return runs;
}

}  // namespace twinlog::mirror
