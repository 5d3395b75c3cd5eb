#include "gateway/copied_topics.h"

namespace twinlog::gateway {

bool CopiedTopics::contains(const std::string& topic) {
  constexpr std::size_t most_verdicts = 100'000;
  constexpr std::size_t longest_name = 249;
  if (topic.size() > longest_name) return false;
  if (verdicts_.size() > most_verdicts) forget();
  const auto [verdict, is_new] = verdicts_.try_emplace(topic);
  if (is_new)
    verdict->second =
        topic == "__consumer_offsets" || topic == "__transaction_state" || policy_->covers(topic);
  return verdict->second;
}

void CopiedTopics::note_use(const std::string& topic, Instant now) {
  constexpr std::size_t most_named = 100;
  if (!contains(topic) && (used_.size() < most_named || used_.contains(topic))) used_[topic] = now;
}

std::vector<std::string> CopiedTopics::uncopied_in_use(Instant now) {
  std::erase_if(used_, [&](const auto& entry) {
    return now - entry.second > std::chrono::minutes{10} || contains(entry.first);
  });
  std::vector<std::string> names;
  names.reserve(used_.size());
  for (const auto& entry : used_) names.push_back(entry.first);
  return names;
}

}  // namespace twinlog::gateway
