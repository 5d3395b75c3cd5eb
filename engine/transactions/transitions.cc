#include "engine/transactions/transitions.h"

#include <limits>

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using State = TransactionState;

// The one epoch above it is kept for the markers that fence it.
constexpr ProducerEpoch last_usable_epoch{std::numeric_limits<std::int16_t>::max() - 1};

ProducerEpoch successor(ProducerEpoch epoch) {
  return ProducerEpoch{static_cast<std::int16_t>(epoch.value + 1)};
}

bool is_predecessor(const Transaction& transaction, Producer producer) {
  return producer.id.known() && producer == transaction.predecessor;
}

ErrorCode check_owner(const Transaction* current, Producer producer) {
  if (current == nullptr || current->producer.id != producer.id)
    return ErrorCode::invalid_producer_id_mapping;
  if (current->producer.epoch != producer.epoch) return ErrorCode::producer_fenced;
  return current->prepared() ? ErrorCode::concurrent_transactions : ErrorCode::none;
}

Transition prepare(const TransitionInput& input, bool commit, bool bump) {
  Transaction next = *input.current;
  if (next.state != State::ongoing) next.started_at = input.now;
  next.state = commit ? State::prepare_commit : State::prepare_abort;
  next.updated_at = input.now;
  next.epoch_per_transaction = bump;
  next.predecessor = bump ? next.producer : Producer{};
  if (bump) {
    if (needs_spare_id(&next)) next.next_producer_id = input.spare_id;
    next.producer.epoch = successor(next.producer.epoch);
  }
  const Producer afterwards = completed(next, input.now).producer;
  return {.next = std::move(next), .producer = afterwards};
}

// A request to end a transaction that has been decided already.
Transition repeat_end(const TransitionInput& input, bool commit) {
  const Transaction& current = *input.current;
  const Transaction afterwards = current.prepared() ? completed(current, input.now) : current;
  if (afterwards.state != (commit ? State::complete_commit : State::complete_abort)) {
    return {ErrorCode::invalid_txn_state};
  }
  if (current.prepared()) return {ErrorCode::concurrent_transactions};
  return {.producer = current.producer};
}

}  // namespace

bool needs_spare_id(const Transaction* current) {
  return current == nullptr || current->producer.epoch >= last_usable_epoch;
}

Transition initialize(const TransitionInput& input, Producer held, Duration timeout) {
  const Transaction* current = input.current;
  const bool repeated = current != nullptr && is_predecessor(*current, held);
  if (current != nullptr) {
    if (held.id.known() && held != current->producer && !repeated) return {ErrorCode::producer_fenced};
    if (current->prepared()) return {ErrorCode::concurrent_transactions};
    if (current->state == State::ongoing) {
      Transition abort = prepare(input, false, true);
      if (!held.id.known()) abort.next->predecessor = {};
      abort.decide_again = true;
      return abort;
    }
  }
  Transaction next{.timeout = timeout, .updated_at = input.now};
  if (current != nullptr) next.predecessor = held;
  if (repeated) {
    next.producer = current->producer;
  } else if (needs_spare_id(current)) {
    next.producer = {input.spare_id, ProducerEpoch{0}};
  } else {
    next.producer = {current->producer.id, successor(current->producer.epoch)};
  }
  return {.next = next, .producer = next.producer};
}

Transition add_partitions(const TransitionInput& input, Producer producer,
                          std::span<const TopicPartition> names) {
  if (const ErrorCode refusal = check_owner(input.current, producer); refusal != ErrorCode::none) {
    return {refusal};
  }
  Transaction next = *input.current;
  if (next.state != State::ongoing) next.started_at = input.now;
  next.state = State::ongoing;
  next.predecessor = {};  // The owner has shown that it knows its epoch.
  next.partitions.insert(names.begin(), names.end());
  if (next == *input.current) return {.producer = producer};
  next.updated_at = input.now;
  return {.next = std::move(next), .producer = producer};
}

ErrorCode verify(const Transaction* current, Producer producer, const TopicPartition& name) {
  const ErrorCode refusal = check_owner(current, producer);
  if (refusal != ErrorCode::none) return refusal;
  return current->partitions.contains(name) ? ErrorCode::none : ErrorCode::transaction_abortable;
}

Transition end(const TransitionInput& input, Producer producer, bool commit, bool bump) {
  const Transaction* current = input.current;
  if (bump && current != nullptr && current->state != State::empty && is_predecessor(*current, producer)) {
    return repeat_end(input, commit);
  }
  const ErrorCode refusal = check_owner(current, producer);
  if (refusal != ErrorCode::none && refusal != ErrorCode::concurrent_transactions) return {refusal};
  if (current->state == State::ongoing) return prepare(input, commit, bump);
  if (!bump) return repeat_end(input, commit);

  // A producer that cannot tell whether its writes arrived aborts all the same, to fence them.
  if (current->prepared()) return {ErrorCode::producer_fenced};
  return commit ? Transition{ErrorCode::invalid_txn_state} : prepare(input, false, true);
}

Transition time_out(const TransitionInput& input) {
  if (input.current == nullptr || !timed_out(*input.current, input.now)) return {};
  return prepare(input, false, true);
}

Transaction completed(Transaction prepared, Timestamp now) {
  prepared.state = prepared.state == State::prepare_commit ? State::complete_commit : State::complete_abort;
  prepared.partitions.clear();
  prepared.updated_at = now;
  if (prepared.next_producer_id.known()) prepared.producer = {prepared.next_producer_id, ProducerEpoch{0}};
  prepared.next_producer_id = {};
  return prepared;
}

bool timed_out(const Transaction& transaction, Timestamp now) {
  return transaction.state == State::ongoing && now - transaction.started_at > transaction.timeout;
}

bool expired(const Transaction& transaction, Timestamp now, Duration id_expiration) {
  return transaction.state != State::ongoing && !transaction.prepared() &&
         now - transaction.updated_at >= id_expiration;
}

}  // namespace twinlog::engine
