#include "mirror/ops/check/probe_acls.h"

#include <map>

#include "common/client/metadata_views.h"
#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/end_txn.h"
#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/metadata.h"

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::ErrorCode;
using protocol::ResourceType;

constexpr Operations everything = ~0;
constexpr protocol::Version last_with_cluster_operations = 10;

// A name that only a grant on the prefix would cover.
std::string probe_name(const Resource& resource) {
  return resource.is_prefix ? resource.name + "twinlog-check" : resource.name;
}

Operations told(Operations reported) {
  return reported == protocol::operations_not_requested ? everything : reported;
}

struct Granted {
  Operations cluster = everything;
  std::map<std::string, Operations> topics;
};

// Brokers report the operations on a topic whether or not it exists.
Task<Granted> ask_about_topics(client::Connection& broker, const std::vector<Need>& needs) {
  Granted granted;
  std::vector<std::string> topics;
  for (const Need& need : needs) {
    if (need.resource.type == ResourceType::topic)
      granted.topics[topics.emplace_back(probe_name(need.resource))] = everything;
  }
  protocol::MetadataRequest request = client::metadata_request(topics);
  request.include_cluster_authorized_operations = request.include_topic_authorized_operations = true;
  const client::CallOptions options{.highest = last_with_cluster_operations};
  const auto response = co_await broker.call(request, options);
  granted.cluster = told(response.cluster_authorized_operations);
  for (const auto& topic : response.topics) {
    const bool hidden = topic.error_code == ErrorCode::topic_authorization_failed;
    granted.topics[topic.name.value_or("")] = hidden ? 0 : told(topic.topic_authorized_operations);
  }
  co_return granted;
}

// Any broker checks ACLs before it checks that it is the coordinator. Looking for the coordinator
// instead would make a new cluster create its offsets topic.
Task<Operations> ask_about_group(client::Connection& broker, const Need& need) {
  ErrorCode result{};
  if (need.operations == operations({AclOperation::describe})) {
    const protocol::DescribeGroupsRequest request{.groups = {probe_name(need.resource)}};
    const auto response = co_await broker.call(request);
    if (!response.groups.empty()) result = response.groups.front().error_code;
  } else {
    const protocol::HeartbeatRequest request{.group_id = probe_name(need.resource),
                                             .member_id = "twinlog-check"};
    const auto response = co_await broker.call(request);
    result = response.error_code;
  }
  co_return result == ErrorCode::group_authorization_failed ? 0 : everything;
}

// There is no such transaction to end, so nothing is changed.
Task<Operations> ask_about_transactions(client::Connection& broker, const Need& need) {
  const protocol::EndTxnRequest request{probe_name(need.resource), ProducerId{0}, ProducerEpoch{0}, false};
  const auto response = co_await broker.call(request);
  co_return response.error_code == ErrorCode::transactional_id_authorization_failed ? 0 : everything;
}

}  // namespace

Task<std::vector<Need>> find_lacking(client::Cluster& site, std::vector<Need> needs) {
  if (needs.empty()) co_return needs;
  const auto broker = co_await site.any_broker();
  const Granted granted = co_await ask_about_topics(*broker, needs);
  for (Need& need : needs) {
    Operations allowed = granted.cluster;
    if (need.resource.type == ResourceType::topic) allowed = granted.topics.at(probe_name(need.resource));
    if (need.resource.type == ResourceType::group) allowed = co_await ask_about_group(*broker, need);
    if (need.resource.type == ResourceType::transactional_id)
      allowed = co_await ask_about_transactions(*broker, need);
    need.operations &= ~allowed;
  }
  std::erase_if(needs, [](const Need& need) { return need.operations == 0; });
  co_return needs;
}

}  // namespace twinlog::mirror
