#include "engine/transactions/transaction_coordinator.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/settings/settings.h"
#include "engine/transactions/txn_marker_sender.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;
using protocol::ErrorCode;
using Rule = TransactionShard::Rule;

constexpr std::size_t longest_id = std::numeric_limits<std::int16_t>::max();
constexpr Duration verification_timeout = 5s;

constexpr std::int64_t largest_inline_load = 64 << 10;

void report_load(const Partition& partition, const std::optional<Error>& failure) {
  const std::string subject = "loading " + partition.directory().string() + " for transactions";
  const std::string name = to_string(partition.spec().name);
  if (failure) {
    log::trouble(subject, fmt::format("the transactions in {} are not available: {}", name, failure->what()));
  } else {
    log::resolved(subject, fmt::format("the transactions in {} are available", name));
  }
}

bool is_valid(const std::string& id) { return !id.empty() && id.size() <= longest_id; }

Task<> handle_timeouts(std::shared_ptr<TransactionShard> shard, std::string id) {
  co_await shard->handle_timeouts(id);
}

}  // namespace

TransactionCoordinator::TransactionCoordinator(Metadata& metadata, Partitions& partitions,
                                               NodeClient& brokers)
    : metadata_(&metadata),
      partitions_(&partitions),
      brokers_(&brokers),
      marker_sender_(std::make_unique<TxnMarkerSender>(metadata, partitions, brokers)) {}

TransactionCoordinator::~TransactionCoordinator() = default;

TransactionCoordinator::ShardLookup TransactionCoordinator::find_shard(const TopicPartition& name) {
  std::shared_ptr<Partition> partition = partitions_->find(name);
  if (!partition || !partition->leads()) return {ErrorCode::not_coordinator};
  std::shared_ptr<TransactionShard>& shard = shards_[name.partition];
  if (!shard || !shard->is_current()) {
    try {
      if (!partition->usable()) throw Error("it is offline");
      const auto fresh = std::make_shared<TransactionShard>(partition, *metadata_, *marker_sender_);
      if (partition->size() > largest_inline_load) {
        if (!fresh->is_current()) return {ErrorCode::coordinator_not_available};
        shard = fresh;
        tasks_.spawn(load_in_background(fresh));
        return {ErrorCode::coordinator_load_in_progress};
      }
      fresh->load();
      shard = fresh;
    } catch (const Error& fault) {
      report_load(*partition, fault);
      return {ErrorCode::coordinator_not_available};
    }
    report_load(*partition, std::nullopt);
  }
  if (!shard->is_loaded()) return {ErrorCode::coordinator_load_in_progress};
  return {.shard = shard};
}

Task<> TransactionCoordinator::load_in_background(std::shared_ptr<TransactionShard> shard) {
  const std::optional<Error> failure = co_await io::error_of(shard->load_off_loop());
  report_load(shard->partition(), failure);
  if (failure) {
    co_await io::sleep_for(1s);
    std::erase_if(shards_, [&](const auto& entry) { return entry.second == shard; });
  }
  leadership_changed_.notify();
}

TransactionCoordinator::ShardLookup TransactionCoordinator::shard_for(const std::string& id) {
  const Topic* topic = metadata_->image().find_topic(transactions_topic);
  if (topic == nullptr) return {ErrorCode::not_coordinator};
  return find_shard({topic->name, partition_for_key(*topic, id)});
}

std::vector<TransactionCoordinator::ShardLookup> TransactionCoordinator::led_shards() {
  std::erase_if(shards_, [](const auto& entry) { return !entry.second || !entry.second->is_current(); });
  std::vector<ShardLookup> all;
  for (const TopicPartition& name : partitions_->led_of(transactions_topic)) all.push_back(find_shard(name));
  return all;
}

Task<TransactionCoordinator::Result> TransactionCoordinator::initialize(const std::string& id, Producer held,
                                                                        Duration timeout) {
  if (!is_valid(id)) co_return Result{ErrorCode::invalid_request};
  if (timeout <= 0ms || timeout > metadata_->config().transactions.max_timeout) {
    co_return Result{ErrorCode::invalid_transaction_timeout};
  }
  const std::string topic{transactions_topic};
  co_await metadata_->ensure_topic(topic);
  const Rule rule = [&](const TransitionInput& input) { return engine::initialize(input, held, timeout); };
  co_return co_await run(id, rule);
}

Task<TransactionCoordinator::Result> TransactionCoordinator::add(const std::string& id, Producer producer,
                                                                 const std::vector<TopicPartition>& names) {
  const Rule rule = [&](const TransitionInput& input) { return add_partitions(input, producer, names); };
  co_return co_await run(id, rule);
}

