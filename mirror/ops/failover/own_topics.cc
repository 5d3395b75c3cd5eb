#include "mirror/ops/failover/own_topics.h"

#include "common/client/offsets.h"

namespace twinlog::mirror {

Task<std::map<std::string, std::int64_t>> own_topics(FlowContext& flow, const Choice& choice,
                                                     const FlowSnapshot& snapshot, bool accepts_unknown) {
  const TopicPolicy& policy = flow.topics;
  std::set<std::string> copies;
  for (const TopicPartition& source : flow.state().links()) copies.insert(policy.target_topic(source.topic));
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.progress) copies.insert(link.ends.target.topic);
  }
  const TopicTest is_chosen = data_topics(flow, choice.topics);
  std::vector<TopicPartition> partitions;
  for (const auto& [name, layout] : snapshot.target) {
    if (copies.contains(name) || !is_chosen(name) || !policy.filter.accepts(name)) continue;
    for (std::int32_t index = 0; index < std::ssize(layout.leaders); ++index)
      partitions.push_back({name, index});
  }
  const client::ListedOffsets ends =
      co_await client::list_offsets(flow.target_admin, partitions, protocol::latest_timestamp);
  std::map<std::string, std::int64_t> sums;
  for (const auto& [partition, end] : ends)
    sums[partition.topic] += end.failure && accepts_unknown ? 0 : end.get().value;
  co_return sums;
}

}  // namespace twinlog::mirror
