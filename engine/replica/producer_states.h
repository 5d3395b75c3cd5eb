#pragma once

#include <map>
#include <set>

#include "common/protocol/error_code.h"
#include "common/records/marker.h"
#include "engine/log/aborted_transaction.h"
#include "engine/log/log.h"

namespace twinlog::engine {

struct RecentBatch {
  Sequence first_sequence;
  Offset base_offset;
  Offset end_offset;
  Timestamp timestamp = no_timestamp;

  [[nodiscard]] Sequence last_sequence() const {
    return first_sequence.known() ? advance(first_sequence, end_offset - base_offset - 1) : Sequence{};
  }

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.first_sequence, m.base_offset, m.end_offset, m.timestamp);
  }
};

// What one partition knows of one producer id.
struct ProducerState {
  ProducerId id;
  ProducerEpoch epoch;
  std::int32_t coordinator_epoch = -1;
  Timestamp last_timestamp = no_timestamp;
  Timestamp idle_since = no_timestamp;  // By the clock: the first sweep that followed its last batch.
  Offset transaction_start;             // Unknown while none is open.
  Offset marker_end;                    // Of its last marker.
  std::vector<RecentBatch> recent;      // Its last five in this epoch, oldest first.

  [[nodiscard]] Sequence last_sequence() const {
    return recent.empty() ? Sequence{} : recent.back().last_sequence();
  }

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.id, m.epoch, m.coordinator_epoch, m.last_timestamp, m.idle_since,
                   m.transaction_start, m.marker_end, m.recent);
  }
};

// How a batch's sequence is checked.
enum class SequenceRule : std::uint8_t {
  any_start,   // A producer that is not known may start anywhere.
  zero_start,  // Transactions of version 2, where each has an epoch of its own.
  unchecked,   // The coordinators' own batches, which have none.
};

// The producers and transactions of one partition, derived from its batches. Does no I/O.
class ProducerStates final : public LogState {
 public:
  // The original, if the batch duplicates one of its producer's last five.
  [[nodiscard]] const RecentBatch* find_duplicate(const records::BatchHeader& header) const;
  [[nodiscard]] protocol::ErrorCode check(const records::BatchHeader& header, SequenceRule rule) const;
  [[nodiscard]] protocol::ErrorCode check(const records::Marker& marker) const;

  [[nodiscard]] const std::map<ProducerId, ProducerState>& all() const { return producers_; }
  [[nodiscard]] const ProducerState* find(ProducerId id) const;
  // Where the oldest open transaction starts, or else `otherwise`.
  [[nodiscard]] Offset first_unstable(Offset otherwise) const;
  // The aborted transactions that overlap the range.
  [[nodiscard]] std::vector<AbortedTransaction> aborted_between(Offset from, Offset end) const;
  // The end offsets of the batches from which this state could be rebuilt.
  [[nodiscard]] std::set<Offset> last_batch_ends() const;

  // Forgets producers with no open transaction that have written nothing for `limit`. It goes by the
  // clock and not by record timestamps, so that copying old records stays idempotent.
  void expire(Timestamp now, Duration limit);
  // For when the log holds no aborted record before `offset` any more.
  void forget_aborted_before(Offset offset);

  void apply(const records::Batch& batch) override;
  [[nodiscard]] Bytes save() const override;
  void restore(const Bytes& saved) override;

 private:
  void end_transaction(ProducerState& producer, const records::Marker& marker, Offset marker_offset);

  std::map<ProducerId, ProducerState> producers_;
  std::set<Offset> open_transactions_;
  std::vector<AbortedTransaction> aborted_;  // In the order of their markers.
};

}  // namespace twinlog::engine
