#include "mirror/switches/retirement.h"

#include "common/client/groups.h"

namespace twinlog::mirror {
namespace {

std::string retirement_group(const FlowSettings& flow) { return flow.group_id + "-retired"; }

}  // namespace

Task<> mark_retired(FlowContext& flow, TopicPartition copy) {
  const client::CommittedOffsets mark{{copy, {Offset{0}, "retired"}}};
  const std::string group = retirement_group(flow.settings);
  const auto refused = co_await client::commit_offsets(flow.target_groups, group, mark);
  if (!refused.empty())
    client::throw_if_error(refused.begin()->second,
                           fmt::format("committing for group {} on {}", group, flow.settings.target_alias));
}

Task<std::optional<TopicPartition>> find_retirement(FlowContext& flow) {
  const client::TopicLayout state = co_await flow.target_admin.describe_topic(flow.store.partition().topic);
  if (state.error != protocol::ErrorCode::unknown_topic_or_partition) co_return std::nullopt;
  try {
    const client::CommittedOffsets mark =
        co_await client::fetch_committed_offsets(flow.target_groups, retirement_group(flow.settings));
    if (!mark.empty()) co_return mark.begin()->first;
  } catch (const Error& failure) {
    // Without the right to that group, the flow cannot have been retired.
    if (client::is_retriable(failure)) throw;
  }
  co_return std::nullopt;
}

std::string explain_retirement(const FlowSettings& flow) {
  return fmt::format(
      "{0} is retired; remove {0}.enabled from the file, or delete the group {1} on {2} to start it afresh",
      flow.name(), retirement_group(flow), flow.target_alias);
}

}  // namespace twinlog::mirror
