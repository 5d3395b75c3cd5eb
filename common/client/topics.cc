#include "common/client/topics.h"

#include <algorithm>

#include "common/protocol/messages/alter_configs.h"
#include "common/protocol/messages/create_partitions.h"
#include "common/protocol/messages/create_topics.h"
#include "common/protocol/messages/delete_topics.h"
#include "common/protocol/messages/describe_configs.h"
#include "common/protocol/messages/incremental_alter_configs.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

// A KRaft controller refuses a request that needs more than 10,000 metadata records.
constexpr std::int64_t records_per_request = 5000;
constexpr std::size_t described_per_request = 500;

TopicConfigs configs_of(const protocol::DescribeConfigsResponse::Result& result) {
  TopicConfigs configs;
  for (const auto& config : result.configs) {
    configs[config.name] = {config.value, config.config_source, config.read_only, config.is_sensitive};
  }
  return configs;
}

// AlterConfigs drops every override that it does not list, so it is sent only if all of them are known.
Task<ApiError> replace_overrides(Cluster& cluster, std::string topic, ConfigChanges wanted) {
  const std::vector<std::string> topics(1, topic);
  auto described = co_await describe_configs(cluster, topics);
  if (!described[topic].outcome.ok()) co_return described[topic].outcome;
  for (const auto& [key, config] : described[topic].configs) {
    const bool is_override = config.source == protocol::ConfigSource::dynamic_topic;
    if (config.source <= protocol::ConfigSource::unknown || (is_override && !config.value))
      co_return ApiError{ErrorCode::unsupported_version};
    if (is_override) wanted.try_emplace(key, config.value);
  }
  protocol::AlterConfigsRequest request;
  request.resources.push_back({.resource_type = protocol::ConfigResourceType::topic, .resource_name = topic});
  for (const auto& [key, value] : wanted) {
    if (value) request.resources.back().configs.push_back({key, value});
  }
  const auto connection = co_await cluster.any_broker();
  if (!connection->version_of(protocol::AlterConfigsRequest::api))
    co_return ApiError{ErrorCode::unsupported_version};
  const auto response = co_await connection->call(request);
  if (response.responses.empty()) co_return ApiError{left_out};
  co_return ApiError{response.responses.front().error_code, response.responses.front().error_message};
}

}  // namespace

Task<Outcomes> create_topics(Cluster& cluster, const std::vector<NewTopic>& topics, Effect effect) {
  Outcomes outcomes;
  for (auto next = topics.begin(); next != topics.end();) {
    protocol::CreateTopicsRequest request{.timeout_ms = cluster.timeout_ms(),
                                          .validate_only = effect == Effect::validate_only};
    for (std::int64_t records = 0; next != topics.end(); ++next) {
      records += 1 + next->partitions + std::ssize(next->configs);
      if (records > records_per_request && !request.topics.empty()) break;
      request.topics.push_back(
          {.name = next->name, .num_partitions = next->partitions, .replication_factor = next->replicas});
      for (const auto& [key, value] : next->configs) request.topics.back().configs.push_back({key, value});
      auto& assignments = request.topics.back().assignments;
      for (const Replicas& replicas : next->assignment)
        assignments.push_back({static_cast<std::int32_t>(assignments.size()), replicas});
      outcomes[next->name].error = left_out;
    }
    const auto connection = co_await cluster.controller();
    const auto response = co_await connection->call(request);
    for (const auto& topic : response.topics) outcomes[topic.name] = {topic.error_code, topic.error_message};
  }
  co_return outcomes;
}

Task<Outcomes> delete_topics(Cluster& cluster, std::vector<std::string> topics) {
  Outcomes outcomes;
  if (topics.empty()) co_return outcomes;
  protocol::DeleteTopicsRequest request{.topic_names = topics, .timeout_ms = cluster.timeout_ms()};
  for (const std::string& name : topics) {
    request.topics.push_back({.name = name});
    outcomes[name].error = left_out;
  }
  const auto connection = co_await cluster.controller();
  const auto response = co_await connection->call(request);
  for (const auto& topic : response.responses)
    outcomes[topic.name.value_or("")] = {topic.error_code, topic.error_message};
  co_return outcomes;
}

Task<Outcomes> grow_topics(Cluster& cluster, const std::map<std::string, std::int32_t>& partitions,
                           std::map<std::string, std::vector<Replicas>> added) {
  Outcomes outcomes;
  if (partitions.empty()) co_return outcomes;
  protocol::CreatePartitionsRequest request{.timeout_ms = cluster.timeout_ms()};
  for (const auto& [name, count] : partitions) {
    request.topics.push_back({.name = name, .count = count});
    if (added.contains(name)) request.topics.back().assignments.emplace();
    for (const Replicas& replicas : added[name]) request.topics.back().assignments->push_back({replicas});
    outcomes[name].error = left_out;
  }
  const auto connection = co_await cluster.controller();
  const auto response = co_await connection->call(request);
  for (const auto& topic : response.results) outcomes[topic.name] = {topic.error_code, topic.error_message};
  co_return outcomes;
}

Task<std::map<std::string, DescribedConfigs>> describe_configs(Cluster& cluster,
                                                               std::vector<std::string> topics,
                                                               BrokerId broker, std::string_view key) {
  std::map<std::string, DescribedConfigs> described;
  for (auto next = topics.begin(); next != topics.end();) {
    protocol::DescribeConfigsRequest request;
    for (; next != topics.end() && request.resources.size() < described_per_request; ++next) {
      request.resources.push_back(
          {.resource_type = protocol::ConfigResourceType::topic, .resource_name = *next});
      if (!key.empty()) request.resources.back().configuration_keys = {{std::string{key}}};
      described[*next].outcome.error = left_out;
    }
    const auto connection = co_await cluster.broker(broker);
    const auto response = co_await connection->call(request);
    for (const auto& result : response.results) {
      described[result.resource_name] = {{result.error_code, result.error_message}, configs_of(result)};
    }
  }
  co_return described;
}

Task<TopicConfigs> describe_broker(Cluster& cluster, BrokerId broker) {
  protocol::DescribeConfigsRequest request;
  request.resources.push_back(
      {.resource_type = protocol::ConfigResourceType::broker, .resource_name = std::to_string(broker.value)});
  const auto connection = co_await cluster.broker(broker);
  const auto response = co_await connection->call(request);
  co_return response.results.empty() ? TopicConfigs{} : configs_of(response.results.front());
}

Task<ApiError> alter_configs(Cluster& cluster, std::string topic, const ConfigChanges& changes) {
  protocol::IncrementalAlterConfigsRequest request;
  request.resources.push_back({.resource_type = protocol::ConfigResourceType::topic, .resource_name = topic});
  for (const auto& [key, value] : changes) {
    const auto operation = value ? protocol::ConfigOperation::set : protocol::ConfigOperation::remove;
    request.resources.back().configs.push_back({key, operation, value});
  }
  const auto connection = co_await cluster.any_broker();
  if (!connection->version_of(protocol::IncrementalAlterConfigsRequest::api))
    co_return co_await replace_overrides(cluster, topic, changes);
  const auto response = co_await connection->call(request);
  if (response.responses.empty())
    throw Error(ErrorKind::malformed, "site {} gave no result for a change", cluster.alias());
  co_return ApiError{response.responses.front().error_code, response.responses.front().error_message};
}

}  // namespace twinlog::client