Task<TransactionCoordinator::Result> TransactionCoordinator::end(const std::string& id, Producer producer,
                                                                 bool commit, bool bump) {
  const Rule rule = [&](const TransitionInput& input) { return engine::end(input, producer, commit, bump); };
  co_return co_await run(id, rule);
}

Task<TransactionCoordinator::Result> TransactionCoordinator::run(const std::string& id, const Rule& rule) {
  if (!is_valid(id)) co_return Result{ErrorCode::invalid_request};
  const ShardLookup lookup = shard_for(id);
  if (!lookup.shard) co_return Result{lookup.error};
  co_return co_await lookup.shard->run(id, rule);
}

Task<ErrorCode> TransactionCoordinator::verify_as_coordinator(const std::string& id, Producer producer,
                                                              const TopicPartition& name, bool add) {
  const ShardLookup lookup = shard_for(id);
  if (lookup.shard && lookup.shard->is_idle(id) &&
      verify(lookup.shard->find(id), producer, name) == ErrorCode::none)
    co_return ErrorCode::none;
  const Rule rule = [&](const TransitionInput& input) {
    return add ? add_partitions(input, producer, {&name, 1})
               : Transition{verify(input.current, producer, name)};
  };
  const Result result = co_await run(id, rule);
  co_return result.error == ErrorCode::not_coordinator ? ErrorCode::coordinator_not_available : result.error;
}

Task<ErrorCode> TransactionCoordinator::verify_write(const std::string& id, Producer producer,
                                                     const TopicPartition& name, bool add) {
  const std::string topic_name{transactions_topic};
  co_await metadata_->ensure_topic(topic_name);
  const Topic* topic = metadata_->image().find_topic(topic_name);
  if (topic == nullptr) co_return ErrorCode::coordinator_not_available;
  const BrokerId coordinator = topic->at(partition_for_key(*topic, id)).leader;
  if (coordinator == metadata_->node_id()) co_return co_await verify_as_coordinator(id, producer, name, add);

  const std::shared_ptr<Partition> partition = partitions_->find(name);
  if (!partition || partition->status() != ErrorCode::none) co_return ErrorCode::coordinator_not_available;
  // The marker that ends an open transaction will cover this write too.
  const ProducerState* state = partition->producers().find(producer.id);
  if (state != nullptr && state->epoch == producer.epoch && state->transaction_start.known())
    co_return ErrorCode::none;

  // A marker that overtook the response would leave the write in a transaction that nobody ends.
  const std::int64_t stamp = partition->verification_guard(producer.id);
  const ErrorCode error = co_await verify_remotely(coordinator, id, producer, name, add);
  const bool overtaken = error == ErrorCode::none && stamp != partition->verification_guard(producer.id);
  co_return overtaken ? ErrorCode::concurrent_transactions : error;
}

Task<ErrorCode> TransactionCoordinator::verify_remotely(BrokerId coordinator, const std::string& id,
                                                        Producer producer, const TopicPartition& name,
                                                        bool add) {
  const MetadataImage& image = metadata_->image();
  const VerifyTxnWriteRequest request{image.cluster().identity, id, producer.id, producer.epoch, name, add};
  try {
    const Address address = brokers_->address_of(coordinator, image);
    const PeerResponse response = co_await brokers_->call(address, request, verification_timeout);
    if (response.outcome.message) throw_if_error(response.outcome, address);
    co_return response.outcome.error;
  } catch (const Error& fault) {
    log::debug("the coordinator of {} cannot be reached: {}", id, fault.what());
    co_return ErrorCode::coordinator_not_available;
  }
}

Task<> TransactionCoordinator::run_timers() {
  const TransactionConfig& config = metadata_->config().transactions;
  for (Instant last_expiry = steady_now();;) {
    const bool may_expire = steady_now() - last_expiry >= config.expiration_check_interval;
    if (may_expire) last_expiry = steady_now();
    const Timestamp now = wall_now();
    Duration pause = std::clamp<Duration>(config.abort_check_interval, 10ms, 10s);
    std::vector<Task<>> due;
    for (const ShardLookup& lookup : led_shards()) {
      if (!lookup.shard) continue;
      for (const auto& [id, each] : lookup.shard->all()) {
        if (each.prepared()) pause = std::min<Duration>(pause, 1s);
        if (each.prepared() || timed_out(each, now) ||
            (may_expire && expired(each, now, config.id_expiration)))
          due.push_back(handle_timeouts(lookup.shard, id));
      }
    }
    for (Task<>& task : due) tasks_.spawn(std::move(task));
    co_await leadership_changed_.wait_for(pause);
  }
}

}  // namespace twinlog::engine
