#include "mirror/ops/commands/reset.h"

#include "common/client/offsets.h"
#include "common/io/loop.h"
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

// The state of the flow from this one's source to the other site, which a failback has resumed.
class ResumedFlow {
 public:
  ResumedFlow(const FlowSettings& flow, const client::SiteSettings& site)
      : cluster_(site), store_(cluster_, flow.source_alias) {}

  // Where the source has what follows `copied` in its copy. Nothing unless that is past the failback.
  Task<std::optional<Translation>> translate_back(TopicPartition source, SourceOffset copied) {
    constexpr Duration time_to_store{3000};
    const TargetOffset offset{copied.value};
    for (const Instant deadline = steady_now() + time_to_store;;) {
      co_await store_.refresh();
      const LinkProgress* progress = store_.state().progress(source);
      if (progress == nullptr || progress->position.failover_ranges.empty() ||
          store_.state().commands().overrides.promotion(source.topic).stage != Promotion::Stage::lifted)
        co_return std::nullopt;
      const bool is_known = offset <= progress->position.target;
      if (is_known || steady_now() > deadline) {
        const BackTranslation back = progress->translate_back(offset);
        co_return Translation{TargetOffset{back.offset.value}, is_known};
      }
      co_await io::sleep_for(time_to_store / 12);
    }
  }

 private:
  client::Cluster cluster_;
  StateStore store_;
};

// Nothing for a partition that the site does not feed, or that it has never copied to the target.
Task<std::optional<Translation>> after_other_flow(FlowContext& flow, TopicPartition source,
                                                  const std::string& alias,
                                                  std::optional<ResumedFlow>& resumed) {
  const State* feeding = flow.neighbours.into_source(alias);
  const State* earlier = flow.neighbours.into_target(alias);
  if (feeding == nullptr || earlier == nullptr)
    throw Error("--continue-from needs the state of both {0}->{1} and {0}->{2}", alias,
                flow.settings.source_alias, flow.settings.target_alias);
  const std::vector<TopicPartition> originals = feeding->links_into(source);
  const LinkProgress* copied = originals.size() == 1 ? earlier->progress(originals.front()) : nullptr;
  if (copied == nullptr) co_return std::nullopt;
  if (!earlier->commands().overrides.pauses.find(originals.front().topic))
    throw Error("{0}->{1} could copy {2} too; run `twinlog pause --from {0} --to {1}` first", alias,
                flow.settings.target_alias, originals.front().topic);
  const LinkProgress& fed = *feeding->progress(originals.front());
  const Translation next = fed.translate(copied->position.source);
  const bool is_past_the_map = copied->position.source > fed.position.source;
  if (is_past_the_map && resumed) {
    const bool is_resolved = copied->position.resolved;
    const std::optional<Translation> later =
        co_await resumed->translate_back(source, copied->position.source);
    if (later) co_return Translation{std::max(later->offset, next.offset), later->exact && is_resolved};
  }
  co_return Translation{next.offset,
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
  std::optional<ResumedFlow> resumed;
  if (other != nullptr) {
    for (const client::SiteSettings& site : flow.settings.other_targets) {
      if (site.alias == other->alias) resumed.emplace(flow.settings, site);
    }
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
    std::optional<Translation> after;
    if (other != nullptr) after = co_await after_other_flow(flow, source, other->alias, resumed);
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
