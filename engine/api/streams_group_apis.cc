// The APIs of streams groups (KIP-1071).

#include "common/protocol/messages/streams_group_describe.h"
#include "common/protocol/messages/streams_group_heartbeat.h"
#include "engine/api/admin.h"
#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {

bool may_describe_all(const Topology& topology, const RequestContext& context) {
  return std::ranges::all_of(topics_of(topology), group_client(context).may_describe);
}

// StreamsGroupHeartbeat. It creates the application's internal topics, as far as the member may.
namespace streams_group_heartbeat_api {

using Request = protocol::StreamsGroupHeartbeatRequest;
using Response = Request::Response;

std::optional<Response> authorize(const Request& request, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::read, request.group_id))
    return Response{.error_code = ErrorCode::group_authorization_failed};
  if (!request.topology) return std::nullopt;
  for (const std::string& topic : topics_of(*request.topology)) {
    if (is_internal_topic(topic) || !check_topic_name(topic).ok()) {
      return Response{.error_code = ErrorCode::streams_invalid_topology,
                      .error_message = fmt::format("A topology cannot use the topic {:.300}.", topic)};
    }
  }
  if (may_describe_all(*request.topology, context)) return std::nullopt;
  return Response{.error_code = ErrorCode::topic_authorization_failed};
}

Task<ApiError> create(const InternalTopic& wanted, const RequestContext& context) {
  if (!may_create_topic(context, wanted.name))
    co_return ApiError{ErrorCode::topic_authorization_failed, "The member has no ACL for that."};
  NewTopic topic{wanted.name, wanted.partitions};
  if (wanted.replication_factor > 0) topic.replication_factor = wanted.replication_factor;
  for (const auto& [key, value] : wanted.topic_configs) {
    if (key == adopt_key) co_return ApiError{ErrorCode::invalid_config, "It may not adopt partitions."};
    topic.configs.push_back({key, value});
  }
  const Metadata::Decide decide = [&](const Controller& controller) {
    return controller.create_topic(topic);
  };
  co_return co_await apply_change(context, decide);
}

// Returns why one could not be created, if one could not. The next heartbeat goes on where this stops.
Task<std::string> create_all(const std::vector<InternalTopic>& topics, const RequestContext& context) {
  const Instant deadline = steady_now() + Duration{1000};
  for (const InternalTopic& topic : topics) {
    const ApiError outcome = co_await create(topic, context);
    if (!outcome.ok() && outcome.error != ErrorCode::topic_already_exists)
      co_return fmt::format(" {} cannot be created: {}", topic.name, outcome.text());
    if (steady_now() > deadline) break;
  }
  co_return "";
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (auto refusal = authorize(request, context)) co_return *refusal;
  if (auto refusal = check_heartbeat(request)) co_return *refusal;
  StreamsHeartbeatResult result;
  const GroupCoordinator::Change decide = [&](GroupShard& groups, Step& step) {
    result = groups.heartbeat(request, group_client(context), step);
  };
  const ErrorCode error = co_await context.broker.groups->change(request.group_id, decide);
  if (error != ErrorCode::none) co_return Response{.error_code = error};
  const std::string failure = co_await create_all(result.missing_topics, context);
  if (!result.response.status) co_return result.response;
  for (Response::Status& status : *result.response.status) {
    if (status.status_code == protocol::StreamsStatus::missing_internal_topics)
      status.status_detail += failure;
  }
  co_return result.response;
}

}  // namespace streams_group_heartbeat_api

namespace streams_group_describe_api {

using Request = protocol::StreamsGroupDescribeRequest;
using Response = Request::Response;

Task<Response::Group> describe(const std::string& id, bool with_operations, const RequestContext& context) {
  Response::Group described{.error_code = ErrorCode::group_authorization_failed, .group_id = id};
  if (!context.may_on_group(AclOperation::describe, id)) co_return described;
  described.error_code = ErrorCode::invalid_group_id;
  if (id.empty()) co_return described;
  const GroupCoordinator::Query look = [&](const GroupShard& groups, const Step& step) {
    const auto* group = groups.find<StreamsGroup>(id);
    if (group == nullptr) {
      described.error_code = ErrorCode::group_id_not_found;
      described.error_message = fmt::format("There is no streams group {}.", id);
    } else if (!may_describe_all(group->topology(), context)) {
      described.error_code = ErrorCode::topic_authorization_failed;
      described.error_message = "The group uses topics that you may not describe.";
    } else {
      described = group->describe(step);
    }
  };
  const ErrorCode error = co_await context.broker.groups->query(id, look);
  if (error != ErrorCode::none) described = {.error_code = error, .group_id = id};
  if (with_operations && described.error_code == ErrorCode::none)
    described.authorized_operations = context.authorized_operations(ResourceType::group, id);
  co_return described;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const std::vector<std::string> ids = distinct(request.group_ids);
  for (const std::string& id : ids)
    response.groups.push_back(co_await describe(id, request.include_authorized_operations, context));
  co_return response;
}

}  // namespace streams_group_describe_api

}  // namespace

std::vector<Handler> streams_group_apis() {
  return {make_handler(&streams_group_heartbeat_api::handle),
          make_handler(&streams_group_describe_api::handle)};
}

}  // namespace twinlog::engine
