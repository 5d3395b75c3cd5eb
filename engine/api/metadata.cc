#include "common/protocol/messages/metadata.h"

#include <set>

#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/api/nodes.h"
#include "engine/metadata/controller.h"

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
}  // namespace

Handler metadata_handler() { return make_handler(&metadata_api::handle); }

}  // namespace twinlog::engine
