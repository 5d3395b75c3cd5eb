#pragma once

#include <set>

#include "common/rdkafka/handle.h"
#include "common/rdkafka/message.h"

namespace twinlog::rdkafka {

// Reads chosen partitions from chosen offsets. It belongs to no group and commits nothing.
class PartitionConsumer : public Handle {
 public:
  PartitionConsumer(const client::SiteSettings& site, Config config, Wake wake);
  ~PartitionConsumer();

  // REQUIRES: the partition is not being read.
  void start(const TopicPartition& partition, Offset from);
  // Discards what was fetched and not yet taken. Does nothing if the partition is not being read.
  void stop(const TopicPartition& partition);

  // Updates trouble().
  void poll();
  // Never waits. The next wake comes only after this has returned nothing.
  Message take();

 private:
  Owned<rd_kafka_queue_s> messages_;
  std::set<TopicPartition> reading_;
};

}  // namespace twinlog::rdkafka
