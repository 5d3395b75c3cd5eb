#pragma once

#include <string>
#include <vector>

namespace twinlog::client {

// The request's entry for a topic, added if the last one is another's. Add partitions topic by topic:
// brokers mishandle a topic that is listed twice.
template <class Topic>
Topic& entry_for(std::vector<Topic>& topics, const std::string& name) {
  if (topics.empty() || topics.back().name != name) topics.emplace_back().name = name;
  return topics.back();
}

}  // namespace twinlog::client
