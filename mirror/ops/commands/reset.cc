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

// Nothing for a partition that the site does not feed, or that it has never copied to the target.
std::optional<Translation> after_other_flow(FlowContext& flow, const TopicPartition& source,
                                            const std::string& alias) {
  const State* feeding = flow.neighbours.into_source(alias);
  const State* earlier = flow.neighbours.into_target(alias);
  if (feeding == nullptr || earlier == nullptr)
    throw Error("--continue-from needs the state of both {0}->{1} and {0}->{2}", alias,
                flow.settings.source_alias, flow.settings.target_alias);
  const std::vector<TopicPartition> originals = feeding->links_into(source);
  const LinkProgress* copied = originals.size() == 1 ? earlier->progress(originals.front()) : nullptr;
  if (copied == nullptr) return std::nullopt;
  if (!earlier->commands().overrides.pauses.find(originals.front().topic))
    throw Error("{0}->{1} could copy {2} too; run `twinlog pause --from {0} --to {1}` first", alias,
                flow.settings.target_alias, originals.front().topic);
  const LinkProgress& fed = *feeding->progress(originals.front());
  const Translation next = fed.translate(copied->position.source);
  const bool is_past_the_map = copied->position.source > fed.position.source;
  return Translation{next.offset,
                     copied->position.resolved && (is_past_the_map ? fed.position.resolved : next.exact)};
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

  const auto* other = std::get_if<AfterFlowFrom>(&request.destination);
  if (other != nullptr) {
    co_await flow.neighbours.read_source();
    co_await flow.neighbours.read_target();
  }
  std::vector<LinkReset> resets;
  for (const TopicPartition& source : partitions) {
    const Offset start = starts.at(source).get();
    const Offset end = ends.at(source).get();
    Offset to = std::holds_alternative<Earliest>(request.destination) ? start : end;
    if (time != nullptr && by_time.at(source).get().known()) to = by_time.at(source).get();
    if (const auto* offset = std::get_if<SourceOffset>(&request.destination)) to = on_wire(*offset);
    const std::optional<Translation> after =
        other == nullptr ? std::nullopt : after_other_flow(flow, source, other->alias);
    if (other != nullptr && !after) continue;
    if (after) to = std::max(start, on_wire(after->offset));
    if (to < start || to > end) {
      throw Error("{} on {} runs from offset {} to {}, so it cannot go on from {}", to_string(source),
                  flow.settings.source_alias, start.value, end.value, to.value);
    }
    resets.push_back({source,
                      stored_position(flow, source),
                      {SourceOffset{to.value}, flow.source.id(), topics.at(source.topic).id},
                      after && !after->exact});
  }
  co_return resets;
}

Task<> store_resets(FlowContext& flow, const ResetRequest& request, const std::vector<LinkReset>& resets,
                    const Operator& who) {
  std::vector<std::string> moves;
  for (const LinkReset& reset : resets) {
    flow.journal().note(state_record::reset(reset.source, reset.order));
    moves.push_back(fmt::format("{} to offset {}", to_string(reset.source), reset.order.to.value));
  }
  flow.journal().note(state_record::event(
      who.does(Operation::reset, request.topics, "Moved " + report::some_of(moves) + '.')));
  flow.journal().set_source_cluster(flow.source.id());
  co_await store_commands(flow);
}

}  // namespace twinlog::mirror
