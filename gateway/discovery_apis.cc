// The APIs that give clients addresses.

#include "common/base/log.h"
#include "common/protocol/messages/describe_cluster.h"
#include "common/protocol/messages/find_coordinator.h"
#include "common/protocol/messages/metadata.h"
#include "gateway/routes.h"

namespace twinlog::gateway {
namespace {

using protocol::DescribeClusterRequest;
using protocol::FindCoordinatorRequest;
using protocol::MetadataRequest;
using protocol::MetadataResponse;

void advertise(Relay& relay, BrokerId id, auto& broker) {
  if (!id.known() || broker.host.empty()) return;
  const Address address =
      relay.context.address_of(relay.site(), id, {broker.host, static_cast<std::uint16_t>(broker.port)});
  broker.host = address.host;
  broker.port = address.port;
}

// Returns the refusals of the topics that it takes out, so that the broker creates none of them.
std::vector<MetadataResponse::Topic> translate_topics(Relay& relay,
                                                      std::vector<MetadataRequest::Topic>& topics) {
  std::vector<MetadataResponse::Topic> refused;
  for (MetadataRequest::Topic& topic : topics) topic.topic_id = relay.era().to_site(topic.topic_id);
  std::erase_if(topics, [&](const MetadataRequest::Topic& topic) {
    if (!topic.name || topic.name->empty() || !relay.lacks(*topic.name)) return false;
    refused.push_back({.error_code = ErrorCode::invalid_topic_exception, .name = topic.name});
    const std::string& flow = relay.context.settings.flow;
    log::trouble(flow + " gateway topics",
                 fmt::format("{} gateway: refuses topics such as {:.249}, since the flow does not copy them",
                             flow, *topic.name),
                 "uncopied");
    return true;
  });
  return refused;
}

Task<MetadataResponse> describe_topics(Relay& relay, MetadataRequest& request) {
  std::vector<MetadataResponse::Topic> refused;
  if (request.topics) refused = translate_topics(relay, *request.topics);
  MetadataResponse response = co_await relay.call(request);
  Era& era = relay.era();
  if (!era.stored().cluster_id.empty()) response.cluster_id = era.stored().cluster_id;
  for (MetadataResponse::Broker& broker : response.brokers) advertise(relay, broker.node_id, broker);
  std::erase_if(response.topics, [&](const auto& topic) { return topic.name && relay.lacks(*topic.name); });
  for (MetadataResponse::Topic& topic : response.topics) {
    if (topic.name) era.note_topic(*topic.name, topic.topic_id);
    topic.topic_id = era.to_client(topic.topic_id);
    for (auto& partition : topic.partitions) partition.leader_epoch = era.to_client(partition.leader_epoch);
  }
  std::ranges::move(refused, std::back_inserter(response.topics));
  co_return response;
}

Task<FindCoordinatorRequest::Response> find_coordinator(Relay& relay, FindCoordinatorRequest& request) {
  FindCoordinatorRequest::Response response = co_await relay.call(request);
  advertise(relay, response.node_id, response);
  for (auto& coordinator : response.coordinators) advertise(relay, coordinator.node_id, coordinator);
  co_return response;
}

Task<DescribeClusterRequest::Response> describe_cluster(Relay& relay, DescribeClusterRequest& request) {
  DescribeClusterRequest::Response response = co_await relay.call(request);
  if (!relay.era().stored().cluster_id.empty()) response.cluster_id = relay.era().stored().cluster_id;
  for (auto& broker : response.brokers) advertise(relay, broker.broker_id, broker);
  co_return response;
}

}  // namespace

std::vector<Route> discovery_routes() {
  return {route_of(describe_topics), route_of(find_coordinator), route_of(describe_cluster)};
}

}  // namespace twinlog::gateway
