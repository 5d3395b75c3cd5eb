// What other nodes ask of a controller.

#include "common/io/socket_folder.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/node_request_handler.h"
#include "engine/cluster/control_plane.h"

namespace twinlog::engine {
namespace {

constexpr Duration longest_wait{10'000};

Quorum& quorum_of(const Call& call) { return *call.broker.control.quorum(); }

Task<PeerResponse> take_heartbeat(const NodeHeartbeatRequest& request, const Call& call) {
  call.broker.control.sessions().note(request, steady_now());
  co_return PeerResponse{};
}

Task<GreetResponse> greet(const GreetRequest& /*request*/, const Call& call) {
  co_return quorum_of(call).standing();
}

Task<JoinQuorumResponse> admit(const JoinQuorumRequest& request, const Call& call) {
  return call.broker.control.admit_controller(request);
}

Task<> relay(std::shared_ptr<io::Stream> member, io::Stream& remote) {
  co_await io::splice(*member, remote, longest_tunnel_silence);
}

Task<PeerResponse> open_tunnel(const TunnelRequest& request, const Call& call) {
  if (request.to != call.metadata.node_id())
    throw Error("this is node {}, not {}", call.metadata.node_id().value, request.to.value);
  const std::shared_ptr<io::Stream> member = co_await quorum_of(call).connect_to_member();
  *call.sequel = std::bind_front(&relay, member);
  co_return PeerResponse{};
}

Task<ReadMetadataResponse> read_metadata(const ReadMetadataRequest& request, const Call& call) {
  ReadMetadataResponse response;
  response.tail =
      co_await quorum_of(call).read(request.known, std::min(Duration{request.wait_ms}, longest_wait));
  co_return response;
}

Task<AppendMetadataResponse> append_metadata(const AppendMetadataRequest& request, const Call& call) {
  decode_records(request.entry);  // What cannot be read would stop every node.
  AppendMetadataResponse response;
  response.stored = co_await quorum_of(call).append(request.known, request.entry);
  co_return response;
}

}  // namespace

Outcome check_peer(const ClusterIdentity& cluster, const Call& call) {
  if (!call.may_on_cluster(AclOperation::cluster_action)) {
    return {ErrorCode::cluster_authorization_failed,
            fmt::format("add {} to super.users", call.caller.principal)};
  }
  const ClusterIdentity& own = call.broker.control.folders().identity();
  if (!own.conflicts_with(cluster)) return {};
  return {ErrorCode::inconsistent_cluster_id, describe_conflict("this node", cluster, own)};
}

std::vector<Handler> controller_peer_handlers() {
  // With ZooKeeper, any broker may become the active controller.
  return {make_peer_handler<NodeHeartbeatRequest, take_heartbeat>(Audience::controllers | Audience::brokers),
          make_peer_handler<GreetRequest, greet>(Audience::controllers),
          make_peer_handler<JoinQuorumRequest, admit>(Audience::controllers),
          make_peer_handler<TunnelRequest, open_tunnel>(Audience::controllers),
          make_peer_handler<ReadMetadataRequest, read_metadata>(Audience::controllers),
          make_peer_handler<AppendMetadataRequest, append_metadata>(Audience::controllers)};
}

}  // namespace twinlog::engine
