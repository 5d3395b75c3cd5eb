#include "common/protocol/messages/find_coordinator.h"

#include "engine/api/handlers.h"
#include "engine/api/nodes.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {
namespace find_coordinator_api {

using Request = protocol::FindCoordinatorRequest;
using Response = Request::Response;

using protocol::CoordinatorType;

std::string topic_of(CoordinatorType type) {
  return std::string{type == CoordinatorType::group ? offsets_topic : transactions_topic};
}

Task<ErrorCode> prepare(CoordinatorType type, const std::string& key, const RequestContext& context) {
  const bool of_group = type == CoordinatorType::group;
  if (!of_group && type != CoordinatorType::transaction) co_return ErrorCode::invalid_request;
  if (of_group && !context.may_on_group(AclOperation::describe, key))
    co_return ErrorCode::group_authorization_failed;
  if (!of_group && !context.may_on_transaction(AclOperation::describe, key)) {
    co_return ErrorCode::transactional_id_authorization_failed;
  }
  const std::string topic = topic_of(type);
  const ApiError created = co_await context.metadata.ensure_topic(topic);
  co_return created.ok() ? ErrorCode::none : ErrorCode::coordinator_not_available;
}

Response::Coordinator result(CoordinatorType type, const std::string& key, ErrorCode error,
                             const RequestContext& context) {
  if (error != ErrorCode::none) return {.key = key, .port = -1, .error_code = error};
  const Topic* topic = context.metadata.image().find_topic(topic_of(type));
  const std::optional<VisibleBroker> leader =
      topic == nullptr ? std::nullopt
                       : find_visible(context, topic->at(partition_for_key(*topic, key)).leader);
  if (!leader) return {.key = key, .port = -1, .error_code = ErrorCode::coordinator_not_available};
  return {key, leader->id, leader->address.host, leader->address.port};
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (context.version < 4) {
    const ErrorCode error = co_await prepare(request.key_type, request.key, context);
    const Response::Coordinator found = result(request.key_type, request.key, error, context);
    co_return Response{
        .error_code = found.error_code, .node_id = found.node_id, .host = found.host, .port = found.port};
  }
  Response response;
  for (const std::string& key : request.coordinator_keys) {
    const ErrorCode error = co_await prepare(request.key_type, key, context);
    response.coordinators.push_back(result(request.key_type, key, error, context));
  }
  co_return response;
}

}  // namespace find_coordinator_api
}  // namespace

Handler find_coordinator_handler() { return make_handler(&find_coordinator_api::handle); }

}  // namespace twinlog::engine
