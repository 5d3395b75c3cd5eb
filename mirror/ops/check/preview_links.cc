#include "mirror/ops/check/preview_links.h"

#include "common/client/offsets.h"
#include "mirror/config/value_check.h"
#include "mirror/link/partition_offsets.h"

namespace twinlog::mirror {
namespace {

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
  const std::vector<SurveyedLink> surveyed = co_await survey_links(flow, links, facts.source, copies);
  auto link = surveyed.begin();
  for (TopicPreview& topic : topics) {
    for (; link != surveyed.end() && link->ends.source.topic == topic.source; ++link) {
      PartitionPreview& partition =
          topic.partitions.emplace_back(PartitionPreview{.partition = link->ends.source.partition});
      try {
        if (!link->failure.empty()) throw Error("{}", link->failure);
        co_await preview_link(flow, link->ends, link->survey, partition);
      } catch (const Error& failure) {
        partition.reason = failure.what();
      }
    }
  }
}

}  // namespace twinlog::mirror
