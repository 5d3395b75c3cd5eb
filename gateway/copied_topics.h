#pragma once

#include <map>

#include "mirror/model/topic_policy.h"

namespace twinlog::gateway {

// Which topics would be there after a switch, and which others clients use. Does no I/O.
class CopiedTopics {
 public:
  explicit CopiedTopics(const mirror::TopicPolicy& policy) : policy_(&policy) {}

  // A broker's own topics count too.
  bool contains(const std::string& topic);
  // Call it when the policy has changed.
  void forget() { verdicts_.clear(); }

  void note_use(const std::string& topic, Instant now);
  // Some of those that were used in the last ten minutes.
  std::vector<std::string> uncopied_in_use(Instant now);

 private:
  const mirror::TopicPolicy* policy_;
  std::map<std::string, bool> verdicts_;
  std::map<std::string, Instant> used_;
};

}  // namespace twinlog::gateway
