#pragma once

#include <list>
#include <map>
#include <vector>

#include <unordered_map>
#include "mirror/pipeline/batch_link.h"

namespace twinlog::mirror {

// The order in which a fetch names its links. A broker fills its response in that order, so topics take turns
// at the front, however many partitions each has, and so do a topic's partitions. Does no I/O.
class FetchOrder {
 public:
  using Topic = std::list<BatchLinkPointer>;  // Never empty.

  void add(const BatchLinkPointer& link);
  void remove(const TopicPartition& source);
  // Null if there is none.
  [[nodiscard]] BatchLinkPointer find(const TopicPartition& source) const;
  // Sends those that a response has served, given in its order, to the back. The last of several stays,
  // since it may have got only what was left over.
  void served(const std::vector<TopicPartition>& sources);

  [[nodiscard]] const std::list<Topic>& topics() const { return topics_; }
  [[nodiscard]] std::size_t size() const { return links_by_name_.size(); }

 private:
  std::list<Topic> topics_;
  std::map<std::string, std::list<Topic>::iterator> topics_by_name_;
  std::unordered_map<TopicPartition, Topic::iterator> links_by_name_;
};

}  // namespace twinlog::mirror
