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
}  // namespace

Handler describe_cluster_handler() { return make_handler(&describe_cluster_api::handle); }

}  // namespace twinlog::engine
