#include "mirror/ops/failover/gateway_era.h"

#include "mirror/ops/status/gateway_status.h"

namespace twinlog::mirror {
namespace {

// A forced failover cannot know where the source ended, so it leaves these offsets unused.
constexpr std::int64_t forced_gap = std::int64_t{1} << 32;

// The offsets of one site in one era.
struct SiteOffsets {
  GatewayPartitions listed;
  std::optional<Offset> base;  // Of the others, if it is still known.

  [[nodiscard]] std::optional<GatewayPartition> of(const TopicPartition& name, const Uuid& topic_id) const {
    const GatewayPartition* found = find_in(listed, name);
    if (found != nullptr && found->site_topic_id == topic_id) return *found;
    if (!base) return std::nullopt;
    return GatewayPartition{topic_id, topic_id, {}, {{}, Offset{0}, *base}};
  }
};

GatewayPartition next_partition(const LinkSnapshot& link, bool has_source, const SiteOffsets& current,
                                const SiteOffsets& earlier) {
  const PartitionOffsets& offsets = link.offsets;
  const LinkPosition position = link.progress ? link.progress->position : LinkPosition{};
  const Uuid left_id = link.progress ? position.source_topic_id : offsets.source_topic_id;
  const GatewayPartition left = current.of(link.ends.source, left_id).value();
  const SourceOffset known_end =
      std::max({SourceOffset{0}, position.source, has_source ? offsets.source_end : SourceOffset{}});
  OffsetHandover handover{
      .left = left.offsets,
      .era_start = on_wire(std::max(TargetOffset{0}, std::min(position.target, offsets.target_end))),
      .base = left.offsets.to_client(on_wire(known_end)) + (has_source ? 0 : forced_gap)};
  if (link.progress) handover.copies = placed_copies(*link.progress, offsets.target_start).runs;
  const std::optional<GatewayPartition> before = earlier.of(link.ends.target, offsets.target_topic_id);
  if (before && (!left.left_topic_id.known() || left.left_topic_id == offsets.target_topic_id))
    handover.earlier = before->offsets.runs_before(left.offsets.base());
  return {offsets.target_topic_id, left.client_topic_id, left_id, hand_over(handover)};
}

}  // namespace

StepRecords next_gateway_era(const Handover& handover, const FlowSnapshot& drained, EraNumber flow_era) {
  const FlowContext& out = handover.out;
  const Gateways& gateways = out.state().gateways();
  const GatewayEra current = current_gateway_era(out.state());
  GatewayEra next{EraNumber{current.number.value + 1},
                  handover.left() == Side::source ? Side::target : Side::source, flow_era,
                  current.cluster_id};
  if (next.cluster_id.empty())
    next.cluster_id = current.live == Side::source ? out.state().source_cluster() : out.target_admin.id();

  // The source may have had partitions of which the target has not heard.
  if (!drained.has_source) next.base = Offset{next.number.value * forced_gap};

  const SiteOffsets left{gateways.partitions(current.number), current.base};
  const SiteOffsets earlier{gateways.partitions(EraNumber{current.number.value - 1}),
                            next.live == Side::source ? std::optional{Offset{0}} : std::nullopt};
  GatewayPartitions partitions = earlier.listed;
  for (const LinkSnapshot& link : drained.links) {
    if (link.progress || drained.has_source) {
      partitions[link.ends.target] = next_partition(link, drained.has_source, left, earlier);
    } else {
      partitions.erase(link.ends.target);
    }
  }

  StepRecords records{gateways.forget_all_but(current.number)};
  add_messages(records.flow, state_record::gateway_era(next, partitions));
  // A gateway that starts while the target is down learns the era from the source.
  if (&handover.flow != &out)
    records.reverse = handover.flow.state().gateways().forget_all_but(current.number);
  add_messages(records.reverse,
               state_record::gateway_era(next, next.live == Side::source ? partitions : GatewayPartitions{}));
  return records;
}

}  // namespace twinlog::mirror
