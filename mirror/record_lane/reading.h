#pragma once

// What the record lane and the record feed share of reading through librdkafka.

#include <atomic>
#include <memory>

#include "common/io/loop.h"
#include "common/rdkafka/partition_consumer.h"
#include "mirror/lanes/lane_context.h"

namespace twinlog::mirror {

// It fetches ahead by at most a quarter of the budget.
std::shared_ptr<rdkafka::PartitionConsumer> make_consumer(const LaneContext& context, rdkafka::Wake wake);

// Why a link cannot read on at `offset`.
LinkStop stop_for_reading(const FlowSettings& flow, const TopicPartition& source, SourceOffset offset,
                          StopCause cause, std::string_view reason);
inline StopCause cause_of(rdkafka::Message::Kind news) {
  return news == rdkafka::Message::Kind::barrier ? StopCause::blocked : StopCause::transient;
}

// What the throttle is charged: librdkafka does not tell the compressed size.
std::size_t plain_size(const records::Record& record);

// Lets librdkafka's threads wake one task of the current loop.
class Doorbell {
 public:
  // Safe on any thread.
  void ring() {
    if (!rung_.exchange(true)) loop_->post([this] { event_.notify(); });
  }
  rdkafka::Wake ringer() {
    return [this] { ring(); };
  }
  // Lets other work run, and returns once it has been rung or the deadline has come.
  Task<> wait_until(Instant deadline);

 private:
  io::Loop* loop_ = &io::Loop::current();
  io::Event event_;
  std::atomic<bool> rung_ = false;
};

}  // namespace twinlog::mirror
