#include "mirror/sync/flow_meter.h"

#include <algorithm>

namespace twinlog::mirror {

MeteredLinks metered_links(const FlowContext& flow, const std::vector<LinkStatus>& own, Timestamp oldest) {
  const State& state = flow.state();
  MeteredLinks links;
  for (const auto& [source, end] : state.reports().source_ends) links[source].next = end.next;
  for (const TopicPartition& source : state.links()) {
    const State::LinkRecords* records = state.records_of(source);
    if (records == nullptr || records->position.empty()) continue;
    const LinkPosition& position = records->position.rbegin()->second.position;
    links[source] = {position.source, position.applied_reset};
  }
  for (auto& [source, link] : links) {
    const SourceEnd* end = find_in(state.reports().source_ends, source);
    link.is_followed = state.reports().measured(slot_of(source)) >= oldest;
    if (link.is_followed) link.lag = end == nullptr ? 0 : std::max<std::int64_t>(end->end - link.next, 0);
  }
  const Instant now = steady_now();
  for (const LinkStatus& status : own) {
    MeteredLink& link = links[status.source];
    link.is_followed = true;
    link.lag = status.lag && now < status.lag->good_until ? std::optional{status.lag->records} : std::nullopt;
  }
  std::map<std::string, bool> is_copied;  // Judging takes patterns, so it is done once for a topic.
  std::erase_if(links, [&](const auto& entry) {
    const std::string& topic = entry.first.topic;
    const auto [judged, is_new] = is_copied.try_emplace(topic);
    if (is_new)
      judged->second = flow.topics.judge(topic) == TopicVerdict::copied && !flow.topics.is_heartbeats(topic);
    return !judged->second;
  });
  return links;
}

FlowSample FlowMeter::sample(MeteredLinks links, Instant now, Timestamp wall) {
  std::int64_t copied = 0;
  std::int64_t lag = 0;
  bool has_rate = !links.empty() && taken_ && now > *taken_;
  bool has_lag = !links.empty();
  for (const auto& [source, link] : links) {
    const MeteredLink* before = find_in(links_, source);
    if (before != nullptr && before->next.known() && before->applied_reset == link.applied_reset)
      copied += std::max<std::int64_t>(link.next - before->next, 0);
    lag += link.lag.value_or(0);
    has_rate = has_rate && link.is_followed;
    has_lag = has_lag && link.lag;
  }
  FlowSample sample{wall};
  if (has_rate)
    sample.records_per_second =
        static_cast<double>(copied) / std::chrono::duration<double>{now - *taken_}.count();
  if (has_lag) sample.lag_records = lag;
  links_ = std::move(links);
  taken_ = now;
  return sample;
}

}  // namespace twinlog::mirror
