#include "common/client/offsets.h"

#include <algorithm>

#include "common/client/by_topic.h"
#include "common/io/loop.h"

namespace twinlog::client {
namespace {

using protocol::ListOffsetsRequest;

Task<> ask_leader(Cluster& cluster, BrokerId leader, const ListOffsetsRequest& request,
                  ListedOffsets& listed) {
  std::exception_ptr failure;
  try {
    const auto connection = co_await cluster.broker(leader);
    const auto response = co_await connection->call(request);
    for (const auto& topic : response.topics) {
      for (const auto& partition : topic.partitions) {
        const TopicPartition name{topic.name, partition.partition_index};
        if (partition.error_code == protocol::ErrorCode::none) {
          listed[name] = {.offset = partition.offset};
          continue;
        }
        const std::string what =
            fmt::format("listing the offsets of {} on {}", to_string(name), cluster.alias());
        listed[name] = {.failure = std::make_exception_ptr(Refusal(partition.error_code, what))};
        cluster.forget_leaders(topic.name);
      }
    }
  } catch (const Error&) {
    failure = std::current_exception();
  }
  for (const auto& topic : request.topics) {
    if (failure) cluster.forget_leaders(topic.name);
    for (const auto& partition : topic.partitions) {
      const auto [entry, unanswered] = listed.try_emplace({topic.name, partition.partition_index});
      if (!unanswered) continue;
      entry->second.failure =
          failure ? failure
                  : std::make_exception_ptr(Malformed("site {} left a partition out", cluster.alias()));
    }
  }
}

}  // namespace

Offset ListedOffset::get() const {
  if (failure) std::rethrow_exception(failure);
  return offset;
}

Task<ListedOffsets> list_offsets(Cluster& cluster, std::vector<TopicPartition> partitions, Timestamp time,
                                 protocol::IsolationLevel isolation) {
  std::ranges::sort(partitions);
  partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());

  ListedOffsets listed;
  std::map<BrokerId, ListOffsetsRequest> requests;
  std::exception_ptr site_is_down;
  for (const TopicPartition& partition : partitions) {
    try {
      if (site_is_down) std::rethrow_exception(site_is_down);
      const BrokerId leader = co_await cluster.leader_of(partition);
      entry_for(requests[leader].topics, partition.topic)
          .partitions.push_back({.partition_index = partition.partition, .timestamp = time});
    } catch (const Refusal&) {
      listed[partition].failure = std::current_exception();
    } catch (const Error&) {
      listed[partition].failure = site_is_down = std::current_exception();
    }
  }

  std::vector<Task<>> asks;
  for (auto& [leader, request] : requests) {
    request.isolation_level = isolation;
    request.timeout_ms = static_cast<std::int32_t>(cluster.settings().request_timeout.count());
    asks.push_back(ask_leader(cluster, leader, request, listed));
  }
  co_await io::all_of(std::move(asks));
  co_return listed;
}

Task<Offset> list_offset(Cluster& cluster, TopicPartition partition, Timestamp time) {
  const std::vector<TopicPartition> partitions{partition};
  const ListedOffsets listed = co_await list_offsets(cluster, partitions, time);
  co_return listed.at(partition).get();
}

}  // namespace twinlog::client
