#include "common/protocol/messages/describe_topic_partitions.h"

#include <algorithm>
#include <set>

#include "engine/api/handlers.h"
#include "engine/api/nodes.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {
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
}  // namespace

Handler describe_topic_partitions_handler() { return make_handler(&describe_topic_partitions_api::handle); }

}  // namespace twinlog::engine
