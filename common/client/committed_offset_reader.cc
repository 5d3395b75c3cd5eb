#include "common/client/committed_offset_reader.h"

#include "common/client/coordinator.h"
#include "common/io/loop.h"
#include "common/protocol/messages/offset_fetch.h"

namespace twinlog::client {
namespace {

constexpr protocol::Version many_groups_since = 8;

CommittedOffsets committed_offsets_in(const protocol::OffsetFetchResponse::Group& result, Cluster& cluster) {
  const auto check = [&](protocol::ErrorCode code) {
    check_group(cluster, code, "reading the offsets of", result.group_id);
  };
  check(result.error_code);

  CommittedOffsets offsets;
  for (const auto& topic : result.topics) {
    for (const auto& partition : topic.partitions) {
      check(partition.error_code);
      if (!partition.committed_offset.known()) continue;
      offsets[{topic.name, partition.partition_index}] = {
          partition.committed_offset, partition.metadata.value_or(""), partition.committed_leader_epoch};
    }
  }
  return offsets;
}

}  // namespace

Task<CommittedOffsets> fetch_committed_offsets(Cluster& cluster, std::string group) {
  const protocol::OffsetFetchRequest request{.group_id = group};
  const CallOptions one_group{.highest = many_groups_since - 1};
  auto response = co_await call_coordinator(cluster, group, request, one_group);
  co_return committed_offsets_in({group, std::move(response.topics), response.error_code}, cluster);
}

struct CommittedOffsetReader::Round {
  // A group that has no response when the round has ended must be asked for by itself.
  std::map<std::string, std::optional<protocol::OffsetFetchResponse::Group>> groups;
  io::SingleFlight asking;
};

Task<CommittedOffsets> CommittedOffsetReader::fetch(std::string group) {
  const BrokerId coordinator = co_await cluster_->coordinator_of(group);
  const auto [entry, is_first] = gathering_.try_emplace(coordinator);
  if (is_first) entry->second = std::make_shared<Round>();
  const std::shared_ptr<Round> round = entry->second;
  const auto& result = round->groups[group];
  try {
    co_await round->asking.run(ask(coordinator, *round));
  } catch (const Error&) {
    cluster_->forget_coordinator(group);
    throw;
  }
  if (result) co_return committed_offsets_in(*result, *cluster_);
  co_return co_await fetch_committed_offsets(*cluster_, group);
}

Task<> CommittedOffsetReader::ask(BrokerId coordinator, Round& round) {
  co_await io::yield();  // Others that are ready to run join the round.
  gathering_.erase(coordinator);
  const auto connection = co_await cluster_->broker(coordinator);
  if (connection->version_of(protocol::OffsetFetchRequest::api) < many_groups_since) co_return;

  protocol::OffsetFetchRequest request;
  for (const auto& [group, result] : round.groups) request.groups.push_back({.group_id = group});
  auto response = co_await connection->call(request);
  for (auto& result : response.groups) {
    const auto asked = round.groups.find(result.group_id);
    if (asked != round.groups.end()) asked->second = std::move(result);
  }
}

}  // namespace twinlog::client
