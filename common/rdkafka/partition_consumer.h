#pragma once

#include <set>

#include "common/rdkafka/handle.h"
#include "common/rdkafka/message.h"

namespace twinlog::rdkafka {

inline constexpr Offset log_start{-2};  // Wherever the partition begins.

// Reads chosen partitions from chosen offsets. It belongs to no group and commits nothing.
// An offset out of range is a retriable error, unless auto.offset.reset is given.
class PartitionConsumer : public Handle {
 public:
  PartitionConsumer(const client::SiteSettings& site, Config config);
  ~PartitionConsumer();

  void start(const TopicPartition& partition, Offset from);

  // Updates trouble().
  void poll();
  // Nothing if no message comes within `timeout`.
  Message take(Duration timeout = {});

 private:
  Owned<rd_kafka_queue_s> messages_;
  std::set<TopicPartition> reading_;
};

}  // namespace twinlog::rdkafka
