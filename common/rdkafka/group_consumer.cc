#include "common/rdkafka/group_consumer.h"

#include <librdkafka/rdkafka.h>

#include "common/base/error.h"
#include "common/base/log.h"

namespace twinlog::rdkafka {
namespace {

using Partitions = rd_kafka_topic_partition_list_t;
using OwnedPartitions = std::unique_ptr<Partitions, decltype(&rd_kafka_topic_partition_list_destroy)>;

OwnedPartitions new_list() {
  return {rd_kafka_topic_partition_list_new(0), rd_kafka_topic_partition_list_destroy};
}

GroupConsumer& consumer_at(void* handle) {
  return *static_cast<GroupConsumer*>(static_cast<Handle*>(handle));
}

}  // namespace

GroupConsumer::GroupConsumer(const client::SiteSettings& site, Config config) : Handle(site) {
  config["enable.auto.commit"] = "true";
  config["enable.partition.eof"] = "true";
  open(Role::consumer, std::move(config), [](rd_kafka_conf_t* conf) {
    rd_kafka_conf_set_rebalance_cb(
        conf, [](rd_kafka_t* client, rd_kafka_resp_err_t event, Partitions* partitions, void* self) {
          const bool assigned = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
          ++consumer_at(self).assignments_;
          if (assigned)
            log::info("site {}: the group assigns {} partitions", consumer_at(self).alias(), partitions->cnt);
          rd_kafka_assign(client, assigned ? partitions : nullptr);
        });
    rd_kafka_conf_set_offset_commit_cb(
        conf, [](rd_kafka_t*, rd_kafka_resp_err_t error, Partitions*, void* self) {
          if (error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR__NO_OFFSET) return;
          log::warning("site {}: the group's offsets were not committed, so records may be read again: {}",
                       consumer_at(self).alias(), rd_kafka_err2str(error));
        });
  });
  rd_kafka_poll_set_consumer(get());
}

GroupConsumer::~GroupConsumer() { rd_kafka_consumer_close(get()); }

void GroupConsumer::subscribe(const std::set<std::string>& topics) {
  const OwnedPartitions list = new_list();
  for (const std::string& topic : topics)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  const rd_kafka_resp_err_t error =
      topics.empty() ? rd_kafka_unsubscribe(get()) : rd_kafka_subscribe(get(), list.get());
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw Error("site {}: cannot subscribe: {}", alias(), rd_kafka_err2str(error));
}

Message GroupConsumer::take(Duration timeout) {
  return Message{rd_kafka_consumer_poll(get(), static_cast<int>(timeout.count()))};
}

void GroupConsumer::mark_done(const std::map<TopicPartition, Offset>& next) {
  const OwnedPartitions list = new_list();
  for (const auto& [partition, offset] : next) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.partition)->offset =
        offset.value;
  }
  // It fails only for a partition that has been taken away, whose new owner starts from the last commit.
  rd_kafka_offsets_store(get(), list.get());
}

}  // namespace twinlog::rdkafka
