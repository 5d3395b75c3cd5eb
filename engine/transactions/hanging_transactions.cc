#include "engine/transactions/hanging_transactions.h"
#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/settings/settings.h"

#include <algorithm>

namespace twinlog::engine {
namespace {

struct OpenTransaction {
  std::shared_ptr<Partition> partition;
  LeaderEpoch leader_epoch;
  ProducerState producer;

  [[nodiscard]] bool is_unchanged() const {
    if (partition->status(leader_epoch) != protocol::ErrorCode::none) return false;
    const ProducerState* now = partition->producers().find(producer.id);
    return now != nullptr && now->transaction_start == producer.transaction_start &&
           now->epoch == producer.epoch && now->last_sequence() == producer.last_sequence();
  }
};

std::vector<OpenTransaction> open_transactions(const Partitions& partitions) {
  std::vector<OpenTransaction> open;
  for (const auto& [name, partition] : partitions.all()) {
    if (partition->status() != protocol::ErrorCode::none ||
        !partition->producers().first_unstable({}).known())
      continue;
    for (const auto& [id, producer] : partition->producers().all()) {
      if (producer.transaction_start.known())
        open.push_back({partition, partition->leader_epoch(), producer});
    }
  }
  return open;
}

}  // namespace

FindTransactionsResponse HangingTransactions::find(const FindTransactionsRequest& request) {
  const std::set<ProducerId> wanted{request.producer_ids.begin(), request.producer_ids.end()};
  FindTransactionsResponse response;
  for (const TransactionCoordinator::ShardLookup& lookup : coordinator_->led_shards()) {
    if (!lookup.shard) continue;
    response.shards.push_back(
        {lookup.shard->partition().spec().name.partition, lookup.shard->partition().leader_epoch()});
    for (const auto& [id, transaction] : lookup.shard->all()) {
      if (!wanted.contains(transaction.producer.id)) continue;
      for (const TopicPartition& name : transaction.partitions)
        response.found.push_back({transaction.producer.id, name});
    }
  }
  return response;
}

Task<HangingTransactions::Known> HangingTransactions::ask_coordinators(
    const FindTransactionsRequest& request) {
  // A deposed coordinator may not know a transaction, so each must be in an epoch that is current now.
  if (!metadata_->settings().cluster.is_standalone()) co_await metadata_->catch_up();
  std::map<std::int32_t, LeaderEpoch> unsearched;
  std::set<BrokerId> coordinators;
  const Topic* topic = metadata_->image().find_topic(transactions_topic);
  for (std::int32_t index = 0; topic != nullptr && topic->has_partition(index); ++index) {
    unsearched[index] = topic->at(index).leader_epoch;
    coordinators.insert(topic->at(index).leader);
  }
  if (coordinators.contains(BrokerId{})) throw Error("a partition of {} has no leader", transactions_topic);

  Known known;
  for (const BrokerId coordinator : coordinators) {
    FindTransactionsResponse response;
    if (coordinator == metadata_->node_id()) {
      response = find(request);
    } else {
      const Address address = brokers_->address_of(coordinator, metadata_->image());
      response = co_await brokers_->call(address, request);
      throw_if_error(response.outcome, address);
    }
    for (const auto& [index, leader_epoch] : response.shards) {
      const auto shard = unsearched.find(index);
      if (shard != unsearched.end() && shard->second <= leader_epoch) unsearched.erase(shard);
    }
    for (const auto& [producer_id, name] : response.found) known.emplace(producer_id, name);
  }
  if (!unsearched.empty()) throw Error("{}-{} is not loaded", transactions_topic, unsearched.begin()->first);
  co_return known;
}

Task<> HangingTransactions::check() {
  const std::vector<OpenTransaction> open = open_transactions(*partitions_);
  if (open.empty()) co_return;
  std::set<ProducerId> ids;
  for (const OpenTransaction& each : open) ids.insert(each.producer.id);
  const FindTransactionsRequest request{metadata_->image().cluster().identity, {ids.begin(), ids.end()}};
  Known known;
  try {
    known = co_await ask_coordinators(request);
  } catch (const Error& fault) {
    log::debug("cannot look for hanging transactions yet: {}", fault.what());
    co_return;
  }
  for (const OpenTransaction& each : open) {
    const TopicPartition& name = each.partition->spec().name;
    const ProducerState& producer = each.producer;
    if (known.contains({producer.id, name}) || !each.is_unchanged()) continue;
    const records::Marker abort{producer.id, producer.epoch, false, std::max(producer.coordinator_epoch, 0)};
    if (partitions_->append_marker(name, abort, wall_now()).error != protocol::ErrorCode::none) continue;
    log::warning("aborted the hanging transaction of producer {} at offset {} of {}: its state was lost",
                 producer.id.value, producer.transaction_start.value, to_string(name));
  }
}

Task<> HangingTransactions::run() {
  constexpr Duration shortest{500};
  constexpr Duration longest{10'000};
  while (true) {
    co_await io::sleep_for(
        std::clamp(metadata_->config().transactions.abort_check_interval, shortest, longest));
    co_await check();
  }
}

}  // namespace twinlog::engine
