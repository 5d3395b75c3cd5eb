// The APIs by which clients find leaders and coordinators.

#include <algorithm>
#include <set>
#include "common/protocol/messages/describe_topic_partitions.h"
#include "common/protocol/messages/find_coordinator.h"
#include "common/protocol/messages/metadata.h"
#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/api/nodes.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

namespace metadata_api {

using Request = protocol::MetadataRequest;
using Response = Request::Response;

Response::Topic describe(const Topic& topic, const Request& request, const RequestContext& context) {
  Response::Topic result{
      .name = topic.name, .topic_id = topic.id, .is_internal = is_internal_topic(topic.name)};
  result.partitions.reserve(topic.partitions.size());
  for (std::int32_t index = 0; const PartitionRegistration& registration : topic.partitions) {
    const bool is_led =
        registration.leader == context.metadata.node_id() || find_visible(context, registration.leader);
    result.partitions.push_back({.error_code = is_led ? ErrorCode::none : ErrorCode::leader_not_available,
                                 .partition_index = index++,
                                 .leader_id = is_led ? registration.leader : BrokerId{},
                                 .leader_epoch = registration.leader_epoch,
                                 .replica_nodes = registration.replicas,
                                 .isr_nodes = registration.isr,
                                 .offline_replicas = offline_replicas(context, registration)});
  }
  if (request.include_topic_authorized_operations) {
    result.topic_authorized_operations = context.authorized_operations(ResourceType::topic, topic.name);
  }
  return result;
}

Response::Topic describe_by_id(const Uuid& id, const Request& request, const RequestContext& context) {
  const Topic* topic = context.metadata.image().find_topic(id);
  if (topic == nullptr) return {.error_code = ErrorCode::unknown_topic_id, .topic_id = id};
  if (!context.may_on_topic(AclOperation::describe, topic->name)) {
    return {.error_code = ErrorCode::topic_authorization_failed, .topic_id = id};
  }
  return describe(*topic, request, context);
}

// Unlike Kafka, this responds once a topic that it creates exists, so that the client need not ask again.
Task<ErrorCode> find_or_create(const std::string& name, const Request& request,
                               const RequestContext& context) {
  if (!context.may_on_topic(AclOperation::describe, name)) co_return ErrorCode::topic_authorization_failed;
  if (context.metadata.image().find_topic(name) != nullptr) co_return ErrorCode::none;
  const bool create = request.allow_auto_topic_creation && context.metadata.config().auto_create_topics;
  if (create && !may_create_topic(context, name)) co_return ErrorCode::topic_authorization_failed;
  if (const ApiError legal = check_topic_name(name); !legal.ok()) co_return legal.error;
  if (!create) co_return ErrorCode::unknown_topic_or_partition;
  const ApiError created = co_await context.metadata.ensure_topic(name);
  co_return created.error == ErrorCode::request_timed_out ? ErrorCode::leader_not_available : created.error;
}

Task<> describe_named(const Request& request, const RequestContext& context, Response& response) {
  std::set<std::string_view> names;
  std::set<Uuid> ids;
  for (const Request::Topic& wanted : *request.topics) {
    if (context.version < 12 && (wanted.topic_id.known() || !wanted.name)) {
      response.topics.push_back({.error_code = ErrorCode::invalid_request,
                                 .name = wanted.name.value_or(""),
                                 .topic_id = wanted.topic_id});
    } else if (wanted.topic_id.known() || !wanted.name) {
      if (ids.insert(wanted.topic_id).second)
        response.topics.push_back(describe_by_id(wanted.topic_id, request, context));
    } else if (names.insert(*wanted.name).second) {
      const ErrorCode error = co_await find_or_create(*wanted.name, request, context);
      const Topic* topic =
          error == ErrorCode::none ? context.metadata.image().find_topic(*wanted.name) : nullptr;
      response.topics.push_back(topic != nullptr ? describe(*topic, request, context)
                                                 : Response::Topic{.error_code = error, .name = wanted.name});
    }
  }
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  const Metadata& metadata = context.metadata;
  // Any broker carries out what clients send to the controller.
  Response response{.cluster_id = metadata.cluster_id(), .controller_id = metadata.node_id()};
  if (request.include_cluster_authorized_operations)
    response.cluster_authorized_operations = cluster_operations(context);

  if (request.topics && !(context.version == 0 && request.topics->empty())) {
    co_await describe_named(request, context, response);
  } else {
    for (const auto& [name, topic] : metadata.image().topics()) {
      if (context.may_on_topic(AclOperation::describe, name))
        response.topics.push_back(describe(topic, request, context));
    }
  }
  for (const VisibleBroker& broker : visible_brokers(context))
    response.brokers.push_back({broker.id, broker.address.host, broker.address.port, broker.rack});
  co_return response;
}

}  // namespace metadata_api

