#pragma once

// The rules for one transactional id. They do no I/O and read no clock. The coordinator stores a
// transition's new state, applies it, and only then responds. An error carries no new state.
//
//   empty -> ongoing -> prepare_commit -> complete_commit -> ongoing ...
//                    -> prepare_abort  -> complete_abort  -> ongoing ...

#include <span>

#include "common/protocol/error_code.h"
#include "engine/transactions/transaction.h"

namespace twinlog::engine {

struct TransitionInput {
  const Transaction* current = nullptr;  // Null for an id that is not known.
  Timestamp now;
  ProducerId spare_id;  // One never given out. Known if needs_spare_id(current).
};

struct Transition {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  std::optional<Transaction> next;
  Producer producer;          // What the client is to use from now on.
  bool decide_again = false;  // The request goes on once `next` has been completed.
};

bool needs_spare_id(const Transaction* current);

// Gives the id to a producer, aborting what its last owner left open. `held` is unknown for a new
// owner, and is what it holds for one that recovers from an error.
Transition initialize(const TransitionInput& input, Producer held, Duration timeout);
Transition add_partitions(const TransitionInput& input, Producer producer,
                          std::span<const TopicPartition> names);
// Whether the producer may write to the partition now.
protocol::ErrorCode verify(const Transaction* current, Producer producer, const TopicPartition& name);
// With `bump` (KIP-890), the transaction takes its epoch with it, so nothing late can reach the next.
Transition end(const TransitionInput& input, Producer producer, bool commit, bool bump);
// Aborts the transaction and fences its producer, if its time is up.
Transition time_out(const TransitionInput& input);
// What a prepared transaction becomes once its markers are written.
Transaction completed(Transaction prepared, Timestamp now);

bool timed_out(const Transaction& transaction, Timestamp now);
bool expired(const Transaction& transaction, Timestamp now, Duration id_expiration);

}  // namespace twinlog::engine
