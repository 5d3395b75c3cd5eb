#include "engine/replica/producer_states.h"

#include <algorithm>

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr std::size_t batches_remembered = 5;

struct Saved {
  std::vector<ProducerState> producers;
  std::vector<AbortedTransaction> aborted;

  static void fields(auto& m, auto& field) { protocol::each(field, m.producers, m.aborted); }
};

bool follows(const ProducerState* producer, const records::ProducerStamp& stamp, SequenceRule rule) {
  if (producer == nullptr) return rule == SequenceRule::any_start || stamp.sequence == Sequence{0};
  if (stamp.epoch != producer->epoch) return stamp.sequence == Sequence{0};
  return stamp.sequence == advance(producer->last_sequence(), 1);
}

}  // namespace

const ProducerState* ProducerStates::find(ProducerId id) const {
  const auto found = producers_.find(id);
  return found == producers_.end() ? nullptr : &found->second;
}

const RecentBatch* ProducerStates::find_duplicate(const records::BatchHeader& header) const {
  const ProducerState* producer = find(header.producer.id);
  if (producer == nullptr || producer->epoch != header.producer.epoch || !header.producer.sequence.known()) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(producer->recent, [&](const RecentBatch& batch) {
    return batch.first_sequence == header.producer.sequence &&
           batch.end_offset - batch.base_offset == header.record_count;
  });
  return found == producer->recent.end() ? nullptr : &*found;
}

ErrorCode ProducerStates::check(const records::BatchHeader& header, SequenceRule rule) const {
  if (!header.producer.id.known()) return ErrorCode::none;
  const ProducerState* producer = find(header.producer.id);
  if (producer != nullptr && header.producer.epoch < producer->epoch)
    return ErrorCode::invalid_producer_epoch;
  if (rule != SequenceRule::unchecked && !follows(producer, header.producer, rule)) {
    return ErrorCode::out_of_order_sequence_number;
  }
  if (producer != nullptr && producer->transaction_start.known() && !header.transactional) {
    return ErrorCode::invalid_txn_state;
  }
  return ErrorCode::none;
}

ErrorCode ProducerStates::check(const records::Marker& marker) const {
  const ProducerState* producer = find(marker.producer_id);
  if (producer == nullptr) return ErrorCode::none;
  if (marker.producer_epoch < producer->epoch) return ErrorCode::invalid_producer_epoch;
  if (marker.coordinator_epoch < producer->coordinator_epoch)
    return ErrorCode::transaction_coordinator_fenced;
  return ErrorCode::none;
}

Offset ProducerStates::first_unstable(Offset otherwise) const {
  return open_transactions_.empty() ? otherwise : *open_transactions_.begin();
}

std::vector<AbortedTransaction> ProducerStates::aborted_between(Offset from, Offset end) const {
  std::vector<AbortedTransaction> found;
  for (auto each = std::ranges::lower_bound(aborted_, from, {}, &AbortedTransaction::marker_offset);
       each != aborted_.end(); ++each) {
    if (each->first_offset < end) found.push_back(*each);
    if (each->stable_offset >= end) break;
  }
  return found;
}

std::set<Offset> ProducerStates::last_batch_ends() const {
  std::set<Offset> ends;
  for (const auto& [id, producer] : producers_) {
    ends.insert(producer.recent.empty() ? producer.marker_end : producer.recent.back().end_offset);
  }
  return ends;
}

void ProducerStates::expire(Timestamp now, Duration limit) {
  for (auto& [id, producer] : producers_) {
    if (producer.idle_since == no_timestamp) producer.idle_since = now;
  }
  std::erase_if(producers_, [&](const auto& entry) {
    return !entry.second.transaction_start.known() && now - entry.second.idle_since >= limit;
  });
}

void ProducerStates::forget_aborted_before(Offset offset) {
  aborted_.erase(aborted_.begin(),
                 std::ranges::lower_bound(aborted_, offset, {}, &AbortedTransaction::marker_offset));
}

void ProducerStates::apply(const records::Batch& batch) {
  const records::BatchHeader& header = batch.header();
  if (!header.producer.id.known()) return;
  ProducerState& producer = producers_[header.producer.id];
  if (producer.epoch != header.producer.epoch) producer.recent.clear();
  producer.id = header.producer.id;
  producer.epoch = header.producer.epoch;
  producer.last_timestamp = header.max_timestamp;
  producer.idle_since = no_timestamp;

  if (header.control) {
    producer.marker_end = header.end_offset();
    if (const auto marker = read_marker(batch)) end_transaction(producer, *marker, header.base_offset);
    return;
  }
  if (producer.recent.size() >= batches_remembered) producer.recent.erase(producer.recent.begin());
  producer.recent.push_back(
      {header.producer.sequence, header.base_offset, header.end_offset(), header.max_timestamp});
  if (header.transactional && !producer.transaction_start.known()) {
    producer.transaction_start = header.base_offset;
    open_transactions_.insert(header.base_offset);
  }
}

void ProducerStates::end_transaction(ProducerState& producer, const records::Marker& marker,
                                     Offset marker_offset) {
  producer.coordinator_epoch = marker.coordinator_epoch;
  const Offset start = std::exchange(producer.transaction_start, Offset{});
  open_transactions_.erase(start);
  if (start.known() && !marker.commit) {
    aborted_.push_back({producer.id, start, marker_offset, first_unstable(marker_offset + 1)});
  }
}

Bytes ProducerStates::save() const {
  Saved saved{.aborted = aborted_};
  for (const auto& [id, producer] : producers_) saved.producers.push_back(producer);
  return Bytes{protocol::encode(saved, {})};
}

void ProducerStates::restore(const Bytes& saved) {
  Saved read = saved.empty() ? Saved{} : protocol::decode<Saved>(saved, {});
  producers_.clear();
  open_transactions_.clear();
  aborted_ = std::move(read.aborted);
  for (const ProducerState& producer : read.producers) {
    if (producer.transaction_start.known()) open_transactions_.insert(producer.transaction_start);
    producers_[producer.id] = producer;
  }
}

}  // namespace twinlog::engine