namespace describe_topic_partitions_api {

using Request = protocol::DescribeTopicPartitionsRequest;
using Response = Request::Response;

// The topics to describe, from the cursor on.
std::set<std::string_view> wanted_names(const Request& request, const RequestContext& context) {
  std::set<std::string_view> names;
  for (const Request::Topic& topic : request.topics) names.insert(topic.name);
  if (request.topics.empty()) {
    for (const auto& [name, topic] : context.metadata.image().topics()) {
      if (context.may_on_topic(AclOperation::describe, name)) names.insert(name);
    }
  }
  if (request.cursor) names.erase(names.begin(), names.lower_bound(request.cursor->topic_name));
  return names;
}

bool has_valid_cursor(const Request& request) {
  if (!request.cursor) return true;
  return request.cursor->partition_index >= 0 &&
         (request.topics.empty() ||
          std::ranges::count(request.topics, request.cursor->topic_name, &Request::Topic::name) > 0);
}

ErrorCode check_topic(std::string_view name, const RequestContext& context) {
  if (!context.may_on_topic(AclOperation::describe, name)) return ErrorCode::topic_authorization_failed;
  if (context.metadata.image().find_topic(name) != nullptr) return ErrorCode::none;
  return check_topic_name(name).ok() ? ErrorCode::unknown_topic_or_partition
                                     : ErrorCode::invalid_topic_exception;
}

Response::Partition describe(const Topic& topic, std::int32_t index, const RequestContext& context) {
  const PartitionRegistration& registration = topic.at(index);
  return {.partition_index = index,
          .leader_id = registration.leader,
          .leader_epoch = registration.leader_epoch,
          .replica_nodes = registration.replicas,
          .isr_nodes = registration.isr,
          .eligible_leader_replicas = registration.eligible,
          .last_known_elr = std::vector<BrokerId>{},
          .offline_replicas = offline_replicas(context, registration)};
}

Response handle(const Request& request, const RequestContext& context) {
  Response response;
  if (!has_valid_cursor(request)) {
    for (const Request::Topic& topic : request.topics)
      response.topics.push_back({ErrorCode::invalid_request, topic.name});
    return response;
  }
  std::int32_t room =
      std::clamp(request.response_partition_limit, 1, context.metadata.config().describe_partition_limit);
  for (const std::string_view name : wanted_names(request, context)) {
    if (room == 0) {
      response.next_cursor = {std::string{name}, 0};
      break;
    }
    Response::Topic& result =
        response.topics.emplace_back(Response::Topic{check_topic(name, context), std::string{name}});
    if (result.error_code != ErrorCode::none) continue;
    const Topic& topic = *context.metadata.image().find_topic(name);
    result.topic_id = topic.id;
    result.is_internal = is_internal_topic(name);
    result.topic_authorized_operations = context.authorized_operations(ResourceType::topic, name);
    std::int32_t index =
        request.cursor && request.cursor->topic_name == name ? request.cursor->partition_index : 0;
    for (; topic.has_partition(index) && room > 0; ++index, --room)
      result.partitions.push_back(describe(topic, index, context));
    if (topic.has_partition(index)) {
      response.next_cursor = {topic.name, index};
      break;
    }
  }
  return response;
}

}  // namespace describe_topic_partitions_api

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

std::vector<Handler> discovery_apis() {
  return {make_handler(&metadata_api::handle), make_handler(&describe_topic_partitions_api::handle),
          make_handler(&find_coordinator_api::handle)};
}

}  // namespace twinlog::engine
