#include "common/client/offsets.h"

#include <algorithm>

#include "common/client/by_topic.h"
#include "common/io/loop.h"
#include "common/protocol/messages/delete_records.h"
#include "common/protocol/messages/metadata.h"
#include "common/protocol/messages/offset_for_leader_epoch.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;
using Partitions = std::vector<TopicPartition>;

struct PartitionResult {
  TopicPartition partition;
  ErrorCode error{};
  Offset offset;
  LeaderEpoch epoch;
};

// Asks one leader about its partitions, which are in order.
using LeaderRequest = std::function<Task<std::vector<PartitionResult>>(Connection&, const Partitions&)>;

Task<> ask_leader(Cluster& cluster, BrokerId leader, const Partitions& partitions, const LeaderRequest& send,
                  ListedOffsets& listed) {
  std::optional<Error> failure = Error(ErrorKind::malformed, "site {} left a partition out", cluster.alias());
  try {
    const auto connection = co_await cluster.broker(leader);
    const std::vector<PartitionResult> results = co_await send(*connection, partitions);
    for (const PartitionResult& result : results) {
      if (result.error == ErrorCode::none) {
        listed[result.partition] = {.offset = result.offset, .epoch = result.epoch, .leader = leader};
        continue;
      }
      const std::string what =
          fmt::format("listing the offsets of {} on {}", to_string(result.partition), cluster.alias());
      listed[result.partition] = {.failure = kafka_error(result.error, what)};
    }
  } catch (const Error& cause) {
    failure = cause;
  }
  for (const TopicPartition& partition : partitions) {
    const auto entry = listed.try_emplace(partition, ListedOffset{.failure = failure}).first;
    if (entry->second.failure) cluster.forget_leaders(partition.topic);
  }
}

Task<ListedOffsets> ask_leaders(Cluster& cluster, Partitions partitions, LeaderRequest send) {
  std::ranges::sort(partitions);
  partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());

  ListedOffsets listed;
  std::map<BrokerId, Partitions> by_leader;
  const std::optional<Error> not_described = co_await io::error_of(cluster.look_up_leaders(partitions));
  for (const TopicPartition& partition : partitions) {
    try {
      throw_if_failed(not_described);
      const BrokerId leader = cluster.known_leader(partition);
      by_leader[leader].push_back(partition);
    } catch (const Error& failure) {
      listed[partition].failure = failure;
    }
  }
  std::vector<Task<>> asks;
  asks.reserve(by_leader.size());
  for (const auto& [leader, led] : by_leader) asks.push_back(ask_leader(cluster, leader, led, send, listed));
  co_await io::all_of(std::move(asks));
  co_return listed;
}

Task<std::vector<PartitionResult>> ask_for_offsets(Connection& connection, const Partitions& partitions,
                                                   const std::map<TopicPartition, Timestamp>& times,
                                                   protocol::ListOffsetsRequest request) {
  for (const TopicPartition& name : partitions) {
    entry_for(request.topics, name.topic)
        .partitions.push_back({.partition_index = name.partition, .timestamp = times.at(name)});
  }
  const auto response = co_await connection.call(request);
  std::vector<PartitionResult> results;
  for (const auto& topic : response.topics) {
    for (const auto& each : topic.partitions) {
      const auto time = times.find({topic.name, each.partition_index});
      // Every log has a start and an end. Only a search by time may find nothing.
      const bool is_undefined =
          each.error_code == ErrorCode::none && !each.offset.known() && time != times.end() &&
          (time->second == protocol::latest_timestamp || time->second == protocol::earliest_timestamp);
      results.push_back({{topic.name, each.partition_index},
                         is_undefined ? ErrorCode::offset_not_available : each.error_code,
                         each.offset,
                         each.leader_epoch});
    }
  }
  co_return results;
}

Task<std::vector<PartitionResult>> ask_for_epoch_ends(Connection& connection, const Partitions& partitions,
                                                      const std::map<TopicPartition, LeaderEpoch>& epochs) {
  std::vector<PartitionResult> results;
  if (!connection.version_of(protocol::OffsetForLeaderEpochRequest::api)) {
    for (const TopicPartition& name : partitions) results.push_back({name});
    co_return results;
  }
  protocol::OffsetForLeaderEpochRequest request{.replica_id = BrokerId{}};
  for (const TopicPartition& name : partitions) {
    if (request.topics.empty() || request.topics.back().topic != name.topic)
      request.topics.push_back({name.topic});
    request.topics.back().partitions.push_back(
        {.partition = name.partition, .leader_epoch = epochs.at(name)});
  }
  const auto response = co_await connection.call(request);
  for (const auto& topic : response.topics) {
    for (const auto& each : topic.partitions) {
      results.push_back({{topic.topic, each.partition}, each.error_code, each.end_offset, each.leader_epoch});
    }
  }
  co_return results;
}

Task<std::vector<PartitionResult>> ask_to_delete(Connection& connection, const Partitions& partitions,
                                                 const std::map<TopicPartition, Offset>& before,
                                                 Duration timeout) {
  protocol::DeleteRecordsRequest request{.timeout_ms = static_cast<std::int32_t>(timeout.count())};
  for (const TopicPartition& name : partitions)
    entry_for(request.topics, name.topic).partitions.push_back({name.partition, before.at(name)});
  const auto response = co_await connection.call(request);
  std::vector<PartitionResult> results;
  for (const auto& topic : response.topics) {
    for (const auto& each : topic.partitions)
      results.push_back({{topic.name, each.partition_index}, each.error_code, each.low_watermark});
  }
  co_return results;
}

