#include "common/protocol/messages/list_partition_reassignments.h"

#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace list_partition_reassignments_api {

using Request = protocol::ListPartitionReassignmentsRequest;
using Response = Request::Response;

// A partition of a single node has nowhere to move. Kafka's topic tool asks before it describes a topic.
Response handle(const Request& /*request*/, const Call& call) {
  if (!call.may_on_cluster(AclOperation::describe))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  return {};
}

}  // namespace list_partition_reassignments_api
}  // namespace

Handler list_partition_reassignments_handler() {
  return make_handler(&list_partition_reassignments_api::handle);
}

}  // namespace twinlog::engine
