// What other nodes ask of a controller.

#include "common/io/socket_directory.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/node_request_handler.h"
#include "engine/cluster/control_plane.h"

namespace twinlog::engine {
namespace {

constexpr Duration longest_wait{10'000};

Quorum& quorum_of(const RequestContext& context) { return *context.broker.control.quorum(); }

Task<PeerResponse> take_heartbeat(const NodeHeartbeatRequest& request, const RequestContext& context) {
  context.broker.control.sessions().note(request, steady_now());
  co_return PeerResponse{};
}

Task<QuorumStatusResponse> fetch_quorum_status(const QuorumStatusRequest& /*request*/,
                                               const RequestContext& context) {
  co_return quorum_of(context).quorum_status();
}

Task<JoinQuorumResponse> admit(const JoinQuorumRequest& request, const RequestContext& context) {
  return context.broker.control.add_controller(request);
}

Task<> relay(std::shared_ptr<io::Stream> member, io::Stream& remote) {
  co_await io::splice(*member, remote, longest_tunnel_silence);
}

Task<PeerResponse> open_tunnel(const TunnelRequest& request, const RequestContext& context) {
  if (request.to != context.metadata.node_id())
    throw Error("this is node {}, not {}", context.metadata.node_id().value, request.to.value);
  context.session.expects_takeover = true;
  const std::shared_ptr<io::Stream> member = co_await quorum_of(context).connect_to_member();
  context.session.takeover = std::bind_front(&relay, member);
  co_return PeerResponse{};
}

Task<ReadMetadataResponse> read_metadata(const ReadMetadataRequest& request, const RequestContext& context) {
  ReadMetadataResponse response;
  response.tail = co_await quorum_of(context).read_own_copy(
      request.known, std::min(Duration{request.wait_ms}, longest_wait));
  co_return response;
}

Task<AppendMetadataResponse> append_metadata(const AppendMetadataRequest& request,
                                             const RequestContext& context) {
  decode_records(request.entry);  // What cannot be read would stop every node.
  AppendMetadataResponse response;
  response.stored = co_await quorum_of(context).append_to_own_copy(request.known, request.entry);
  co_return response;
}

}  // namespace

ApiError check_peer(const ClusterIdentity& cluster, const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::cluster_action)) {
    return {ErrorCode::cluster_authorization_failed,
            fmt::format("add {} to super.users", context.session.principal)};
  }
  const ClusterIdentity& own = context.broker.control.directories().identity();
  if (!own.conflicts_with(cluster)) return {};
  return {ErrorCode::inconsistent_cluster_id, describe_conflict("this node", cluster, own)};
}

std::vector<Handler> controller_apis() {
  // With ZooKeeper, any broker may become the active controller.
  return {make_peer_handler<NodeHeartbeatRequest, take_heartbeat>(ListenerRole::controllers |
                                                                  ListenerRole::brokers),
          make_peer_handler<QuorumStatusRequest, fetch_quorum_status>(ListenerRole::controllers),
          make_peer_handler<JoinQuorumRequest, admit>(ListenerRole::controllers),
          make_peer_handler<TunnelRequest, open_tunnel>(ListenerRole::controllers),
          make_peer_handler<ReadMetadataRequest, read_metadata>(ListenerRole::controllers),
          make_peer_handler<AppendMetadataRequest, append_metadata>(ListenerRole::controllers)};
}

}  // namespace twinlog::engine
