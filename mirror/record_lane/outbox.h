#pragma once

#include <deque>
#include <optional>

#include "common/rdkafka/delivery.h"
#include "common/rdkafka/message.h"
#include "mirror/lanes/lane.h"

namespace twinlog::mirror {

// How a producer may be used without a record overtaking one that fails.
enum class Pace : std::uint8_t {
  pipelined,  // Idempotent: once the broker has stored one record, it refuses all that follow a failure.
  lockstep,   // Not idempotent: what fits in one batch, and then wait.
  single,     // One record, and then wait.
};

// One link's records, from when they are read until the target has acknowledged them. It decides what may
// be sent and what a failure means. Does no I/O and reads no clock.
class Outbox {
 public:
  struct Parcel {
    Outbox* owner = nullptr;
    records::Record record;
    rdkafka::Message message;  // Holds the record's bytes.
    std::size_t weight = 0;
    std::optional<rdkafka::Delivery> delivery;
  };

  // Records before `suspect_until` go one at a time, because the target may refuse one of them.
  Outbox(LinkId link, SourceOffset from, SourceOffset suspect_until);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;

  void add(records::Record record, rdkafka::Message message);
  // Notes that nothing before `next` is left to add.
  void skip_to(SourceOffset next);
  // Forgets unsent records from the end, down to `weight`. They must be added again, from read_to().
  void trim(std::size_t weight);

  // Whether the next record must go at Pace::single.
  [[nodiscard]] bool next_is_suspect() const;
  // The records to send now, in order. Each stays in place until it is given to delivered().
  // `producer` identifies the one that will carry them.
  std::vector<Parcel*> take(std::uint64_t producer, Pace pace, Instant now);
  static void delivered(Parcel& parcel, const rdkafka::Delivery& delivery);

  // Reports progress. Once every outcome of a failed send is known, it either arranges for the records to
  // be sent again or returns why the link must stop.
  std::optional<LinkStop> settle(LaneListener& listener, Instant now);

  [[nodiscard]] bool empty() const { return parcels_.empty(); }
  [[nodiscard]] bool in_flight() const { return unreported_ > 0; }
  [[nodiscard]] std::uint64_t producer() const { return producer_; }
  // When a record was last acknowledged, or sent with none outstanding.
  [[nodiscard]] Instant moved_at() const { return moved_at_; }
  [[nodiscard]] std::size_t weight() const { return weight_; }
  [[nodiscard]] SourceOffset read_to() const { return read_to_; }
  [[nodiscard]] SourceOffset reported_to() const { return reported_to_; }
  [[nodiscard]] SourceOffset suspect_until() const { return suspect_until_; }

 private:
  [[nodiscard]] std::size_t window(Pace pace) const;
  void report_stored(LaneListener& listener, Instant now);
  std::optional<LinkStop> judge_failure();
  void suspect_refused_batch();

  LinkId link_;
  std::deque<Parcel> parcels_;
  std::size_t weight_ = 0;
  SourceOffset read_to_;
  SourceOffset reported_to_;
  SourceOffset suspect_until_;

  std::size_t sent_ = 0;  // The first so many parcels.
  std::size_t sent_weight_ = 0;
  std::size_t unreported_ = 0;
  std::size_t window_limit_;
  bool failed_ = false;

  std::uint64_t producer_ = 0;
  bool known_to_broker_ = false;  // The broker holds this producer's sequence for the partition.
  Instant moved_at_;
};

}  // namespace twinlog::mirror
