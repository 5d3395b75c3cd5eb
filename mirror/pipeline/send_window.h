#pragma once

#include <deque>
#include <optional>

#include "common/base/require.h"
#include "common/protocol/error_code.h"
#include "mirror/pipeline/pending_batch.h"
#include "mirror/pipeline/pipeline.h"

namespace twinlog::mirror {

// One link's batches between the fetch and the target's response: which may go now, with which sequence,
// and what a response means. Does no I/O and reads no clock.
//
// Batches are pipelined while the broker is known to hold our sequence, because it then refuses all
// that follow a refused one. A refused batch is halved until it passes or is a single record.
//
// A broker serves one request after another, so tiny batches would queue up there once it is late, or
// when a steady stream comes in a burst. They wait here instead, and go as one.
class SendWindow {
 public:
  // A broker forgets a quiet producer after a day by default; its operator may have lowered that.
  static constexpr Duration trusted_silence{60'000};
  // The target is late when a response takes longer than this and two round trips.
  static constexpr Duration least_late_after{1};
  // A link is in a steady stream for so long after each acknowledgement.
  static constexpr Duration steady_for{100};

  // With an unknown producer id, batches go one at a time and carry none.
  explicit SendWindow(records::ProducerStamp producer, bool keeps_offsets = false, Duration round_trip = {},
                      std::size_t write_bytes = default_write_bytes)
      : keeps_offsets_(keeps_offsets),
        write_bytes_(write_bytes),
        late_after_(least_late_after + (2 * round_trip)),
        acknowledged_(producer),
        next_(producer) {}

  // The next batches belong to this producer's transaction. REQUIRES: none is in flight.
  void continue_in_transaction(records::ProducerStamp producer);
  [[nodiscard]] Sequence acknowledged_sequence() const { return acknowledged_.sequence; }

  void push(PendingBatch pending, Instant now);
  // The first reason given stands, unless a write fails after it.
  void end_after_queued(LinkStop stop);
  void end_now(LinkStop stop);

  // The next batch, restamped and now in flight. Null if none may go.
  // One above `largest` goes in parts, unless it is a single record.
  const records::Batch* send(Instant now, std::optional<std::size_t> largest = {});
  [[nodiscard]] bool can_send(Instant now) const;
  // At most this large is the next batch. REQUIRES: one can be sent.
  [[nodiscard]] std::size_t next_size() const;
  // Whether it was refused before, so that it needs a request of its own. REQUIRES: the same.
  [[nodiscard]] bool is_next_suspect() const {
    require(sent_ < batches_.size());
    return batches_[sent_].suspect;
  }

  // Each of these completes the oldest batch in flight.
  // Returns nothing for a batch that landed after a refused one.
  std::vector<Run> accepted(TargetOffset base, Instant now);
  // If all batches of a request of several were refused, the fault may be the request's and not this batch's.
  void refused(protocol::ErrorCode code, const std::optional<std::string>& message, bool with_others = false);
  void fail_without_response(LinkStop stop);

  // Why the link has stopped, once nothing is left to wait for.
  [[nodiscard]] std::optional<LinkStop> ended() const;
  [[nodiscard]] bool is_ending() const { return stop_.has_value() || fault_.has_value(); }
  // Known if the batches from this record on were dropped to save memory. The link then ends.
  [[nodiscard]] SourceOffset dropped_from() const { return dropped_from_; }
  [[nodiscard]] bool empty() const { return batches_.empty(); }
  [[nodiscard]] std::int64_t pending_batches() const { return std::ssize(batches_); }
  // Tiny batches come faster than the target takes them. Those that are left in the source can be joined.
  [[nodiscard]] bool is_clogged() const {
    return pending_batches() >= far_behind && is_tiny(batches_.back().batch.header());
  }
  [[nodiscard]] bool has_in_flight() const { return in_flight_ > 0; }
  // REQUIRES: not empty.
  [[nodiscard]] SourceOffset oldest_offset() const {
    require(!empty());
    return batches_.front().spans.front().first;
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // REQUIRES: a batch is in flight.
  [[nodiscard]] const records::BatchHeader& oldest_header() const {
    require(has_in_flight());
    return batches_.front().batch.header();
  }

 private:
  struct Fault {
    protocol::ErrorCode code{};
    LinkStop stop;
    bool is_shared = false;
  };

  [[nodiscard]] bool must_go_alone(const PendingBatch& pending, Instant now) const;
  [[nodiscard]] bool is_target_late(Instant now) const;
  [[nodiscard]] bool is_next_waiting() const { return sent_ + waiting_ == batches_.size(); }
  void join_waiting();
  void note_failure(Fault fault);
  void answered_after_fault();
  bool try_split(std::size_t index, bool suspect);
  void drop_after(std::size_t index, SourceOffset first);

  std::deque<PendingBatch> batches_;  // Not yet acknowledged; the first `sent_` have been sent.
  std::size_t bytes_ = 0;
  std::size_t sent_ = 0;
  std::size_t in_flight_ = 0;
  std::size_t waiting_ = 0;  // The last so many are tiny, and are to be joined.
  bool one_goes_alone_ = false;
  bool transactional_ = false;
  bool keeps_offsets_;
  std::size_t write_bytes_;
  Duration late_after_;
  records::ProducerStamp acknowledged_;  // For the first of `batches_`.
  records::ProducerStamp next_;          // For the first that is unsent.
  std::optional<Instant> last_accepted_;
  std::size_t largest_accepted_ = 0;
  std::optional<std::size_t> smallest_too_large_;
  std::optional<Fault> fault_;  // Of the first batch, while later ones are still in flight.
  std::optional<LinkStop> stop_;
  bool sends_no_more_ = false;
  SourceOffset dropped_from_;
};

}  // namespace twinlog::mirror
