#include "common/rdkafka/partition_consumer.h"

#include <librdkafka/rdkafka.h>

#include "common/base/error.h"

namespace twinlog::rdkafka {

static_assert(log_start.value == RD_KAFKA_OFFSET_BEGINNING);

PartitionConsumer::PartitionConsumer(const client::SiteSettings& site, Config config) : Handle(site) {
  config["enable.partition.eof"] = "true";
  config.try_emplace("auto.offset.reset", "error");
  open(Role::consumer, config);
  messages_.reset(rd_kafka_queue_new(get()));
}

PartitionConsumer::~PartitionConsumer() {
  for (const TopicPartition& partition : reading_) {
    rd_kafka_consume_stop(topic(partition.topic), partition.partition);
  }
}

void PartitionConsumer::start(const TopicPartition& partition, Offset from) {
  if (rd_kafka_consume_start_queue(topic(partition.topic), partition.partition, from.value,
                                   messages_.get()) != 0) {
    throw Error("cannot read {}: {}", to_string(partition), rd_kafka_err2str(rd_kafka_last_error()));
  }
  reading_.insert(partition);
}

void PartitionConsumer::poll() { rd_kafka_poll(get(), 0); }

Message PartitionConsumer::take(Duration timeout) {
  Message message{rd_kafka_consume_queue(messages_.get(), static_cast<int>(timeout.count()))};
  if (message) reached();
  return message;
}

}  // namespace twinlog::rdkafka
