// DescribeQuorum v0-v2. Offsets count the entries that each node has applied, as its last heartbeat told.

#include "common/protocol/messages/describe_quorum.h"

#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/cluster/control_plane.h"

namespace twinlog::engine {
namespace {
namespace describe_quorum_api {

using Request = protocol::DescribeQuorumRequest;
using Response = Request::Response;

Response::Replica describe(BrokerId node, const RequestContext& context) {
  const MetadataOffset own = context.metadata.offset();
  std::optional<BrokerHeartbeats::Heard> heard = context.broker.control.sessions().latest(node);
  if (node == context.metadata.node_id()) heard = {steady_now(), own};
  if (!heard) return {node};
  const Timestamp time = wall_now() - std::chrono::floor<Duration>(steady_now() - heard->time);
  return {
      node, {}, Offset{std::min(heard->offset, own).value}, time, heard->offset >= own ? time : no_timestamp};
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
}  // namespace

Handler describe_quorum_handler() { return make_handler(&describe_quorum_api::handle); }

}  // namespace twinlog::engine
