#pragma once

#include <memory>
#include <vector>

#include "common/rdkafka/producer.h"
#include "mirror/config/settings.h"
#include "mirror/record_lane/outbox.h"

namespace twinlog::mirror {

// The producers of one record lane.
//
// Most records go through an idempotent producer that breaks at the first refusal, because any other would
// go on with the records behind it. It is then drained and replaced. Records that may be refused go singly
// through a plain producer instead, so that a stalled link's retries cost the other links nothing.
class Producers {
 public:
  // `flow` must outlive this.
  Producers(const FlowSettings& flow, rdkafka::Wake wake) : flow_(&flow), wake_(std::move(wake)) {}

  // Sends what the outbox allows. Throws Error if no producer can be made.
  void send(Outbox& outbox, const TopicPartition& target, Instant now);
  // Passes reports on to the outboxes, and disposes of producers that are done.
  void poll();
  // Gives a producer no more records and withdraws the ones that it has not sent.
  void retire(std::uint64_t producer);
  // Retires those that hold certificates which have since been renewed.
  void retire_outdated();
  // Why a producer cannot reach the target. May be empty.
  [[nodiscard]] std::string trouble(std::uint64_t producer) const;

 private:
  struct Slot {
    std::uint64_t id = 0;
    Pace pace = Pace::pipelined;
    bool retired = false;
    std::shared_ptr<rdkafka::Producer> producer;
  };

  Slot& active(Pace pace);
  [[nodiscard]] rdkafka::Config config(Pace pace) const;

  const FlowSettings* flow_;
  rdkafka::Wake wake_;
  std::vector<Slot> slots_;
  std::uint64_t last_id_ = 0;
  Pace bulk_pace_ = Pace::pipelined;
};

// Lets go of a librdkafka client. The last owner destroys it off the loop, because that waits for its
// threads.
void dispose(std::shared_ptr<void> client);

}  // namespace twinlog::mirror
