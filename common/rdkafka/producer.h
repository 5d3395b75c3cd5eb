#pragma once

#include <optional>

#include "common/rdkafka/delivery.h"
#include "common/rdkafka/handle.h"
#include "common/rdkafka/message.h"

namespace twinlog::rdkafka {

inline constexpr std::int32_t any_partition = -1;  // The configured partitioner chooses.

// Writes records and reports on each exactly once, unless it is destroyed first.
class Producer : public Handle {
 public:
  // Runs inside send() or poll(). Failures may be reported out of order.
  using Report = std::function<void(void* tag, const Delivery& delivery)>;

  Producer(const client::SiteSettings& site, const Config& config, Report report);
  ~Producer();

  // The record's value must stay valid until it is reported. librdkafka would replace a timestamp of 0
  // with the present time, so 1 is sent instead.
  void send(const TopicPartition& to, const records::Record& record, void* tag);
  // Makes the reports that are due, waiting up to `timeout` for the first.
  void poll(Duration timeout = {});
  // Withdraws the records that are not on the wire. One that is can return to the queue, so repeat this.
  void withdraw_queued();

  [[nodiscard]] std::size_t unreported() const { return unreported_; }
  // Whether it has failed for good, and then withdraws every record.
  [[nodiscard]] bool broken() const;
  // Whether it is broken because the site does not grant idempotence.
  [[nodiscard]] bool idempotence_refused() const;

 private:
  void deliver(const rd_kafka_message_s& message);

  Report report_;
  bool awaits_acks_;  // With acks=0 a record counts as stored once it is sent, and has no offset.
  std::size_t unreported_ = 0;
  bool format_refused_ = false;
};

}  // namespace twinlog::rdkafka
