#include "common/client/groups.h"

#include "common/client/by_topic.h"
#include "common/client/coordinator.h"
#include "common/config/values.h"
#include "common/io/loop.h"
#include "common/protocol/messages/delete_groups.h"
#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/list_groups.h"
#include "common/protocol/messages/offset_commit.h"
#include "common/protocol/messages/offset_fetch.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

Task<> list_on_broker(Cluster& cluster, BrokerId broker, GroupList& list) {
  try {
    const protocol::ListGroupsRequest request;
    const auto connection = co_await cluster.broker(broker);
    const auto response = co_await connection->call(request);
    throw_if_error(response.error_code, fmt::format("listing groups on {}", cluster.alias()));
    for (const auto& group : response.groups) {
      const std::string& type = group.protocol_type;
      const std::string kind = properties::lower_case(group.group_type);
      list.states[group.group_id] = group.group_state;
      if (type == "share") {
        list.share_groups.insert(group.group_id);
      } else if (!kind.empty() && kind != "classic" && kind != "consumer" && kind != "streams") {
        list.unknown_types[group.group_id] = group.group_type;
      } else if (type.empty() || type == "consumer" || type == "streams") {
        list.groups.insert(group.group_id);
      }
    }
  } catch (const Error& error) {
    list.failure = error;
  }
}

}  // namespace

Task<GroupList> list_consumer_groups(Cluster& cluster) {
  co_await cluster.describe_brokers();
  GroupList list;
  std::vector<Task<>> asks;
  for (const auto& [id, address] : cluster.brokers()) asks.push_back(list_on_broker(cluster, id, list));
  co_await io::all_of(std::move(asks));
  co_return list;
}

Task<GroupList> list_groups_with_offsets(Cluster& cluster) {
  GroupList list = co_await list_consumer_groups(cluster);
  list.groups.insert(list.share_groups.begin(), list.share_groups.end());
  co_return list;
}

Task<std::set<std::string>> find_unstable_offsets(Cluster& cluster, std::string group) {
  const protocol::OffsetFetchRequest request{.group_id = group, .require_stable = true};
  const CallOptions one_group{.highest = 7};
  const auto response = co_await call_coordinator(cluster, group, request, one_group);
  check_group(cluster, response.error_code, "reading the offsets of", group);
  std::set<std::string> topics;
  for (const auto& topic : response.topics) {
    for (const auto& partition : topic.partitions) {
      if (partition.error_code == ErrorCode::unstable_offset_commit) topics.insert(topic.name);
    }
  }
  co_return topics;
}

Task<> require_stable_offsets(Cluster& cluster, std::string group) {
  const std::set<std::string> unstable = co_await find_unstable_offsets(cluster, group);
  if (!unstable.empty())
    throw_if_error(ErrorCode::unstable_offset_commit, "reading the offsets of group " + group);
}

Task<std::map<TopicPartition, ErrorCode>> commit_offsets(Cluster& cluster, std::string group,
                                                         const CommittedOffsets& offsets) {
  protocol::OffsetCommitRequest request{.group_id = group};
  for (const auto& [name, committed] : offsets) {
    entry_for(request.topics, name.topic)
        .partitions.push_back({.partition_index = name.partition,
                               .committed_offset = committed.offset,
                               .committed_leader_epoch = committed.leader_epoch,
                               .committed_metadata = committed.metadata});
  }
  const CallOptions options;
  const auto response = co_await call_coordinator(cluster, group, request, options);

  std::map<TopicPartition, ErrorCode> refused;
  for (const auto& [name, committed] : offsets) refused[name] = left_out;
  for (const auto& topic : response.topics) {
    for (const auto& partition : topic.partitions) {
      refused[{topic.name, partition.partition_index}] = partition.error_code;
      if (retriable(partition.error_code)) cluster.forget_coordinator(group);
    }
  }
  std::erase_if(refused, [](const auto& entry) { return entry.second == ErrorCode::none; });
  co_return refused;
}

Task<std::set<std::string>> live_groups(Cluster& cluster, const GroupList& list) {
  throw_if_failed(list.failure);
  std::set<std::string> live;
  for (const std::string& group : list.groups) {
    const std::string& state = list.states.at(group);
    if (state.empty()) {
      const std::set<std::string> members = co_await group_members(cluster, group);
      if (!members.empty()) live.insert(group);
    } else if (state != "Empty" && state != "Dead") {
      live.insert(group);
    }
  }
  co_return live;
}

Task<std::set<std::string>> group_members(Cluster& cluster, std::string group) {
  const protocol::DescribeGroupsRequest request{.groups = {group}};
  const CallOptions options;
  const auto response = co_await call_coordinator(cluster, group, request, options);
  if (response.groups.empty()) check_group(cluster, left_out, "describing", group);
  std::set<std::string> members;
  for (const auto& described : response.groups) {
    check_group(cluster, described.error_code, "describing", group);
    for (const auto& member : described.members)
      members.insert(member.group_instance_id.value_or(member.member_id));
  }
  co_return members;
}

Task<> delete_group(Cluster& cluster, std::string group) {
  const protocol::DeleteGroupsRequest request{.groups_names = {group}};
  const CallOptions options;
  const auto response = co_await call_coordinator(cluster, group, request, options);
  if (response.results.empty()) check_group(cluster, left_out, "deleting", group);
  for (const auto& result : response.results) check_group(cluster, result.error_code, "deleting", group);
}

}  // namespace twinlog::client
