#include "engine/transactions/transaction.h"

#include <algorithm>

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"

namespace twinlog::engine {
namespace {

using protocol::tagged;

constexpr std::array<std::string_view, 8> state_names{"Empty",        "Ongoing",          "PrepareCommit",
                                                      "PrepareAbort", "CompleteCommit",   "CompleteAbort",
                                                      "Dead",         "PrepareEpochFence"};

constexpr protocol::Format value_format{.version = 1, .flexible = true};
constexpr std::int16_t bumping_client_version = 2;

struct Key {
  std::int16_t version = 0;
  std::string transactional_id;

  static void fields(auto& m, auto& field) { protocol::each(field, m.version, m.transactional_id); }
};

struct Value {
  struct Topic {
    std::string name;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { protocol::each(field, m.name, m.partitions); }
  };

  std::int16_t version = value_format.version;
  Producer producer;
  std::int32_t timeout_ms = 0;
  TransactionState state{};
  std::optional<std::vector<Topic>> topics;
  Timestamp updated_at;
  Timestamp started_at;
  Producer predecessor;
  ProducerId next_producer_id;
  std::int16_t client_version = 0;

  static void fields(auto& m, auto& field) {
    field(m.version);
    field(m.producer.id);
    field(m.producer.epoch);
    field(m.timeout_ms);
    field(m.state);
    field(m.topics);
    field(m.updated_at);
    field(m.started_at);
    field(m.predecessor.id, tagged(0));
    field(m.next_producer_id, tagged(1));
    field(m.client_version, tagged(2));
    field(m.predecessor.epoch, tagged(1000));  // Ours. Kafka forgets it at a restart.
  }
};

}  // namespace

std::string_view name(TransactionState state) { return state_names.at(static_cast<std::size_t>(state)); }

bool is_transaction_state_name(std::string_view text) { return std::ranges::count(state_names, text) > 0; }

std::string encode_transaction_key(const std::string& transactional_id) {
  return protocol::encode(Key{.transactional_id = transactional_id}, {});
}

std::string decode_transaction_key(std::string_view key) {
  auto decoded = protocol::decode<Key>(Bytes{std::string{key}}, {});
  if (decoded.version != 0)
    throw Error(ErrorKind::malformed, "a transaction's key has the unknown version {}", decoded.version);
  return std::move(decoded.transactional_id);
}

std::string encode_transaction(const Transaction& transaction) {
  std::vector<Value::Topic> topics;
  for (const auto& [topic, partition] : transaction.partitions) {
    if (topics.empty() || topics.back().name != topic) topics.push_back({topic});
    topics.back().partitions.push_back(partition);
  }
  const Value value{
      .producer = transaction.producer,
      .timeout_ms = static_cast<std::int32_t>(transaction.timeout.count()),
      .state = transaction.state,
      .topics = std::move(topics),
      .updated_at = transaction.updated_at,
      .started_at = transaction.started_at,
      .predecessor = transaction.predecessor,
      .next_producer_id = transaction.next_producer_id,
      .client_version = transaction.epoch_per_transaction ? bumping_client_version : std::int16_t{0}};
  return protocol::encode(value, value_format);
}

Transaction decode_transaction(std::string_view value) {
  const auto version = BinaryReader{value}.big_endian<std::int16_t>();
  if (version != value_format.version)
    throw Error(ErrorKind::malformed, "a transaction has the unknown version {}", version);
  const auto decoded = protocol::decode<Value>(Bytes{std::string{value}}, value_format);
  if (decoded.state < TransactionState::empty || decoded.state > TransactionState::complete_abort) {
    throw Error(ErrorKind::malformed, "a transaction has the unknown state {}",
                static_cast<int>(decoded.state));
  }
  Transaction transaction{.producer = decoded.producer,
                          .timeout = Duration{decoded.timeout_ms},
                          .state = decoded.state,
                          .started_at = decoded.started_at,
                          .updated_at = decoded.updated_at,
                          .predecessor = decoded.predecessor,
                          .next_producer_id = decoded.next_producer_id,
                          .epoch_per_transaction = decoded.client_version >= bumping_client_version};
  for (const Value::Topic& topic : decoded.topics.value_or(std::vector<Value::Topic>{})) {
    for (const std::int32_t index : topic.partitions) transaction.partitions.insert({topic.name, index});
  }
  return transaction;
}

}  // namespace twinlog::engine
