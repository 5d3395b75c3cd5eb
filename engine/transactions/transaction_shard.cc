#include "engine/transactions/transaction_shard.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"
#include "engine/transactions/txn_marker_sender.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;
using protocol::ErrorCode;

constexpr Duration write_timeout = 30s;
constexpr Duration marker_timeout = 10s;
constexpr Duration marker_pause = 50ms;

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
class TransactionShard::IdLock {
 public:
  IdLock(TransactionShard& owner, const std::string& id)
      : owner_(&owner), entry_(owner.busy_.insert(id).first) {}
  ~IdLock() {
    owner_->busy_.erase(entry_);
    owner_->unlocked_.notify();
  }
  IdLock(const IdLock&) = delete;
  IdLock& operator=(const IdLock&) = delete;

 private:
  TransactionShard* owner_;
  std::set<std::string>::iterator entry_;
};

TransactionShard::TransactionShard(std::shared_ptr<Partition> partition, Metadata& metadata,
                                   TxnMarkerSender& marker_sender)
    : partition_(std::move(partition)),
      epoch_(partition_->leader_epoch()),
      metadata_(&metadata),
      marker_sender_(&marker_sender),
      uncommitted_end_(partition_->end_offset()) {}

void TransactionShard::load() {
  partition_->replay(std::bind_front(&replay_into, std::ref(transactions_)));
  is_loaded_ = true;
}

Task<> TransactionShard::load_off_loop() {
  LogReplay stored = partition_->begin_replay(Offset{0});
  const std::function<void()> work = [&] {
    stored.run(std::bind_front(&replay_into, std::ref(transactions_)));
  };
  co_await io::offload(work, io::Pool::reading);
  is_loaded_ = true;
}

bool TransactionShard::is_current() const { return partition_->status(epoch_) == ErrorCode::none; }

ErrorCode TransactionShard::refusal() const {
  return is_current() ? ErrorCode::coordinator_not_available : ErrorCode::not_coordinator;
}

const Transaction* TransactionShard::find(const std::string& id) const {
  const auto found = transactions_.find(id);
  return found == transactions_.end() ? nullptr : &found->second;
}

bool TransactionShard::is_idle(const std::string& id) const {
  return !busy_.contains(id) && partition_->high_watermark() >= uncommitted_end_;
}

Task<bool> TransactionShard::wait_until_committed() {
  const ErrorCode error =
      co_await partition_->committed(uncommitted_end_, epoch_, steady_now() + write_timeout);
  co_return error == ErrorCode::none;
}

Task<TransactionResult> TransactionShard::run(const std::string& id, const Rule& rule) {
  while (busy_.contains(id)) co_await unlocked_.wait();
  const IdLock lock{*this, id};
  co_await finish(id);
  Transition transition;
  do {
    transition = co_await take_step(id, rule);
  } while (transition.decide_again);
  co_return TransactionResult{transition.error, transition.producer};
}

Task<Transition> TransactionShard::take_step(const std::string& id, const Rule& rule) {
  const bool committed = co_await wait_until_committed();
  if (!committed) co_return Transition{refusal()};
  TransitionInput input{.current = find(id), .now = wall_now()};
  Transition transition = rule(input);
  if (transition.next && needs_spare_id(input.current)) {  // Spent only on a request that passes.
    input.spare_id = co_await metadata_->next_producer_id();
    if (!input.spare_id.known()) co_return Transition{refusal()};
    transition = rule(input);
  }
  if (transition.next) {
    const bool stored = co_await store(id, std::move(transition.next));
    if (!stored) co_return Transition{refusal()};
    co_await finish(id);
  }
  co_return transition;
}

// Memory follows the log at once, as a replay would, even if the wait for the commit then fails.
Task<bool> TransactionShard::store(const std::string& id, std::optional<Transaction> next) {
  if (!is_current()) co_return false;
  const std::string key = encode_transaction_key(id);
  std::optional<std::string> value;
  if (next) value = encode_transaction(*next);
  const Timestamp now = wall_now();
  records::BatchBuilder builder;
  builder.add({.timestamp = now, .key = key, .value = value});
  const Appended appended = partition_->append_internal(builder.finish(), now);
  if (appended.error != ErrorCode::none) co_return false;

  if (next) {
    transactions_[id] = std::move(*next);
  } else {
    transactions_.erase(id);
  }
  const ErrorCode error = co_await partition_->committed(appended, steady_now() + write_timeout);
  if (error != ErrorCode::none) uncommitted_end_ = std::max(uncommitted_end_, appended.end_offset);
  co_return error == ErrorCode::none;
}

// Writes a prepared transaction's markers and completes it. After a failure it stays prepared, and the
// next call writes them all again, which changes nothing where they had arrived.
Task<> TransactionShard::finish(const std::string& id) {
  const Transaction* transaction = find(id);
  if (transaction == nullptr || !transaction->prepared()) co_return;
  const bool decided = co_await wait_until_committed();
  if (!decided) co_return;

  const records::Marker marker{transaction->producer.id, transaction->producer.epoch,
                               transaction->state == TransactionState::prepare_commit, epoch_.value};
  const Instant deadline = steady_now() + marker_timeout;
  for (std::set<TopicPartition> left = transaction->partitions; !left.empty();) {
    const bool worth_repeating = co_await marker_sender_->deliver(marker, left);
    if (left.empty()) break;
    if (!worth_repeating || steady_now() >= deadline || !is_current()) co_return;
    co_await io::sleep_for(marker_pause);
  }
  std::optional<Transaction> next = completed(*transaction, wall_now());
  co_await store(id, std::move(next));
}

Task<> TransactionShard::handle_timeouts(const std::string& id) {
  if (busy_.contains(id)) co_return;
  const IdLock lock{*this, id};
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
