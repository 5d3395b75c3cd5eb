#pragma once

#include "common/rdkafka/handle.h"
#include "common/rdkafka/message.h"

namespace twinlog::rdkafka {

// A member of a consumer group, for a thread of its own. It commits the offsets given to mark_done(): at
// auto.commit.interval.ms, when it loses partitions, and when it is destroyed, which also leaves the group.
class GroupConsumer : public Handle {
 public:
  GroupConsumer(const client::SiteSettings& site, Config config);
  // Waits for up to a session if the coordinator is away.
  ~GroupConsumer();

  // Replaces the subscription. Throws Error.
  void subscribe(const std::set<std::string>& topics);
  // Nothing if no message comes within `timeout`.
  Message take(Duration timeout);
  // Notes that the group need not read anything before `next` again.
  void mark_done(const std::map<TopicPartition, Offset>& next);

  // Grows when take() changes the assignment. Messages taken earlier and not marked will be read again.
  [[nodiscard]] std::uint64_t assignments() const { return assignments_; }

 private:
  std::uint64_t assignments_ = 0;
};

}  // namespace twinlog::rdkafka
