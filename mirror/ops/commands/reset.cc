#include "mirror/ops/commands/reset.h"

#include "common/client/offsets.h"
#include "mirror/link/start_position.h"
#include "mirror/ops/commands/delivery.h"
#include "mirror/sync/jobs.h"
#include "mirror/sync/loop_guard.h"

namespace twinlog::mirror {
namespace {

std::optional<SourceOffset> stored_position(FlowContext& flow, const TopicPartition& source) {
  const Stored stored = stored_for(flow.journal(), flow.mm2_offsets, source);
  if (stored.reset != nullptr) return stored.reset->to;
  if (adopts(stored)) return stored.mm2_offset->next;
  if (stored.progress != nullptr) return stored.progress->position.source;
  return std::nullopt;
}

}  // namespace

Task<std::vector<LinkReset>> plan_resets(FlowContext& flow, const ResetRequest& request) {
  co_await flow.store.load();
  co_await flow.mm2_offsets.read();
  const client::TopicLayouts topics = co_await flow.source.describe_all();
  const client::TopicLayouts copies = co_await flow.target_admin.describe_all();
  co_await learn_origins(flow, &topics, copies);
  std::vector<TopicPartition> partitions;
  for (const auto& [name, layout] : topics) {
    if (!flow.topics.covers(name) || !request.topics.accepts(name)) continue;
    for (std::int32_t partition = 0; partition < std::ssize(layout.leaders); ++partition) {
      if (request.partition.value_or(partition) == partition) partitions.push_back({name, partition});
    }
  }

  const client::LogRanges ranges = co_await client::list_ranges(flow.source, partitions);
  const auto& [starts, ends] = ranges;
  client::ListedOffsets by_time;
  const auto* time = std::get_if<Timestamp>(&request.destination);
  if (time != nullptr) by_time = co_await client::list_offsets(flow.source, partitions, *time);

  std::vector<LinkReset> resets;
  for (const TopicPartition& source : partitions) {
    const Offset start = starts.at(source).get();
    const Offset end = ends.at(source).get();
    Offset to = std::holds_alternative<Earliest>(request.destination) ? start : end;
    if (time != nullptr && by_time.at(source).get().known()) to = by_time.at(source).get();
    if (const auto* offset = std::get_if<SourceOffset>(&request.destination)) to = on_wire(*offset);
    if (to < start || to > end) {
      throw Error("{} on {} runs from offset {} to {}, so it cannot go on from {}", to_string(source),
                  flow.settings.source_alias, start.value, end.value, to.value);
    }
    resets.push_back({source,
                      stored_position(flow, source),
                      {SourceOffset{to.value}, flow.source.id(), topics.at(source.topic).id}});
  }
  co_return resets;
}

Task<> store_resets(FlowContext& flow, const std::vector<LinkReset>& resets) {
  for (const LinkReset& reset : resets) flow.journal().note(state_record::reset(reset.source, reset.order));
  flow.journal().set_source_cluster(flow.source.id());
  co_await store_commands(flow);
}

}  // namespace twinlog::mirror
