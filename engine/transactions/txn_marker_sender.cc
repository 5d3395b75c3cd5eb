#include "engine/transactions/txn_marker_sender.h"

#include "common/base/log.h"
#include "common/io/loop.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

// Long enough for a dead follower to be fenced.
constexpr Duration commit_timeout{4000};

Appended append(Partitions& partitions, Partition* partition, const WriteMarkerRequest& request,
                LeaderEpoch leader_epoch) {
  if (partition == nullptr) return {ErrorCode::not_leader_or_follower};
  if (const ErrorCode status = partition->status(leader_epoch); status != ErrorCode::none) return {status};
  if (!partition->take_marker_attempt(request.marker, request.attempt))
    return {ErrorCode::transaction_coordinator_fenced};
  return partitions.append_marker(partition->spec().name, request.marker, wall_now());
}

}  // namespace

Task<std::vector<ErrorCode>> write_markers(Partitions& partitions, const WriteMarkerRequest& request) {
  std::vector<std::pair<std::shared_ptr<Partition>, Appended>> writes;
  for (const auto& [name, leader_epoch] : request.targets) {
    const std::shared_ptr<Partition> partition = partitions.find(name);
    writes.emplace_back(partition, append(partitions, partition.get(), request, leader_epoch));
  }
  const Instant deadline = steady_now() + commit_timeout;
  std::vector<ErrorCode> errors;
  for (auto& [partition, appended] : writes) {
    if (appended.error == ErrorCode::none) appended.error = co_await partition->committed(appended, deadline);
    errors.push_back(appended.error);
  }
  co_return errors;
}

Task<> TxnMarkerSender::send(BrokerId leader, const WriteMarkerRequest& request,
                             std::vector<ErrorCode>& errors) {
  if (leader == metadata_->node_id()) {
    errors = co_await write_markers(*partitions_, request);
    co_return;
  }
  try {
    const Address address = brokers_->address_of(leader, metadata_->image());
    const WriteMarkerResponse response = co_await brokers_->call(address, request, commit_timeout);
    throw_if_error(response.outcome, address);
    errors = response.errors;
  } catch (const Error& fault) {
    log::debug("a marker did not reach broker {}: {}", leader.value, fault.what());
  }
}

Task<bool> TxnMarkerSender::deliver(const records::Marker& marker, std::set<TopicPartition>& names) {
  const MetadataImage& image = metadata_->image();
  const auto is_unknown = [&](const TopicPartition& name) { return image.find_partition(name) == nullptr; };
  try {
    // It has been deleted, or else is newer than this node's image.
    if (std::ranges::any_of(names, is_unknown)) co_await metadata_->catch_up();
  } catch (const Error&) {
    co_return true;
  }
  std::erase_if(names, is_unknown);

  std::map<BrokerId, std::pair<WriteMarkerRequest, std::vector<ErrorCode>>> requests;
  const WriteMarkerRequest blank{image.cluster().identity, marker, ++attempts_};
  for (const TopicPartition& name : names) {
    const PartitionRegistration& registration = *image.find_partition(name);
    if (!registration.leader.known()) continue;
    auto& exchange = requests.try_emplace(registration.leader, blank, std::vector<ErrorCode>{}).first->second;
    exchange.first.targets.push_back({name, registration.leader_epoch});
  }
  std::vector<Task<>> sends;
  sends.reserve(requests.size());
  for (auto& [leader, exchange] : requests) sends.push_back(send(leader, exchange.first, exchange.second));
  co_await io::all_of(std::move(sends));

  bool worth_repeating = true;
  for (const auto& [leader, exchange] : requests) {
    const auto& [request, errors] = exchange;
    for (std::size_t index = 0; index < std::min(errors.size(), request.targets.size()); ++index) {
      // A later producer or coordinator has been there, and a deposed one cannot store the completion.
      if (errors[index] == ErrorCode::none || errors[index] == ErrorCode::invalid_producer_epoch ||
          errors[index] == ErrorCode::transaction_coordinator_fenced) {
        names.erase(request.targets[index].name);
      }
      worth_repeating &= errors[index] != ErrorCode::kafka_storage_error;
    }
  }
  co_return worth_repeating;
}

}  // namespace twinlog::engine