struct PartitionView {
  BrokerId leader_id;  // Unknown if the witness does not know the partition.
  LeaderEpoch leader_epoch;
  Replicas replica_nodes;
  Replicas isr_nodes;
};

Task<PartitionView> view_of(Cluster& cluster, const TopicPartition& partition, BrokerId witness) {
  const std::vector<std::string> topics{partition.topic};
  const TopicLayouts layouts = co_await cluster.describe_at(witness, topics);
  const TopicLayout& layout = layouts.at(partition.topic);
  const auto index = static_cast<std::size_t>(partition.partition);
  if (index >= layout.leaders.size()) co_return PartitionView{};
  co_return PartitionView{layout.leaders[index], layout.epochs[index], layout.replicas[index],
                          layout.isr[index]};
}

// A replica that is out of sync may be down, or behind the times, so only a later epoch counts against.
Task<bool> knows_of_election(Cluster& cluster, const TopicPartition& partition, BrokerId witness,
                             const PartitionView& leaders_own) {
  const bool is_in_sync = std::ranges::count(leaders_own.isr_nodes, witness) > 0;
  try {
    const PartitionView view = co_await view_of(cluster, partition, witness);
    co_return view.leader_id != leaders_own.leader_id &&
        (is_in_sync || view.leader_epoch > leaders_own.leader_epoch);
  } catch (const Error&) {
    if (is_in_sync) throw;
  }
  co_return false;
}

}  // namespace

Offset ListedOffset::get() const {
  throw_if_failed(failure);
  return offset;
}

Task<ListedOffsets> list_offsets(Cluster& cluster, std::vector<TopicPartition> partitions, Timestamp time,
                                 protocol::IsolationLevel isolation) {
  std::map<TopicPartition, Timestamp> times;
  for (TopicPartition& name : partitions) times.emplace(std::move(name), time);
  return list_offsets_at(cluster, std::move(times), isolation);
}

Task<ListedOffsets> list_offsets_at(Cluster& cluster, std::map<TopicPartition, Timestamp> times,
                                    protocol::IsolationLevel isolation) {
  Partitions partitions;
  for (const auto& [name, time] : times) partitions.push_back(name);
  const protocol::ListOffsetsRequest request{.isolation_level = isolation,
                                             .timeout_ms = cluster.timeout_ms()};
  return ask_leaders(cluster, std::move(partitions),
                     [times = std::move(times), request](Connection& connection, const Partitions& led) {
                       return ask_for_offsets(connection, led, times, request);
                     });
}

Task<> confirm_leader(Cluster& cluster, TopicPartition partition, ListedOffset result) {
  // A clean election picks a replica in sync, which the old leader cannot drop by itself, or one of the last
  // to have left them.
  const PartitionView own = co_await view_of(cluster, partition, result.leader);
  BrokerId objector = own.leader_id == result.leader ? BrokerId{} : result.leader;
  for (const BrokerId witness : own.replica_nodes) {
    if (objector.known() || witness == result.leader) continue;
    const bool objects = co_await knows_of_election(cluster, partition, witness, own);
    if (objects) objector = witness;
  }
  if (!objector.known()) co_return;
  cluster.forget_leaders(partition.topic);
  throw Error(ErrorKind::retriable,
              "broker {} of site {} responds for {}, but broker {} knows of another leader",
              result.leader.value, cluster.alias(), to_string(partition), objector.value);
}

Task<ListedOffsets> list_epoch_ends(Cluster& cluster, std::map<TopicPartition, LeaderEpoch> epochs) {
  Partitions partitions;
  for (const auto& [name, epoch] : epochs) partitions.push_back(name);
  return ask_leaders(cluster, std::move(partitions),
                     [epochs = std::move(epochs)](Connection& connection, const Partitions& led) {
                       return ask_for_epoch_ends(connection, led, epochs);
                     });
}

Task<LogRanges> list_ranges(Cluster& cluster, std::vector<TopicPartition> partitions) {
  LogRanges ranges;
  ranges.starts = co_await list_offsets(cluster, partitions, protocol::earliest_timestamp);
  ranges.ends = co_await list_offsets(cluster, partitions, protocol::latest_timestamp);
  co_return ranges;
}

Task<ListedOffsets> delete_records(Cluster& cluster, std::map<TopicPartition, Offset> before,
                                   Duration timeout) {
  Partitions partitions;
  for (const auto& [name, offset] : before) partitions.push_back(name);
  return ask_leaders(cluster, std::move(partitions),
                     [before = std::move(before), timeout](Connection& connection, const Partitions& led) {
                       return ask_to_delete(connection, led, before, timeout);
                     });
}

Task<Offset> list_offset(Cluster& cluster, TopicPartition partition, Timestamp time) {
  const std::vector<TopicPartition> partitions{partition};
  const ListedOffsets listed = co_await list_offsets(cluster, partitions, time);
  co_return listed.at(partition).get();
}

}  // namespace twinlog::client
