#pragma once

#include <optional>
#include <span>
#include <stop_token>

#include "common/rdkafka/producer.h"
#include "tools/mirror_maker1/job.h"

namespace twinlog::mirror::maker1 {

// One record on its way.
struct Item {
  TopicPartition source;
  records::Record record;
  rdkafka::Message message;  // Holds the record's bytes.
  std::optional<rdkafka::Delivery> delivery;
  bool done = false;  // Stored, or dropped as the operator allowed.
};

// Writes records to the topics of the same names on the target, where the partitioner puts them. It blocks.
class Writer {
 public:
  // `job` must outlive this.
  explicit Writer(const Job& job) : job_(&job), idempotent_(job.target.idempotent) {}

  // Returns when every item is done, or soon after a stop is requested. Throws Error at a record that the
  // target refuses, unless the job says to drop it.
  void write(std::span<Item> items, const std::stop_token& stop);
  // Empty, with a line in the log, while the target cannot be reached.
  std::optional<rdkafka::Listing> list();

 private:
  void write_in_order(std::vector<Item*> items, const std::stop_token& stop);
  void send_and_wait(const std::vector<Item*>& items, const std::stop_token& stop);
  void give_up_on(Item& item);
  rdkafka::Producer& producer();

  const Job* job_;
  bool idempotent_;
  std::int64_t dropped_ = 0;
  std::optional<rdkafka::Producer> producer_;
};

}  // namespace twinlog::mirror::maker1
