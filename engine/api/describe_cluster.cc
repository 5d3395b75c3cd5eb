#include "common/protocol/messages/describe_cluster.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/api/nodes.h"

namespace twinlog::engine {
namespace {
namespace describe_cluster_api {

using Request = protocol::DescribeClusterRequest;
using Response = Request::Response;

using protocol::EndpointType;

void list_controllers(const Call& call, Response& response) {
  const Image& image = call.metadata.image();
  for (const auto& [id, address] : image.controllers())
    response.brokers.push_back({id, address.host, address.port});
  if (!image.controllers().contains(response.controller_id))
    response.brokers.push_back(
        {response.controller_id, call.caller.advertised.host, call.caller.advertised.port});
}

Response handle(const Request& request, const Call& call) {
  const bool of_controller = (call.caller.audiences & Audience::controllers) != 0;
  const EndpointType type = request.endpoint_type;
  if (type != (of_controller ? EndpointType::controller : EndpointType::broker)) {
    const bool known = type == EndpointType::controller || type == EndpointType::broker;
    return {
        .error_code = known ? ErrorCode::mismatched_endpoint_type : ErrorCode::unsupported_endpoint_type,
        .error_message = of_controller ? "This endpoint is a controller's." : "This endpoint is a broker's."};
  }
  if (of_controller && !call.may_on_cluster(AclOperation::alter))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  Response response{.endpoint_type = type,
                    .cluster_id = call.metadata.cluster_id(),
                    .controller_id = call.metadata.node_id()};
  if (of_controller) {
    list_controllers(call, response);
  } else {
    for (const VisibleBroker& broker : visible_brokers(call, request.include_fenced_brokers))
      response.brokers.push_back(
          {broker.id, broker.address.host, broker.address.port, broker.rack, !broker.is_active});
  }
  if (request.include_cluster_authorized_operations)
    response.cluster_authorized_operations = cluster_operations(call);
  return response;
}

}  // namespace describe_cluster_api
}  // namespace

Handler describe_cluster_handler() { return make_handler(&describe_cluster_api::handle); }

}  // namespace twinlog::engine
