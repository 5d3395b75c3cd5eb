#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/base/clock.h"
#include "common/base/ids.h"

namespace twinlog::engine {

struct Producer {
  ProducerId id;
  ProducerEpoch epoch;

  friend bool operator==(Producer, Producer) = default;
};

// Numbered as in __transaction_state.
enum class TransactionState : std::int8_t {
  empty,
  ongoing,
  prepare_commit,
  prepare_abort,
  complete_commit,
  complete_abort,
};

// As Kafka spells it, such as "PrepareCommit".
std::string_view name(TransactionState state);
// Also true of "Dead" and "PrepareEpochFence", which Kafka names and never stores.
bool is_transaction_state_name(std::string_view text);

// All that is known of one transactional id.
struct Transaction {
  Producer producer;
  Duration timeout{0};
  TransactionState state = TransactionState::empty;
  std::set<TopicPartition> partitions;
  Timestamp started_at = no_timestamp;
  Timestamp updated_at = no_timestamp;
  // What the present owner held before its last bump, so that it may repeat a request whose response it
  // missed. Unknown after a new owner has taken over.
  Producer predecessor;
  ProducerId next_producer_id;  // Takes over on completion, when the epochs have run out.
  bool epoch_per_transaction = false;

  // Decided, with markers still to be written.
  [[nodiscard]] bool prepared() const {
    return state == TransactionState::prepare_commit || state == TransactionState::prepare_abort;
  }
  friend bool operator==(const Transaction&, const Transaction&) = default;
};

// The records of __transaction_state, in Kafka's formats. The decoders throw ErrorKind::malformed.
std::string encode_transaction_key(const std::string& transactional_id);
std::string decode_transaction_key(std::string_view key);
std::string encode_transaction(const Transaction& transaction);
Transaction decode_transaction(std::string_view value);

}  // namespace twinlog::engine
