#include "common/client/group_admin.h"

#include "common/client/by_topic.h"
#include "common/client/coordinator.h"
#include "common/protocol/embedded.h"
#include "common/protocol/messages/consumer_group_describe.h"
#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/offset_delete.h"
#include "common/protocol/messages/streams_group_describe.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

GroupDescription description_of(const protocol::ConsumerGroupDescribeResponse::Group& group,
                                BrokerId coordinator) {
  GroupDescription description{coordinator, "consumer", group.group_state, group.assignor_name};
  for (const auto& each : group.members) {
    GroupMember member{each.member_id, each.instance_id, each.client_id, each.client_host};
    for (const auto& topic : each.assignment.topic_partitions) {
      for (const std::int32_t index : topic.partitions) member.assigned.insert({topic.topic_name, index});
    }
    description.members.push_back(std::move(member));
  }
  return description;
}

GroupDescription description_of(const protocol::DescribeGroupsResponse::Group& group, BrokerId coordinator) {
  GroupDescription description{coordinator, "classic", group.group_state, group.protocol_data};
  for (const auto& each : group.members) {
    GroupMember member{each.member_id, each.group_instance_id, each.client_id, each.client_host};
    const auto assignment = protocol::read_assignment(each.member_assignment);
    if (assignment && group.protocol_type == protocol::consumer_protocol_type) {
      for (const protocol::NamedPartitions& topic : assignment->assigned) {
        for (const std::int32_t index : topic.partitions) member.assigned.insert({topic.topic, index});
      }
    }
    description.members.push_back(std::move(member));
  }
  return description;
}

GroupDescription description_of(const protocol::StreamsGroupDescribeResponse::Group& group,
                                BrokerId coordinator) {
  std::multimap<std::string, std::string> inputs;  // By subtopology.
  if (group.topology && group.topology->subtopologies) {
    for (const auto& each : *group.topology->subtopologies) {
      for (const std::string& topic : each.source_topics) inputs.emplace(each.subtopology_id, topic);
      for (const auto& topic : each.repartition_source_topics)
        inputs.emplace(each.subtopology_id, topic.name);
    }
  }
  GroupDescription description{coordinator, "streams", group.group_state};
  for (const auto& each : group.members) {
    GroupMember member{each.member_id, each.instance_id, each.client_id, each.client_host};
    for (const auto& tasks : each.assignment.active_tasks) {
      for (auto [input, end] = inputs.equal_range(tasks.subtopology_id); input != end; ++input) {
        for (const std::int32_t index : tasks.partitions) member.assigned.insert({input->second, index});
      }
    }
    description.members.push_back(std::move(member));
  }
  return description;
}

// Each request knows only the groups of its own protocol.
template <class Request>
Task<std::optional<GroupDescription>> describe_with(Cluster& cluster, std::string group, Request request) {
  const BrokerId coordinator = co_await cluster.coordinator_of(group);
  const auto connection = co_await cluster.broker(coordinator);
  if (!connection->version_of(Request::api)) co_return std::nullopt;
  const CallOptions options;
  const auto response = co_await call_coordinator(cluster, group, request, options);
  if (response.groups.empty()) check_group(cluster, left_out, "describing", group);
  for (const auto& described : response.groups) {
    // Kafka 3 offers ConsumerGroupDescribe even where that protocol is switched off.
    if (described.error_code == ErrorCode::unsupported_version) continue;
    check_group(cluster, described.error_code, "describing", group);
    if (described.error_code == ErrorCode::none && described.group_state != "Dead")
      co_return description_of(described, coordinator);
  }
  co_return std::nullopt;
}

}  // namespace

Task<std::optional<GroupDescription>> describe_group(Cluster& cluster, std::string group) {
  const protocol::ConsumerGroupDescribeRequest modern{.group_ids = {group}};
  std::optional<GroupDescription> description = co_await describe_with(cluster, group, modern);
  if (description) co_return description;
  const protocol::DescribeGroupsRequest classic{.groups = {group}};
  description = co_await describe_with(cluster, group, classic);
  if (description) co_return description;
  const protocol::StreamsGroupDescribeRequest streams{.group_ids = {group}};
  co_return co_await describe_with(cluster, group, streams);
}

Task<std::map<TopicPartition, ErrorCode>> delete_offsets(Cluster& cluster, std::string group,
                                                         std::set<TopicPartition> partitions) {
  protocol::OffsetDeleteRequest request{.group_id = group};
  for (const TopicPartition& each : partitions)
    entry_for(request.topics, each.topic).partitions.push_back({each.partition});
  const CallOptions options;
  const auto response = co_await call_coordinator(cluster, group, request, options);
  check_group(cluster, response.error_code, "deleting the offsets of", group);

  std::map<TopicPartition, ErrorCode> refused;
  if (response.error_code == ErrorCode::group_id_not_found) co_return refused;
  for (const TopicPartition& each : partitions) refused[each] = left_out;
  for (const auto& topic : response.topics) {
    for (const auto& each : topic.partitions) refused[{topic.name, each.partition_index}] = each.error_code;
  }
  std::erase_if(refused, [](const auto& entry) { return entry.second == ErrorCode::none; });
  co_return refused;
}

}  // namespace twinlog::client
