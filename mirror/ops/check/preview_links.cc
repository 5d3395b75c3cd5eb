#include "mirror/ops/check/preview_links.h"

#include "common/client/offsets.h"
#include "mirror/config/value_check.h"
#include "mirror/link/partition_offsets.h"

namespace twinlog::mirror {
namespace {

std::string reason_for(const StartPosition& placed, const Stored& stored, StartAt start_at) {
  std::vector<std::string> reasons = placed.warnings;
  if (!placed.notice.empty()) reasons.insert(reasons.begin(), placed.notice);
  if (!reasons.empty()) return join(reasons, "; ");
  if (stored.progress != nullptr) return "its stored progress";
  return start_at == StartAt::latest ? "the end, as auto.offset.reset says"
                                     : "the start, as nothing is stored";
}

Task<> preview_link(FlowContext& flow, const LinkEnds& link, PartitionOffsets offsets,
                    PartitionPreview& preview) {
  co_await confirm_divergence(flow, link, flow.journal().progress(link.source), offsets);
  const Stored stored = stored_for(flow.journal(), flow.mm2_offsets, link.source);
  StartPosition placed = place(stored, offsets, flow.settings.start_at);
  preview.end = offsets.source_end;
  if (!placed.stall.empty()) throw Error("{}", placed.stall);
  if (placed.unguided && offsets.target_end > offsets.target_start) {
    const bool is_a_copy = co_await holds_source_records(flow, link, offsets);
    if (is_a_copy)
      throw Error(
          "the target holds this partition's records, but no position is stored; choose one with `twinlog "
          "reset`");
    placed.warnings.push_back(fmt::format("the start, after the {} offsets that the target already holds",
                                          offsets.target_end - offsets.target_start));
  }
  preview.from = placed.progress.position.source;
  preview.reason = reason_for(placed, stored, flow.settings.start_at);
}

}  // namespace

Task<> preview_links(FlowContext& flow, const FlowFacts& facts, std::vector<TopicPreview>& topics) {
  std::vector<LinkEnds> links;
  for (const TopicPreview& topic : topics) {
    for (std::int32_t index = 0; index < std::ssize(facts.source.at(topic.source).leaders); ++index) {
      links.push_back({{topic.source, index}, {topic.target, index}});
    }
  }
  // A copy that is missing, or hidden until its ACLs are granted, is yet to be created.
  client::TopicLayouts copies = facts.target;
  std::erase_if(copies, [](const auto& copy) {
    return copy.second.error == protocol::ErrorCode::unknown_topic_or_partition ||
           copy.second.error == protocol::ErrorCode::topic_authorization_failed;
  });
  const std::vector<ListedLink> listed_links = co_await list_link_offsets(flow, links, facts.source, copies);
  auto link = listed_links.begin();
  for (TopicPreview& topic : topics) {
    for (; link != listed_links.end() && link->ends.source.topic == topic.source; ++link) {
      PartitionPreview& partition =
          topic.partitions.emplace_back(PartitionPreview{.partition = link->ends.source.partition});
      try {
        if (!link->failure.empty()) throw Error("{}", link->failure);
        co_await preview_link(flow, link->ends, link->offsets, partition);
      } catch (const Error& failure) {
        partition.reason = failure.what();
      }
    }
  }
}

}  // namespace twinlog::mirror
