#include "common/protocol/messages/describe_cluster.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace describe_cluster_api {

using Request = protocol::DescribeClusterRequest;
using Response = Request::Response;

Response handle(const Request& request, const Call& call) {
  using protocol::EndpointType;
  if (request.endpoint_type != EndpointType::broker) {
    const bool known = request.endpoint_type == EndpointType::controller;
    return {.error_code = known ? ErrorCode::mismatched_endpoint_type : ErrorCode::unsupported_endpoint_type,
            .error_message = "This endpoint is a broker's."};
  }
  const Metadata& metadata = call.metadata;
  Response response{.cluster_id = metadata.cluster_id(), .controller_id = metadata.node_id()};
  response.brokers.push_back(
      {metadata.node_id(), call.caller.advertised.host, call.caller.advertised.port, rack_of(metadata)});
  if (request.include_cluster_authorized_operations)
    response.cluster_authorized_operations = cluster_operations(call);
  return response;
}

}  // namespace describe_cluster_api
}  // namespace

Handler describe_cluster_handler() { return make_handler(&describe_cluster_api::handle); }

}  // namespace twinlog::engine
