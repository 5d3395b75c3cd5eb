#include "mirror/ops/status/inactive_site.h"

#include "common/base/require.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

// A transaction that times out after a failback leaves a marker, which is no stray write.
Task<bool> has_uncounted_records(FlowContext& flow, const RescueRanges& strays) {
  const OffsetRange& range = strays.ranges.front();
  client::PartitionReader reader{flow.target_admin,
                                 strays.name.partition,
                                 std::max(range.first, strays.rescue.counted_end),
                                 range.end,
                                 {.bytes = 64 << 10}};
  try {
    while (!reader.is_done()) {
      const std::vector<records::Batch> batches = co_await reader.read();
      if (!batches.empty()) co_return true;
    }
  } catch (const Error& failure) {
    if (failure.code() != protocol::ErrorCode::topic_authorization_failed) throw;
    co_return true;
  }
  co_return reader.is_held_back();
}

}  // namespace

std::string rescued_topic(const std::string& topic) { return "rescued." + topic; }

RescueName source_rescue_name(const FlowContext& flow, const TopicPartition& source) {
  return {Side::source, source, flow.topics.promotion(source.topic).time};
}

RescueRanges rescue_ranges_in(const State& state, RescueName name, std::string source_topic) {
  const Rescue* stored = find_in(state.switches().rescues, name);
  return {std::move(name), stored != nullptr ? *stored : Rescue{.topic = std::move(source_topic)}};
}

std::set<std::string> gained_topics(const FlowContext& flow, const client::TopicLayouts& target) {
  const TopicPolicy& policy = flow.topics;
  const State& state = flow.state();
  std::set<std::string> known;
  for (const TopicPartition& source : state.links()) {
    const std::string& copy = state.progress(source)->position.target_topic;
    known.insert({source.topic, copy, rescued_topic(source.topic), rescued_topic(copy)});
  }
  for (const auto& [name, rescue] : state.switches().rescues)
    known.insert(rescued_topic(name.partition.topic));
  for (const auto& [name, layout] : target) known.insert(rescued_topic(name));
  const TopicTest is_data = data_topics(flow, Choice{}.topics);
  std::set<std::string> gained;
  for (const auto& [name, layout] : target) {
    if (acts_on(Operation::reverse, phase_of(policy, state, name)) && !known.contains(name) &&
        is_data(name) && policy.filter.accepts(name) && !state.commands().own_topics.contains(name))
      gained.insert(name);
  }
  return gained;
}

std::optional<RescueRanges> strays_in_copy(const FlowContext& flow, const LinkSnapshot& link,
                                           TargetOffset end) {
  require(link.progress.has_value());
  const ForeignWrites& foreign = link.progress->position.foreign;
  if (foreign.count == 0 || foreign.first >= end) return std::nullopt;
  const std::string& topic = link.ends.source.topic;
  const TopicEra* era = flow.state().switches().last_return(topic);
  RescueRanges found = rescue_ranges_in(
      flow.state(), {Side::target, link.ends.target, era == nullptr ? Timestamp{} : era->began}, topic);
  found.ranges = {{on_wire(foreign.first), on_wire(std::min(foreign.last + 1, end))}};
  found.counts = [own = *link.progress,
                  shared = flow.neighbours.of(link.ends.source, link.progress->position)](
                     const records::BatchHeader& header) {
    return own.wrote(header) == Authorship::no && !shared.is_anothers(header, own);
  };
  return found;
}

Task<std::vector<RescueRanges>> strays_in_local_topics(FlowContext& flow, const FlowSnapshot& snapshot,
                                                       TopicTest is_chosen) {
  std::vector<RescueRanges> found;
  std::vector<TopicPartition> partitions;
  for (const auto& [topic, eras] : flow.state().switches().eras) {
    const TopicEra& era = eras.rbegin()->second;
    const client::TopicLayout* layout = find_in(snapshot.target, topic);
    if (layout == nullptr || !is_chosen(topic) || era.live != Side::source ||
        flow.topics.promotion(topic).stage == Promotion::Stage::done)
      continue;
    for (std::size_t index = 0; index < std::min(era.local_ends.size(), layout->leaders.size()); ++index) {
      partitions.push_back({topic, static_cast<std::int32_t>(index)});
      found.push_back(rescue_ranges_in(flow.state(), {Side::target, partitions.back(), era.began}, topic));
      found.back().ranges = {{on_wire(era.local_ends[index]), {}}};
    }
  }
  const client::ListedOffsets ends =
      co_await client::list_offsets(flow.target_admin, partitions, protocol::latest_timestamp);
  const auto look = [&](std::size_t index) -> Task<> {
    RescueRanges& each = found[index];
    each.ranges.front().end = ends.at(each.name.partition).get();
    // A replay that was killed has counted them, and may not have saved them.
    if (each.rescue.saving.from.known() && each.rescue.open_records() > 0) co_return;
    const bool has_records = co_await has_uncounted_records(flow, each);
    if (!has_records) each.ranges.clear();
  };
  constexpr std::size_t fetches_at_once = 16;
  co_await io::for_each_index(found.size(), fetches_at_once, look);
  std::erase_if(found, [](const RescueRanges& each) { return each.ranges.empty(); });
  co_return found;
}

}  // namespace twinlog::mirror
