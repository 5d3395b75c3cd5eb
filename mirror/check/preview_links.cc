#include "mirror/check/preview_links.h"

#include "common/client/offsets.h"
#include "mirror/config/value_check.h"
#include "mirror/links/recovery.h"

namespace twinlog::mirror {
namespace {

struct Ranges {
  client::ListedOffsets starts;
  client::ListedOffsets ends;
};

Task<Ranges> list_ranges(client::Cluster& site, const std::vector<TopicPartition>& partitions) {
  Ranges ranges;
  ranges.starts = co_await client::list_offsets(site, partitions, protocol::earliest_timestamp);
  ranges.ends = co_await client::list_offsets(site, partitions, protocol::latest_timestamp);
  co_return ranges;
}

// A partition that is yet to be created will be empty.
std::int64_t offset_in(const client::ListedOffsets& offsets, const TopicPartition& partition) {
  const auto found = offsets.find(partition);
  return found == offsets.end() ? 0 : found->second.get().value;
}

std::string reason_for(const Placement& placed, const Stored& stored, StartAt start_at) {
  std::vector<std::string> reasons = placed.warnings;
  if (!placed.notice.empty()) reasons.insert(reasons.begin(), placed.notice);
  if (!reasons.empty()) return join(reasons, "; ");
  if (stored.ledger != nullptr) return "its stored progress";
  return start_at == StartAt::latest ? "the end, as auto.offset.reset says"
                                     : "the start, as nothing is stored";
}

Task<> preview_link(FlowContext& flow, const LinkEnds& link, Survey survey, PartitionPreview& preview) {
  co_await confirm_parting(flow, link, flow.journal().ledger(link.source), survey);
  const Stored stored = stored_for(flow.journal(), flow.mm2_positions, link.source);
  Placement placed = place(stored, survey, flow.settings.start_at);
  preview.end = survey.source_end;
  if (!placed.stall.empty()) throw Error("{}", placed.stall);
  if (placed.unguided && survey.target_end > survey.target_start) {
    const bool is_a_copy = co_await holds_source_records(flow, link, survey);
    if (is_a_copy)
      throw Error(
          "the target holds this partition's records, but no position is stored; choose one with `twinlog "
          "reset`");
    placed.warnings.push_back(fmt::format("the start, after the {} offsets that the target already holds",
                                          survey.target_end - survey.target_start));
  }
  preview.from = placed.ledger.progress.source;
  preview.reason = reason_for(placed, stored, flow.settings.start_at);
}

}  // namespace

Task<> preview_links(FlowContext& flow, const FlowFacts& facts, std::vector<TopicPreview>& topics) {
  std::vector<TopicPartition> sources;
  std::vector<TopicPartition> targets;
  std::map<TopicPartition, LeaderEpoch> epochs;
  for (TopicPreview& topic : topics) {
    for (std::int32_t index = 0; index < std::ssize(facts.source.at(topic.source).leaders); ++index) {
      topic.partitions.push_back({.partition = index});
      sources.push_back({topic.source, index});
      const Ledger* ledger = flow.state().ledger(sources.back());
      if (ledger != nullptr && ledger->last_epoch().known()) epochs[sources.back()] = ledger->last_epoch();
      if (index < std::ssize(facts.target.at(topic.target).leaders)) targets.push_back({topic.target, index});
    }
  }
  const Ranges source = co_await list_ranges(flow.source_admin, sources);
  const Ranges target = co_await list_ranges(flow.target_admin, targets);
  client::ListedOffsets epoch_ends = co_await client::list_epoch_ends(flow.source_admin, epochs);

  for (TopicPreview& topic : topics) {
    for (PartitionPreview& partition : topic.partitions) {
      try {
        const LinkEnds link{{topic.source, partition.partition}, {topic.target, partition.partition}};
        const client::ListedOffset& epoch_end = epoch_ends[link.source];
        const Survey survey{.source_cluster = flow.source_admin.id(),
                            .source_topic_id = facts.source.at(topic.source).id,
                            .source_start = SourceOffset{offset_in(source.starts, link.source)},
                            .source_end = SourceOffset{offset_in(source.ends, link.source)},
                            .target_topic = topic.target,
                            .target_topic_id = facts.target.at(topic.target).id,
                            .target_start = TargetOffset{offset_in(target.starts, link.target)},
                            .target_end = TargetOffset{offset_in(target.ends, link.target)},
                            .source_epoch = epoch_end.epoch,
                            .source_epoch_end = SourceOffset{epoch_end.get().value}};
        co_await preview_link(flow, link, survey, partition);
      } catch (const Error& failure) {
        partition.reason = failure.what();
      }
    }
  }
}

}  // namespace twinlog::mirror
