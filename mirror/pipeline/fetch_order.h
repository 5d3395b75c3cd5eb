#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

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
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Places {
    std::list<Topic>::iterator topic;
    std::vector<std::optional<Topic::iterator>> links;  // By partition.
  };

  std::list<Topic> topics_;
  std::map<std::string, Places> places_;
  std::size_t size_ = 0;
};

}  // namespace twinlog::mirror
