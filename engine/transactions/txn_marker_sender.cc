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

Task<> MarkerPost::send(BrokerId leader, const WriteMarkerRequest& request, std::vector<ErrorCode>& errors) {
  if (leader == metadata_->node_id()) {
    errors = co_await write_markers(*partitions_, request);
    co_return;
  }
  try {
    const Address address = brokers_->address_of(leader, metadata_->image());
    const WriteMarkerResponse response = co_await brokers_->call(address, request, commit_timeout);
    throw_if_refused(response.outcome, address);
    errors = response.errors;
  } catch (const Error& fault) {
    log::debug("a marker did not reach broker {}: {}", leader.value, fault.what());
  }
}

Task<bool> MarkerPost::deliver(const records::Marker& marker, std::set<TopicPartition>& names) {
  const Image& image = metadata_->image();
  const auto is_unknown = [&](const TopicPartition& name) { return image.find_placement(name) == nullptr; };
  try {
    // It has been deleted, or else is newer than this node's image.
    if (std::ranges::any_of(names, is_unknown)) co_await metadata_->catch_up();
  } catch (const Error&) {
    co_return true;
  }
  std::erase_if(names, is_unknown);

  std::map<BrokerId, std::pair<WriteMarkerRequest, std::vector<ErrorCode>>> letters;
  const WriteMarkerRequest blank{image.founding().identity, marker, ++attempts_};
  for (const TopicPartition& name : names) {
    const Placement& placement = *image.find_placement(name);
    if (!placement.leader.known()) continue;
    auto& letter = letters.try_emplace(placement.leader, blank, std::vector<ErrorCode>{}).first->second;
    letter.first.targets.push_back({name, placement.leader_epoch});
  }
  std::vector<Task<>> sendings;
  sendings.reserve(letters.size());
  for (auto& [leader, letter] : letters) sendings.push_back(send(leader, letter.first, letter.second));
  co_await io::all_of(std::move(sendings));

  bool worth_repeating = true;
  for (const auto& [leader, letter] : letters) {
    const auto& [request, errors] = letter;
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
