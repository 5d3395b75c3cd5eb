#pragma once

#include <deque>
#include <functional>

#include "common/rdkafka/producer.h"

namespace twinlog::mirror::pipes {

// The site's Java producer keys, with Java's defaults where they decide what is safe. Throws Error.
rdkafka::Config writer_config(const client::SiteSettings& site);

// Writes numbered records to one topic, within buffer.memory, and remembers the first that fails.
class Writer {
 public:
  struct Failure {
    std::int64_t number = 0;  // From 1.
    std::string cause;
    bool in_doubt = false;  // It, or a later one that failed, may have arrived all the same.
  };
  using Stored = std::function<void(std::chrono::microseconds latency, std::size_t bytes)>;

  // Returns once the topic exists, made by the site if need be. Throws Error.
  Writer(const client::SiteSettings& site, const rdkafka::Config& config, std::string topic,
         Stored on_stored = {});

  // Copies the record and gives it the present time. Waits if there is no room.
  void write(records::Record record);
  // Takes acknowledgements, waiting up to `timeout` for the first. Throws Error for a refused login.
  void poll(Duration timeout = {});
  // Waits until every record is stored or has failed.
  void flush();

  [[nodiscard]] std::int64_t given() const { return given_; }
  [[nodiscard]] std::int64_t stored() const { return stored_; }
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
  rdkafka::Handle& handle() { return producer_; }

 private:
  struct Pending {
    std::string value;
    std::int64_t number = 0;
    std::size_t weight = 0;
    Instant sent;
    bool is_reported = false;
  };

  void note(Pending& record, const rdkafka::Delivery& delivery);

  TopicPartition destination_;
  Stored on_stored_;
  std::size_t room_;
  std::size_t weight_ = 0;
  std::int64_t given_ = 0;
  std::int64_t stored_ = 0;
  std::optional<Failure> failure_;
  std::deque<Pending> pending_;
  rdkafka::Producer producer_;  // Last, since it borrows from `pending_`.
};

}  // namespace twinlog::mirror::pipes
