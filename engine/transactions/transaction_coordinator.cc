#include "engine/transactions/transaction_coordinator.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"
#include "engine/metadata/metadata.h"
#include "engine/partition/partitions.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;
using protocol::ErrorCode;

constexpr Duration write_timeout = 30s;
constexpr std::size_t longest_id = std::numeric_limits<std::int16_t>::max();

bool is_valid(const std::string& id) { return !id.empty() && id.size() <= longest_id; }

void replay_into(std::map<std::string, Transaction>& transactions, const records::Batch& batch) {
  records::RecordReader reader{batch};
  while (const records::Record* record = reader.next()) {
    if (batch.header().control || !record->key) continue;
    const std::string id = decode_transaction_key(*record->key);
    if (record->value) {
      transactions[id] = decode_transaction(*record->value);
    } else {
      transactions.erase(id);
    }
  }
}

}  // namespace

// Keeps other requests for the id waiting, for as long as it lives.
class TransactionCoordinator::Turn {
 public:
  Turn(TransactionCoordinator& owner, const std::string& id)
      : owner_(&owner), entry_(owner.busy_.insert(id).first) {}
  ~Turn() {
    owner_->busy_.erase(entry_);
    owner_->turn_ended_.notify();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  TransactionCoordinator* owner_;
  std::set<std::string>::iterator entry_;
};

TransactionCoordinator::TransactionCoordinator(Metadata& metadata, Partitions& partitions)
    : metadata_(&metadata), partitions_(&partitions) {
  load();
}

void TransactionCoordinator::load() {
  try {
    for (const auto& [name, partition] : partitions_->all()) {
      if (name.topic != transactions_topic) continue;
      partition->replay([this](const records::Batch& batch) { replay_into(transactions_, batch); });
    }
  } catch (const Error& fault) {
    transactions_.clear();
    log::trouble("loading transactions", fmt::format("transactions are not available: {}", fault.what()));
    return;
  }
  log::resolved("loading transactions", "transactions are available");
  loaded_ = true;
  abort_orphans();
}

// A loss of power can take a transaction's state and leave its records, which would hold readers back
// for ever. This node is the only coordinator, so what it does not know of is nobody's.
void TransactionCoordinator::abort_orphans() {
  std::set<std::pair<ProducerId, TopicPartition>> known;
  for (const auto& [id, transaction] : transactions_) {
    for (const TopicPartition& name : transaction.partitions) known.emplace(transaction.producer.id, name);
  }
  for (const auto& [name, partition] : partitions_->all()) {
    for (const auto& [id, producer] : partition->producers().all()) {
      if (!producer.transaction_start.known() || known.contains({id, name})) continue;
      log::warning("aborting the transaction of producer {} at offset {} of {}: its state was lost", id.value,
                   producer.transaction_start.value, to_string(name));
      partitions_->append_marker(name, {id, producer.epoch, false, std::max(producer.coordinator_epoch, 0)},
                                 wall_now());
    }
  }
}

const Transaction* TransactionCoordinator::find(const std::string& id) const {
  const auto found = transactions_.find(id);
  return found == transactions_.end() ? nullptr : &found->second;
}

std::shared_ptr<Partition> TransactionCoordinator::home_of(const std::string& id) const {
  const Topic* topic = metadata_->image().find_topic(transactions_topic);
  return topic == nullptr ? nullptr : partitions_->find({topic->name, partition_for_key(*topic, id)});
}

Task<TransactionCoordinator::Answer> TransactionCoordinator::initialize(const std::string& id, Producer held,
                                                                        Duration timeout) {
  if (!is_valid(id)) co_return Answer{ErrorCode::invalid_request};
  if (timeout <= 0ms || timeout > metadata_->config().transactions.max_timeout) {
    co_return Answer{ErrorCode::invalid_transaction_timeout};
  }
  const std::string topic{transactions_topic};
  if (!home_of(id)) co_await metadata_->ensure_topic(topic);
  const Rule rule = [&](const Situation& situation) { return engine::initialize(situation, held, timeout); };
  co_return co_await run(id, rule);
}

Task<TransactionCoordinator::Answer> TransactionCoordinator::add(const std::string& id, Producer producer,
                                                                 const std::vector<TopicPartition>& names) {
  const Rule rule = [&](const Situation& situation) { return add_partitions(situation, producer, names); };
  co_return co_await run(id, rule);
}

Task<TransactionCoordinator::Answer> TransactionCoordinator::end(const std::string& id, Producer producer,
                                                                 bool commit, bool bump) {
  const Rule rule = [&](const Situation& situation) {
    return engine::end(situation, producer, commit, bump);
  };
  co_return co_await run(id, rule);
}

Task<ErrorCode> TransactionCoordinator::admit(const std::string& id, Producer producer,
                                              const TopicPartition& name, bool add) {
  if (!busy_.contains(id) && verify(find(id), producer, name) == ErrorCode::none) co_return ErrorCode::none;
  const Rule rule = [&](const Situation& situation) {
    return add ? add_partitions(situation, producer, {&name, 1})
               : Transition{verify(situation.current, producer, name)};
  };
  const Answer answer = co_await run(id, rule);
  co_return answer.error;
}

Task<TransactionCoordinator::Answer> TransactionCoordinator::run(const std::string& id, const Rule& rule) {
  if (!is_valid(id)) co_return Answer{ErrorCode::invalid_request};
  if (!loaded_) co_return Answer{ErrorCode::coordinator_not_available};
  while (busy_.contains(id)) co_await turn_ended_.wait();
  const Turn turn{*this, id};
  co_await finish(id);
  Transition transition;
  do {
    transition = co_await take_step(id, rule);
  } while (transition.decide_again);
  co_return Answer{transition.error, transition.producer};
}

Task<Transition> TransactionCoordinator::take_step(const std::string& id, const Rule& rule) {
  Situation situation{.current = find(id), .now = wall_now()};
  Transition transition = rule(situation);
  if (transition.next && needs_spare_id(situation.current)) {  // Spent only on a request that passes.
    situation.spare_id = co_await metadata_->next_producer_id();
    if (!situation.spare_id.known()) co_return Transition{ErrorCode::coordinator_not_available};
    transition = rule(situation);
  }
  if (transition.next) {
    const bool stored = co_await store(id, std::move(transition.next));
    if (!stored) co_return Transition{ErrorCode::coordinator_not_available};
    co_await finish(id);
  }
  co_return transition;
}

// Memory follows the log at once, as a replay would, even if the wait for the disk then fails.
Task<bool> TransactionCoordinator::store(const std::string& id, std::optional<Transaction> next) {
  const std::shared_ptr<Partition> home = home_of(id);
  if (!home) co_return false;
  const std::string key = encode_transaction_key(id);
  std::optional<std::string> value;
  if (next) value = encode_transaction(*next);
  const Timestamp now = wall_now();
  records::BatchBuilder builder;
  builder.add({.timestamp = now, .key = key, .value = value});
  const Appended appended = home->append_internal(builder.finish(), now);
  if (appended.error != ErrorCode::none) co_return false;

  if (next) {
    transactions_[id] = std::move(*next);
  } else {
    transactions_.erase(id);
  }
  const ErrorCode error = co_await home->committed(appended.end_offset, steady_now() + write_timeout);
  co_return error == ErrorCode::none;
}

// Writes a prepared transaction's markers and completes it. After a failure it stays prepared, and the
// next call writes them all again, which changes nothing where they had arrived.
Task<> TransactionCoordinator::finish(const std::string& id) {
  const Transaction* transaction = find(id);
  if (transaction == nullptr || !transaction->prepared()) co_return;
  const std::shared_ptr<Partition> home = home_of(id);
  if (!home) co_return;
  const Instant deadline = steady_now() + write_timeout;
  const ErrorCode decision_error = co_await home->committed(home->end_offset(), deadline);
  if (decision_error != ErrorCode::none) co_return;

  const records::Marker marker{transaction->producer.id, transaction->producer.epoch,
                               transaction->state == TransactionState::prepare_commit,
                               home->spec().leader_epoch.value};
  std::vector<std::pair<std::shared_ptr<Partition>, Offset>> written;
  for (const TopicPartition& name : transaction->partitions) {
    const Appended appended = partitions_->append_marker(name, marker, wall_now());
    if (appended.error == ErrorCode::kafka_storage_error) co_return;
    if (appended.error == ErrorCode::none) written.emplace_back(partitions_->find(name), appended.end_offset);
  }
  for (const auto& [partition, end_offset] : written) {
    const ErrorCode error = co_await partition->committed(end_offset, deadline);
    if (error != ErrorCode::none) co_return;
  }
  std::optional<Transaction> next = completed(*transaction, wall_now());
  co_await store(id, std::move(next));
}

Task<> TransactionCoordinator::keep_time() {
  const TransactionConfig& config = metadata_->config().transactions;
  for (Instant last_expiry = steady_now();;) {
    if (!loaded_) load();
    const bool may_expire = steady_now() - last_expiry >= config.expiration_check_interval;
    if (may_expire) last_expiry = steady_now();
    const Timestamp now = wall_now();
    std::vector<std::string> due;
    for (const auto& [id, each] : transactions_) {
      if (each.prepared() || timed_out(each, now) ||
          (may_expire && expired(each, now, config.id_expiration))) {
        due.push_back(id);
      }
    }
    for (const std::string& id : due) co_await look_after(id);
    co_await io::sleep_for(std::clamp<Duration>(config.abort_check_interval, 10ms, 10s));
  }
}

Task<> TransactionCoordinator::look_after(const std::string& id) {
  if (busy_.contains(id)) co_return;
  const Turn turn{*this, id};
  const Transaction* transaction = find(id);
  if (transaction == nullptr) co_return;
  if (expired(*transaction, wall_now(), metadata_->config().transactions.id_expiration)) {
    co_await store(id, std::nullopt);
  } else if (timed_out(*transaction, wall_now())) {
    log::info("aborting the transaction of {}, which has been open for more than its {} ms", id,
              transaction->timeout.count());
    const Rule rule = time_out;
    co_await take_step(id, rule);
  } else {
    co_await finish(id);
  }
}

}  // namespace twinlog::engine
