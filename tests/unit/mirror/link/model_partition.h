#pragma once

// A target partition that treats idempotent producers as Apache Kafka does.

#include <deque>
#include <map>

#include "common/protocol/error_code.h"
#include "tests/unit/support/batches.h"

namespace twinlog::testing {

class ModelPartition {
 public:
  struct Answer {
    protocol::ErrorCode error{};
    Offset base;
  };

  Answer append(records::Batch batch) {
    using protocol::ErrorCode;
    records::BatchHeader header = batch.header();
    if (header.record_count > most_records) return {ErrorCode::message_too_large};
    if (const records::ProducerStamp stamp = header.producer; stamp.id.known()) {
      const Sequence next = advance(stamp.sequence, header.record_count);
      Producer& producer =
          producers_.try_emplace(stamp.id, Producer{stamp.epoch, stamp.sequence}).first->second;
      if (stamp.epoch < producer.epoch) return {ErrorCode::invalid_producer_epoch};
      if (stamp.epoch > producer.epoch) {
        if (stamp.sequence != Sequence{0}) return {ErrorCode::out_of_order_sequence_number};
        producer = {stamp.epoch, Sequence{0}};
      }
      for (const Written& written : producer.recent) {
        if (written.first == stamp.sequence && written.next == next) return {ErrorCode::none, written.base};
      }
      if (stamp.sequence != producer.next) return {ErrorCode::out_of_order_sequence_number};
      producer.next = next;
      producer.recent.push_back({stamp.sequence, next, end()});
      if (producer.recent.size() > 5) producer.recent.pop_front();
    }
    header.base_offset = end();
    batch.rewrite_header(header);
    log.push_back(std::move(batch));
    return {ErrorCode::none, header.base_offset};
  }

  void forget_producers() { producers_.clear(); }
  [[nodiscard]] Offset end() const { return log.empty() ? Offset{0} : log.back().header().end_offset(); }

  std::vector<records::Batch> log;
  std::int32_t most_records = 100;

 private:
  struct Written {
    Sequence first;
    Sequence next;
    Offset base;
  };
  struct Producer {
    ProducerEpoch epoch;
    Sequence next;
    std::deque<Written> recent;
  };

  std::map<ProducerId, Producer> producers_;
};

}  // namespace twinlog::testing
