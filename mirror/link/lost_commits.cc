#include "mirror/link/lost_commits.h"

#include "common/client/offsets.h"
#include "common/client/partition_io.h"

namespace twinlog::mirror {
namespace {

// Where the transactions begin that were open at `end`, and have not been committed. Lowest first.
Task<std::set<Offset>> find_uncommitted(client::Cluster& site, TopicPartition partition, Offset end) {
  const client::FetchOptions one_batch{.bytes = 1};
  const auto fetched = co_await client::fetch_once(site, partition, end - 1,
                                                   protocol::IsolationLevel::read_committed, one_batch);
  // One stays open until it times out.
  std::set<Offset> starts{fetched.last_stable_offset};
  if (fetched.aborted_transactions) {
    for (const auto& aborted : *fetched.aborted_transactions) starts.insert(aborted.first_offset);
  }
  starts.erase(starts.lower_bound(end), starts.end());
  co_return starts;
}

Task<TargetOffset> search_elections(FlowContext& flow, TopicPartition target, const PartitionOffsets& offsets,
                                    const LinkProgress& progress) {
  constexpr int most_elections = 64;
  const LinkPosition& position = progress.position;
  const TargetOffset first = std::max(position.failover_ranges.front().target, offsets.target_start);
  const LeaderEpoch seen = std::max(position.target_epoch, LeaderEpoch{0});
  LeaderEpoch epoch = offsets.target_leader_epoch;
  for (int elections = 0; epoch > seen && elections < most_elections; ++elections) {
    const std::map<TopicPartition, LeaderEpoch> asked{{target, LeaderEpoch{epoch.value - 1}}};
    const client::ListedOffsets ends = co_await client::list_epoch_ends(flow.target_admin, asked);
    const TargetOffset end{ends.at(target).get().value};
    if (end <= first) break;
    epoch = ends.at(target).epoch;
    if (!position.is_in_failover_range(end - 1)) continue;
    const std::set<Offset> starts = co_await find_uncommitted(flow.target_admin, target, on_wire(end));
    for (const Offset start : starts) {
      const TargetOffset offset{start.value};
      if (progress.map.original_of(offset) && position.is_in_failover_range(offset)) co_return offset;
    }
  }
  co_return TargetOffset{};
}

}  // namespace

Task<std::optional<SourceOffset>> find_aborted_original(FlowContext& flow, TopicPartition source,
                                                        const LinkProgress& progress, SourceOffset end) {
  if (!flow.settings.read_committed) co_return std::nullopt;
  const std::set<Offset> starts = co_await find_uncommitted(flow.source, source, on_wire(end));
  for (const Offset start : starts) {
    const SourceOffset offset{start.value};
    if (progress.map.copy_of(offset)) co_return offset;
  }
  co_return std::nullopt;
}

Task<TargetOffset> find_aborted_copy(FlowContext& flow, TopicPartition target,
                                     const PartitionOffsets& offsets, const LinkProgress& progress) {
  TargetOffset found;
  if (!flow.settings.read_committed || progress.position.failover_ranges.empty()) co_return found;
  try {
    found = co_await search_elections(flow, std::move(target), offsets, progress);
  } catch (const Error& failure) {
    if (failure.code() != protocol::ErrorCode::topic_authorization_failed) throw;
  }
  co_return found;
}

}  // namespace twinlog::mirror
