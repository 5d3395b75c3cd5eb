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
constexpr Duration admission_wait = 5s;

bool is_valid(const std::string& id) { return !id.empty() && id.size() <= longest_id; }

Task<> look_after(std::shared_ptr<TransactionShard> shard, std::string id) { co_await shard->look_after(id); }

}  // namespace

TransactionCoordinator::TransactionCoordinator(Metadata& metadata, Partitions& partitions, Peers& brokers)
    : metadata_(&metadata),
      partitions_(&partitions),
      brokers_(&brokers),
      post_(std::make_unique<MarkerPost>(metadata, partitions, brokers)) {
  if (metadata.settings().cluster.is_standalone()) abort_orphans(homes());
}

TransactionCoordinator::~TransactionCoordinator() = default;

TransactionCoordinator::Home TransactionCoordinator::find_home(const TopicPartition& name) {
  std::shared_ptr<Partition> partition = partitions_->find(name);
  if (!partition || !partition->leads()) return {ErrorCode::not_coordinator};
  std::shared_ptr<TransactionShard>& shard = shards_[name.partition];
  if (shard && shard->is_current()) return {.shard = shard};
  const std::string subject = "loading " + partition->folder().string() + " for transactions";
  try {
    if (!partition->usable()) throw Error("it is offline");
    shard = std::make_shared<TransactionShard>(std::move(partition), *metadata_, *post_);
  } catch (const Error& fault) {
    log::trouble(subject,
                 fmt::format("the transactions in {} are not available: {}", to_string(name), fault.what()));
    return {ErrorCode::coordinator_not_available};
  }
  log::resolved(subject, fmt::format("the transactions in {} are available", to_string(name)));
  return {.shard = shard};
}

TransactionCoordinator::Home TransactionCoordinator::home_of(const std::string& id) {
  const Topic* topic = metadata_->image().find_topic(transactions_topic);
  if (topic == nullptr) return {ErrorCode::not_coordinator};
  return find_home({topic->name, partition_for_key(*topic, id)});
}

std::vector<TransactionCoordinator::Home> TransactionCoordinator::homes() {
  std::erase_if(shards_, [](const auto& entry) { return !entry.second || !entry.second->is_current(); });
  std::vector<Home> all;
  for (const TopicPartition& name : partitions_->led_of(transactions_topic)) all.push_back(find_home(name));
  return all;
}

// A loss of power can take a transaction's state and leave its records, which would hold readers back
// for ever. A standalone node is the only coordinator, so what it does not know of is nobody's.
void TransactionCoordinator::abort_orphans(const std::vector<Home>& all) {
  std::set<std::pair<ProducerId, TopicPartition>> known;
  for (const Home& home : all) {
    if (!home.shard) return;
    for (const auto& [id, transaction] : home.shard->all()) {
      for (const TopicPartition& name : transaction.partitions) known.emplace(transaction.producer.id, name);
    }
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

Task<TransactionCoordinator::Answer> TransactionCoordinator::initialize(const std::string& id, Producer held,
                                                                        Duration timeout) {
  if (!is_valid(id)) co_return Answer{ErrorCode::invalid_request};
  if (timeout <= 0ms || timeout > metadata_->config().transactions.max_timeout) {
    co_return Answer{ErrorCode::invalid_transaction_timeout};
  }
  const std::string topic{transactions_topic};
  co_await metadata_->ensure_topic(topic);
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

Task<TransactionCoordinator::Answer> TransactionCoordinator::run(const std::string& id, const Rule& rule) {
  if (!is_valid(id)) co_return Answer{ErrorCode::invalid_request};
  const Home home = home_of(id);
  if (!home.shard) co_return Answer{home.error};
  co_return co_await home.shard->run(id, rule);
}

Task<ErrorCode> TransactionCoordinator::admit_here(const std::string& id, Producer producer,
                                                   const TopicPartition& name, bool add) {
  const Home home = home_of(id);
  if (home.shard && home.shard->is_at_rest(id) &&
      verify(home.shard->find(id), producer, name) == ErrorCode::none)
    co_return ErrorCode::none;
  const Rule rule = [&](const Situation& situation) {
    return add ? add_partitions(situation, producer, {&name, 1})
               : Transition{verify(situation.current, producer, name)};
  };
  const Answer answer = co_await run(id, rule);
  co_return answer.error == ErrorCode::not_coordinator ? ErrorCode::coordinator_not_available : answer.error;
}

Task<ErrorCode> TransactionCoordinator::admit(const std::string& id, Producer producer,
                                              const TopicPartition& name, bool add) {
  const std::string topic_name{transactions_topic};
  co_await metadata_->ensure_topic(topic_name);
  const Topic* topic = metadata_->image().find_topic(topic_name);
  if (topic == nullptr) co_return ErrorCode::coordinator_not_available;
  const BrokerId coordinator = topic->at(partition_for_key(*topic, id)).leader;
  if (coordinator == metadata_->node_id()) co_return co_await admit_here(id, producer, name, add);

  const std::shared_ptr<Partition> partition = partitions_->find(name);
  if (!partition || partition->status() != ErrorCode::none) co_return ErrorCode::coordinator_not_available;
  // The marker that ends an open transaction will cover this write too.
  const ProducerState* state = partition->producers().find(producer.id);
  if (state != nullptr && state->epoch == producer.epoch && state->transaction_start.known())
    co_return ErrorCode::none;

  // A marker that overtook the answer would leave the write in a transaction that nobody ends.
  const std::int64_t stamp = partition->marker_stamp(producer.id);
  const ErrorCode error = co_await ask(coordinator, id, producer, name, add);
  const bool overtaken = error == ErrorCode::none && stamp != partition->marker_stamp(producer.id);
  co_return overtaken ? ErrorCode::concurrent_transactions : error;
}

Task<ErrorCode> TransactionCoordinator::ask(BrokerId coordinator, const std::string& id, Producer producer,
                                            const TopicPartition& name, bool add) {
  const Image& image = metadata_->image();
  const AdmitWriteRequest request{image.founding().identity, id, producer.id, producer.epoch, name, add};
  try {
    const Address address = brokers_->address_of(coordinator, image);
    const PeerResponse response = co_await brokers_->call(address, request, admission_wait);
    if (response.outcome.message) throw_if_refused(response.outcome, address);
    co_return response.outcome.error;
  } catch (const Error& fault) {
    log::debug("the coordinator of {} cannot be asked: {}", id, fault.what());
    co_return ErrorCode::coordinator_not_available;
  }
}

Task<> TransactionCoordinator::keep_time() {
  const TransactionConfig& config = metadata_->config().transactions;
  for (Instant last_expiry = steady_now();;) {
    const bool may_expire = steady_now() - last_expiry >= config.expiration_check_interval;
    if (may_expire) last_expiry = steady_now();
    const Timestamp now = wall_now();
    Duration pause = std::clamp<Duration>(config.abort_check_interval, 10ms, 10s);
    std::vector<Task<>> due;
    for (const Home& home : homes()) {
      if (!home.shard) continue;
      for (const auto& [id, each] : home.shard->all()) {
        if (each.prepared()) pause = std::min<Duration>(pause, 1s);
        if (each.prepared() || timed_out(each, now) ||
            (may_expire && expired(each, now, config.id_expiration)))
          due.push_back(look_after(home.shard, id));
      }
    }
    for (Task<>& task : due) io::spawn(std::move(task));
    co_await leadership_changed_.wait_for(pause);
  }
}

}  // namespace twinlog::engine
