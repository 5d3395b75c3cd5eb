// RemoveRaftVoter v0. A controller is named by its id alone.

#include "common/protocol/messages/remove_raft_voter.h"

#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/cluster/control_plane.h"

namespace twinlog::engine {
namespace {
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

Handler remove_raft_voter_handler() { return make_handler(&remove_raft_voter_api::handle); }

}  // namespace twinlog::engine
