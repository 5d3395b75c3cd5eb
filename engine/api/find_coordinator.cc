#include "common/protocol/messages/find_coordinator.h"

#include "engine/api/handlers.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {
namespace find_coordinator_api {

using Request = protocol::FindCoordinatorRequest;
using Response = Request::Response;

Task<ErrorCode> prepare(protocol::CoordinatorType type, const std::string& key, const Call& call) {
  using protocol::CoordinatorType;
  const bool of_group = type == CoordinatorType::group;
  if (!of_group && type != CoordinatorType::transaction) co_return ErrorCode::invalid_request;
  if (of_group && !call.may_on_group(AclOperation::describe, key))
    co_return ErrorCode::group_authorization_failed;
  if (!of_group && !call.may_on_transaction(AclOperation::describe, key)) {
    co_return ErrorCode::transactional_id_authorization_failed;
  }
  const std::string topic{of_group ? offsets_topic : transactions_topic};
  const Outcome created = co_await call.metadata.ensure_topic(topic);
  co_return created.ok() ? ErrorCode::none : ErrorCode::coordinator_not_available;
}

Response::Coordinator answer(const std::string& key, ErrorCode error, const Call& call) {
  if (error != ErrorCode::none) return {.key = key, .port = -1, .error_code = error};
  return {key, call.metadata.node_id(), call.caller.advertised.host, call.caller.advertised.port};
}

Task<Response> handle(const Request& request, const Call& call) {
  if (call.version < 4) {
    const ErrorCode error = co_await prepare(request.key_type, request.key, call);
    const Response::Coordinator found = answer(request.key, error, call);
    co_return Response{.error_code = error, .node_id = found.node_id, .host = found.host, .port = found.port};
  }
  Response response;
  for (const std::string& key : request.coordinator_keys) {
    const ErrorCode error = co_await prepare(request.key_type, key, call);
    response.coordinators.push_back(answer(key, error, call));
  }
  co_return response;
}

}  // namespace find_coordinator_api
}  // namespace

Handler find_coordinator_handler() { return make_handler(&find_coordinator_api::handle); }

}  // namespace twinlog::engine
