#include "common/protocol/messages/list_partition_reassignments.h"

#include "engine/api/handlers.h"
#include "engine/api/request_limits.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {
namespace list_partition_reassignments_api {

using Request = protocol::ListPartitionReassignmentsRequest;
using Response = Request::Response;

void add_if_moving(const Topic& topic, std::int32_t index, Response& response) {
  if (!topic.has_partition(index) || !topic.at(index).is_moving()) return;
  const PartitionRegistration& registration = topic.at(index);
  if (response.topics.empty() || response.topics.back().name != topic.name)
    response.topics.push_back({topic.name});
  response.topics.back().partitions.push_back({index, registration.replicas,
                                               without(registration.target, registration.origin),
                                               without(registration.origin, registration.target)});
}

Response handle(const Request& request, const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::describe))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  const MetadataImage& image = context.metadata.image();
  Response response;
  if (!request.topics) {
    for (const auto& [name, topic] : image.topics()) {
      for (std::int32_t index = 0; topic.has_partition(index); ++index) add_if_moving(topic, index, response);
    }
    return response;
  }
  check_request_limits(*request.topics, &Request::Topic::name, &Request::Topic::partition_indexes);
  for (const auto& [name, indexes] : *request.topics) {
    const Topic* topic = image.find_topic(name);
    for (const std::int32_t index : indexes) {
      if (topic != nullptr) add_if_moving(*topic, index, response);
    }
  }
  return response;
}

}  // namespace list_partition_reassignments_api
}  // namespace

Handler list_partition_reassignments_handler() {
  return make_handler(&list_partition_reassignments_api::handle);
}

}  // namespace twinlog::engine
