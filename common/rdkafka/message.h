#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/records/record.h"

struct rd_kafka_message_s;  // NOLINT(readability-identifier-naming)

namespace twinlog::rdkafka {

// What a consumer yields: a record, or news about a partition. It must not outlive its consumer.
class Message {
 public:
  enum class Kind : std::uint8_t {
    record,
    end,              // Nothing more to read before offset().
    retriable_error,  // May pass by itself: an offset out of range, a topic that is not there.
    fatal_error,      // Lasts until someone acts: missing ACLs, damaged bytes.
  };

  Message() = default;
  explicit Message(rd_kafka_message_s* owned) : message_(owned) {}
  explicit operator bool() const { return message_ != nullptr; }

  [[nodiscard]] Kind kind() const;
  // The topic is empty for news that concerns no partition.
  [[nodiscard]] TopicPartition partition() const;
  [[nodiscard]] Offset offset() const;
  // Whether the broker, and not the producer, set the record's timestamp.
  [[nodiscard]] bool has_append_time() const;
  // The cause of either error.
  [[nodiscard]] std::string reason() const;
  // Borrows from this message. Throws ErrorKind::malformed for headers that librdkafka cannot read.
  [[nodiscard]] records::Record record() const;

 private:
  struct Destroy {
    void operator()(rd_kafka_message_s* message) const;
  };
  std::unique_ptr<rd_kafka_message_s, Destroy> message_;
};

// About how much memory a record takes on its way through librdkafka.
std::size_t weight(const records::Record& record);

}  // namespace twinlog::rdkafka
