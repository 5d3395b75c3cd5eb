#pragma once

#include "common/rdkafka/group_consumer.h"
#include "common/rdkafka/partition_consumer.h"
#include "tools/kafka_tools/admin/topic_choice.h"

namespace twinlog::mirror::pipes {

struct Reading {
  admin::TopicChoice topics;
  std::optional<std::int32_t> partition;  // Of the one topic. It is read outside any group.
  Offset offset;                          // In that partition. Unknown leaves it to auto.offset.reset.
  rdkafka::Config tuning;
};

// Reads topics as a member of the site's group.id, or if there is none, all by itself. Topics and partitions
// that appear later are read too. It creates no topic.
class Reader {
 public:
  // Throws Error for a partition or an offset that does not exist.
  Reader(const client::SiteSettings& site, Reading reading);

  // A record or a partition's end, or else nothing. Logs faults that may pass, and throws Error for others.
  rdkafka::Message take(Duration timeout);
  // Notes that the message has been dealt with, and commit() that all such messages are safe to skip from now
  // on.
  void mark(const rdkafka::Message& message);
  void commit();

  // Throws Error if the site has gone away, which explains a silence.
  void require_site();

  rdkafka::Handle& handle();

 private:
  void join(const client::SiteSettings& site, const admin::FoundTopics& found, rdkafka::Config config);
  void start_alone(const client::SiteSettings& site, const admin::FoundTopics& found, rdkafka::Config config);
  void look_for_more();

  Reading reading_;
  std::string alias_;
  bool commits_;
  std::map<std::string, std::int32_t> known_;  // Topics, with their numbers of partitions.
  Instant next_look_;
  std::map<TopicPartition, Offset> marked_;
  std::optional<rdkafka::GroupConsumer> member_;  // One of these two is set.
  std::optional<rdkafka::PartitionConsumer> loner_;
};

}  // namespace twinlog::mirror::pipes
