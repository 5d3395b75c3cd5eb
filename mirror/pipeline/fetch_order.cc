#include "mirror/pipeline/fetch_order.h"

namespace twinlog::mirror {
namespace {

std::size_t index_of(const TopicPartition& source) { return static_cast<std::size_t>(source.partition); }

}  // namespace

void FetchOrder::add(const BatchLinkPointer& link) {
  const TopicPartition& source = link->assignment.source;
  const auto [entry, is_new] = places_.try_emplace(source.topic);
  auto& [topic, links] = entry->second;
  if (is_new) topic = topics_.emplace(topics_.begin());
  if (links.size() <= index_of(source)) links.resize(index_of(source) + 1);
  links[index_of(source)] = topic->insert(topic->begin(), link);
  ++size_;
}

void FetchOrder::remove(const TopicPartition& source) {
  const auto entry = places_.find(source.topic);
  auto& [topic, links] = entry->second;
  topic->erase(std::exchange(links.at(index_of(source)), {}).value());
  --size_;
  if (!topic->empty()) return;
  topics_.erase(topic);
  places_.erase(entry);
}

BatchLinkPointer FetchOrder::find(const TopicPartition& source) const {
  const auto found = places_.find(source.topic);
  if (found == places_.end() || index_of(source) >= found->second.links.size()) return nullptr;
  const auto& place = found->second.links[index_of(source)];
  return place ? **place : nullptr;
}

void FetchOrder::served(const std::vector<TopicPartition>& sources) {
  for (const TopicPartition& source : sources) {
    const auto& [topic, links] = places_.at(source.topic);
    if (source == sources.front() || source != sources.back())
      topic->splice(topic->end(), *topic, links.at(index_of(source)).value());
    if (source.topic == sources.front().topic || source.topic != sources.back().topic)
      topics_.splice(topics_.end(), topics_, topic);
  }
}

}  // namespace twinlog::mirror
