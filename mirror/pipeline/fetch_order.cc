#include "mirror/pipeline/fetch_order.h"

namespace twinlog::mirror {

void FetchOrder::add(const BatchLinkPointer& link) {
  const TopicPartition& source = link->assignment.source;
  const auto [entry, is_new] = topics_by_name_.try_emplace(source.topic);
  if (is_new) entry->second = topics_.emplace(topics_.begin());
  links_by_name_[source] = entry->second->insert(entry->second->begin(), link);
}

void FetchOrder::remove(const TopicPartition& source) {
  const auto entry = topics_by_name_.find(source.topic);
  entry->second->erase(links_by_name_.extract(source).mapped());
  if (!entry->second->empty()) return;
  topics_.erase(entry->second);
  topics_by_name_.erase(entry);
}

BatchLinkPointer FetchOrder::find(const TopicPartition& source) const {
  const auto found = links_by_name_.find(source);
  return found == links_by_name_.end() ? nullptr : *found->second;
}

void FetchOrder::served(const std::vector<TopicPartition>& sources) {
  for (const TopicPartition& source : sources) {
    const auto topic = topics_by_name_.at(source.topic);
    if (source == sources.front() || source != sources.back())
      topic->splice(topic->end(), *topic, links_by_name_.at(source));
    if (source.topic == sources.front().topic || source.topic != sources.back().topic)
      topics_.splice(topics_.end(), topics_, topic);
  }
}

}  // namespace twinlog::mirror
