#include "common/client/share_groups.h"

#include <algorithm>
#include "common/client/coordinator.h"
#include "common/protocol/messages/alter_share_group_offsets.h"
#include "common/protocol/messages/describe_configs.h"
#include "common/protocol/messages/describe_share_group_offsets.h"
#include "common/protocol/messages/incremental_alter_configs.h"
#include "common/protocol/messages/read_share_group_state.h"

namespace twinlog::client {
namespace {

Offset first_open_offset(protocol::ReadShareGroupStateResponse::Partition state) {
  constexpr std::int8_t acknowledged = 2;
  constexpr std::int8_t archived = 4;
  Offset first = state.start_offset;
  std::ranges::sort(state.state_batches, {},
                    &protocol::ReadShareGroupStateResponse::StateBatch::first_offset);
  for (const auto& batch : state.state_batches) {
    if (batch.first_offset <= first &&
        (batch.delivery_state == acknowledged || batch.delivery_state == archived))
      first = std::max(first, batch.last_offset + 1);
  }
  return first;
}

// The stored start offset lags one acknowledgement behind. Each broker responds for the partitions that it
// coordinates, and only to a client with CLUSTER_ACTION.
Task<> pass_acknowledged(Cluster& cluster, const std::string& group,
                         const std::map<Uuid, std::string>& topics, CommittedOffsets& offsets) {
  protocol::ReadShareGroupStateRequest request{.group_id = group};
  for (const auto& [id, topic] : topics) {
    request.topics.push_back({id});
    for (auto entry = offsets.lower_bound({topic, 0}); entry != offsets.end() && entry->first.topic == topic;
         ++entry)
      request.topics.back().partitions.push_back({entry->first.partition});
  }
  const std::map<BrokerId, Address> brokers = cluster.brokers();
  for (const auto& broker : brokers) {
    const auto connection = co_await cluster.broker(broker.first);
    if (topics.empty() || !connection->version_of(protocol::ReadShareGroupStateRequest::api)) co_return;
    const auto response = co_await connection->call(request);
    for (const auto& topic : response.results) {
      for (const auto& state : topic.partitions) {
        if (state.error_code != protocol::ErrorCode::none || !topics.contains(topic.topic_id)) continue;
        Offset& start = offsets[{topics.at(topic.topic_id), state.partition}].offset;
        start = std::max(start, first_open_offset(state));
      }
    }
  }
}

}  // namespace

Task<bool> has_share_groups(Cluster& cluster) {
  const auto connection = co_await cluster.any_broker();
  co_return connection->version_of(protocol::AlterShareGroupOffsetsRequest::api).has_value();
}

Task<CommittedOffsets> fetch_start_offsets(Cluster& cluster, std::string group) {
  protocol::DescribeShareGroupOffsetsRequest request;
  request.groups.push_back({group});
  const CallOptions options;
  const auto response = co_await call_coordinator(cluster, group, request, options);
  const auto check = [&](protocol::ErrorCode code) {
    check_group(cluster, code, "reading the start offsets of", group);
  };
  if (response.groups.empty()) check(left_out);
  check(response.groups.front().error_code);
  CommittedOffsets offsets;
  std::map<Uuid, std::string> topics;
  for (const auto& topic : response.groups.front().topics) {
    for (const auto& partition : topic.partitions) {
      check(partition.error_code);
      if (!partition.start_offset.known()) continue;
      offsets[{topic.topic_name, partition.partition_index}] = {partition.start_offset};
      topics[topic.topic_id] = topic.topic_name;
    }
  }
  co_await pass_acknowledged(cluster, group, topics, offsets);
  co_return offsets;
}

Task<std::map<TopicPartition, protocol::ErrorCode>> set_start_offsets(Cluster& cluster, std::string group,
                                                                      const CommittedOffsets& offsets) {
  using protocol::ErrorCode;
  protocol::AlterShareGroupOffsetsRequest request{.group_id = group};
  for (const auto& [name, start] : offsets) {
    if (request.topics.empty() || request.topics.back().topic_name != name.topic)
      request.topics.push_back({name.topic});
    request.topics.back().partitions.push_back({name.partition, start.offset});
  }
  const CallOptions options;
  const auto response = co_await call_coordinator(cluster, group, request, options);
  if (retriable(response.error_code)) cluster.forget_coordinator(group);

  std::map<TopicPartition, ErrorCode> refused;
  const bool has_failed = response.error_code != ErrorCode::none;
  for (const auto& [name, start] : offsets) refused[name] = has_failed ? response.error_code : left_out;
  if (has_failed) co_return refused;
  for (const auto& topic : response.responses) {
    for (const auto& partition : topic.partitions)
      refused[{topic.topic_name, partition.partition_index}] = partition.error_code;
  }
  std::erase_if(refused, [](const auto& entry) { return entry.second == ErrorCode::none; });
  co_return refused;
}

Task<std::map<std::string, std::string>> describe_group_configs(Cluster& cluster, std::string group) {
  protocol::DescribeConfigsRequest request;
  request.resources.push_back({.resource_type = protocol::ConfigResourceType::group, .resource_name = group});
  const auto connection = co_await cluster.any_broker();
  const auto response = co_await connection->call(request);
  check_group(cluster, response.results.empty() ? left_out : response.results.front().error_code,
              "reading the settings of", group);
  std::map<std::string, std::string> configs;
  for (const auto& config : response.results.front().configs) {
    if (config.config_source == protocol::ConfigSource::dynamic_group && config.value)
      configs[config.name] = *config.value;
  }
  co_return configs;
}

Task<> set_group_configs(Cluster& cluster, std::string group, std::map<std::string, std::string> configs) {
  if (configs.empty()) co_return;
  protocol::IncrementalAlterConfigsRequest request;
  request.resources.push_back({.resource_type = protocol::ConfigResourceType::group, .resource_name = group});
  for (const auto& [key, value] : configs)
    request.resources.back().configs.push_back({key, protocol::ConfigOperation::set, value});
  const auto connection = co_await cluster.any_broker();
  const auto response = co_await connection->call(request);
  check_group(cluster, response.responses.empty() ? left_out : response.responses.front().error_code,
              "changing the settings of", group);
}

}  // namespace twinlog::client
