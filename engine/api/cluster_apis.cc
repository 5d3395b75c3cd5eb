// The APIs that describe and remove brokers and controllers.

#include "common/protocol/messages/describe_cluster.h"
#include "common/protocol/messages/describe_quorum.h"
#include "common/protocol/messages/remove_raft_voter.h"
#include "common/protocol/messages/unregister_broker.h"
#include "engine/api/admin.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/nodes.h"
#include "engine/cluster/control_plane.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

namespace describe_cluster_api {

using Request = protocol::DescribeClusterRequest;
using Response = Request::Response;

using protocol::EndpointType;

void list_controllers(const RequestContext& context, Response& response) {
  const MetadataImage& image = context.metadata.image();
  for (const auto& [id, address] : image.controllers())
    response.brokers.push_back({id, address.host, address.port});
  if (!image.controllers().contains(response.controller_id))
    response.brokers.push_back(
        {response.controller_id, context.session.advertised.host, context.session.advertised.port});
}

Response handle(const Request& request, const RequestContext& context) {
  const bool of_controller = (context.roles & ListenerRole::controllers) != 0;
  const EndpointType type = request.endpoint_type;
  if (type != (of_controller ? EndpointType::controller : EndpointType::broker)) {
    const bool known = type == EndpointType::controller || type == EndpointType::broker;
    return {
        .error_code = known ? ErrorCode::mismatched_endpoint_type : ErrorCode::unsupported_endpoint_type,
        .error_message = of_controller ? "This endpoint is a controller's." : "This endpoint is a broker's."};
  }
  if (of_controller && !context.may_on_cluster(AclOperation::alter))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  Response response{.endpoint_type = type,
                    .cluster_id = context.metadata.cluster_id(),
                    .controller_id = context.metadata.node_id()};
  if (of_controller) {
    list_controllers(context, response);
  } else {
    for (const VisibleBroker& broker : visible_brokers(context, request.include_fenced_brokers))
      response.brokers.push_back(
          {broker.id, broker.address.host, broker.address.port, broker.rack, !broker.is_active});
  }
  if (request.include_cluster_authorized_operations)
    response.cluster_authorized_operations = cluster_operations(context);
  return response;
}

}  // namespace describe_cluster_api

// UnregisterBroker v0. Unlike Kafka, it refuses a broker that is running or still holds replicas.
namespace unregister_broker_api {

using Request = protocol::UnregisterBrokerRequest;

Task<Request::Response> handle(const Request& request, const RequestContext& context) {
  const Metadata::Decide decide = [&](const Controller& controller) {
    return controller.unregister_broker(request.broker_id);
  };
  ApiError outcome{ErrorCode::cluster_authorization_failed};
  if (context.may_on_cluster(AclOperation::alter)) outcome = co_await context.metadata.change(decide);
  co_return Request::Response{.error_code = outcome.error, .error_message = outcome.message};
}

}  // namespace unregister_broker_api

// DescribeQuorum v0-v2. Offsets count the entries that each node has applied, as its last heartbeat told.
namespace describe_quorum_api {

using Request = protocol::DescribeQuorumRequest;
using Response = Request::Response;

Response::Replica describe(BrokerId node, const RequestContext& context) {
  const MetadataOffset own = context.metadata.offset();
  std::optional<BrokerHeartbeats::Heartbeat> heartbeat = context.broker.control.sessions().latest(node);
  if (node == context.metadata.node_id()) heartbeat = {steady_now(), own};
  if (!heartbeat) return {node};
  const Timestamp time = wall_now() - std::chrono::floor<Duration>(steady_now() - heartbeat->time);
  return {node,
          {},
          Offset{std::min(heartbeat->offset, own).value},
          time,
          heartbeat->offset >= own ? time : no_timestamp};
}

Response describe(const std::vector<Voter>& voters, const RequestContext& context) {
  const MetadataImage& image = context.metadata.image();
  const ClusterSettings& cluster = context.metadata.settings().cluster;
  Response::Partition log{
      .leader_id = cluster.is_standalone() ? context.metadata.node_id() : image.active_controller().id,
      .leader_epoch = image.active_controller().epoch,
      .high_watermark = Offset{context.metadata.offset().value}};
  std::map<BrokerId, bool> votes;
  for (const auto& [id, broker] : image.brokers()) votes[id] = false;
  for (const Voter& voter : voters) votes[voter.node] = voter.votes;
  if (!cluster.zookeeper.empty()) votes[log.leader_id] = true;
  if (!log.leader_id.known() || !votes[log.leader_id]) throw Error("there is no active controller yet");
  for (const auto& [id, is_voter] : votes)
    (is_voter ? log.current_voters : log.observers).push_back(describe(id, context));
  Response response{.topics = {{std::string{protocol::metadata_topic}, {log}}}};
  for (const auto& [id, address] : image.controllers())
    response.nodes.push_back(
        {id, {{cluster.to_controllers ? cluster.to_controllers->name : "", address.host, address.port}}});
  return response;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::describe))
    co_return Response{ErrorCode::cluster_authorization_failed};
  ControlPlane& control = context.broker.control;
  try {
    if (control.needs_a_controller() && (context.roles & ListenerRole::controllers) == 0)
      co_return co_await control.ask_a_controller(request, {});
    std::vector<Voter> voters;
    if (control.quorum() != nullptr) voters = co_await control.quorum()->voters();
    co_await context.metadata.catch_up();  // Without a majority, this node's metadata may be stale.
    co_return describe(voters, context);
  } catch (const Error& fault) {
    co_return Response{ErrorCode::request_timed_out, std::string{fault.what()} + control.majority_advice()};
  }
}

}  // namespace describe_quorum_api

// RemoveRaftVoter v0. A controller is named by its id alone.
namespace remove_raft_voter_api {

using Request = protocol::RemoveRaftVoterRequest;

constexpr Duration longest_removal{15'000};

Task<ApiError> remove(const Request& request, const RequestContext& context) {
  ControlPlane& control = context.broker.control;
  if (!context.may_on_cluster(AclOperation::alter))
    co_return ApiError{ErrorCode::cluster_authorization_failed};
  if (request.cluster_id && request.cluster_id != context.metadata.cluster_id())
    co_return ApiError{ErrorCode::inconsistent_cluster_id};
  try {
    if (control.needs_a_controller() && (context.roles & ListenerRole::controllers) == 0) {
      const Request::Response result = co_await control.ask_a_controller(request, longest_removal);
      co_return ApiError{result.error_code, result.error_message};
    }
    if (control.quorum() != nullptr) co_return co_await control.remove_controller(request.voter_id);
  } catch (const Error& fault) {
    co_return ApiError{ErrorCode::request_timed_out, fault.what()};
  }
  co_return ApiError{ErrorCode::voter_not_found, "A cluster on ZooKeeper has no controllers of its own."};
}

Task<Request::Response> handle(const Request& request, const RequestContext& context) {
  const ApiError outcome = co_await remove(request, context);
  co_return Request::Response{.error_code = outcome.error, .error_message = outcome.message};
}

}  // namespace remove_raft_voter_api

}  // namespace

std::vector<Handler> cluster_apis() {
  return {make_handler(&describe_cluster_api::handle, all_listeners),
          make_handler(&unregister_broker_api::handle, all_listeners),
          make_handler(&describe_quorum_api::handle, all_listeners),
          make_handler(&remove_raft_voter_api::handle, all_listeners)};
}

}  // namespace twinlog::engine
