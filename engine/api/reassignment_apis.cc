// The APIs that move replicas and leadership.

#include <numeric>
#include "common/protocol/messages/alter_partition_reassignments.h"
#include "common/protocol/messages/elect_leaders.h"
#include "common/protocol/messages/list_partition_reassignments.h"
#include "engine/api/handlers.h"
#include "engine/api/request_limits.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

namespace alter_partition_reassignments_api {

using Request = protocol::AlterPartitionReassignmentsRequest;
using Response = Request::Response;

ApiError reassign(const Request& request, const Request::Partition& wanted, const Controller& controller,
                  PartitionChangeBuilder& builder) {
  if (!wanted.replicas) return builder.cancel_reassignment();
  if (ApiError valid = controller.check_assignments({&*wanted.replicas, 1}); !valid.ok()) return valid;
  const PartitionRegistration& now = builder.registration();
  const std::size_t factor = (now.is_reassigning() ? now.target : now.replicas).size();
  if (!request.allow_replication_factor_change && wanted.replicas->size() != factor) {
    return {
        ErrorCode::invalid_replication_factor,
        fmt::format("The replication factor would change from {} to {}.", factor, wanted.replicas->size())};
  }
  return builder.reassign(*wanted.replicas);
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  check_request_limits(request.topics, &Request::Topic::name, &Request::Topic::partitions);
  Response response{.allow_replication_factor_change = request.allow_replication_factor_change};
  const Metadata::Decide decide = [&](const Controller& controller) {
    Decision decision;
    std::set<TopicPartition> seen;
    response.responses.clear();
    for (const Request::Topic& topic : request.topics) {
      response.responses.push_back({topic.name});
      for (const Request::Partition& wanted : topic.partitions) {
        const TopicPartition name{topic.name, wanted.partition_index};
        const Controller::Step step = [&](PartitionChangeBuilder& builder) {
          return reassign(request, wanted, controller, builder);
        };
        const ApiError outcome = seen.insert(name).second
                                     ? controller.change_partition(name, step, decision.records)
                                     : ApiError{ErrorCode::invalid_request, "The partition is named twice."};
        response.responses.back().partitions.push_back({name.partition, outcome.error, outcome.message});
      }
    }
    return decision;
  };
  ApiError outcome{ErrorCode::cluster_authorization_failed};
  if (context.may_on_cluster(AclOperation::alter)) outcome = co_await context.metadata.change(decide);
  if (!outcome.ok()) response = {.error_code = outcome.error, .error_message = outcome.message};
  co_return response;
}

}  // namespace alter_partition_reassignments_api

namespace list_partition_reassignments_api {

using Request = protocol::ListPartitionReassignmentsRequest;
using Response = Request::Response;

void add_if_reassigning(const Topic& topic, std::int32_t index, Response& response) {
  if (!topic.has_partition(index) || !topic.at(index).is_reassigning()) return;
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
      for (std::int32_t index = 0; topic.has_partition(index); ++index)
        add_if_reassigning(topic, index, response);
    }
    return response;
  }
  check_request_limits(*request.topics, &Request::Topic::name, &Request::Topic::partition_indexes);
  for (const auto& [name, indexes] : *request.topics) {
    const Topic* topic = image.find_topic(name);
    for (const std::int32_t index : indexes) {
      if (topic != nullptr) add_if_reassigning(*topic, index, response);
    }
  }
  return response;
}

}  // namespace list_partition_reassignments_api

namespace elect_leaders_api {

using Request = protocol::ElectLeadersRequest;
using Response = Request::Response;
using protocol::ElectionType;

std::vector<Request::Topic> all_partitions(const MetadataImage& image) {
  std::vector<Request::Topic> topics;
  for (const auto& [name, topic] : image.topics()) {
    std::vector<std::int32_t> indexes(topic.partitions.size());
    std::iota(indexes.begin(), indexes.end(), 0);
    topics.push_back({name, std::move(indexes)});
  }
  return topics;
}

Decision decide(const Request& request, const Controller& controller, Response& response) {
  const Controller::Step step = request.election_type == ElectionType::unclean
                                    ? &PartitionChangeBuilder::elect_unclean
                                    : &PartitionChangeBuilder::elect_preferred;
  Decision decision;
  std::set<TopicPartition> seen;
  response.replica_election_results.clear();
  for (const auto& [topic, indexes] :
       request.topic_partitions ? *request.topic_partitions : all_partitions(controller.image())) {
    Response::Topic result{topic};
    for (const std::int32_t index : indexes) {
      if (!seen.insert({topic, index}).second) continue;
      const ApiError outcome = controller.change_partition({topic, index}, step, decision.records);
      if (request.topic_partitions || outcome.error != ErrorCode::election_not_needed)
        result.partition_result.push_back({index, outcome.error, outcome.message});
    }
    response.replica_election_results.push_back(std::move(result));
  }
  return decision;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (request.topic_partitions)
    check_request_limits(*request.topic_partitions, &Request::Topic::topic, &Request::Topic::partitions);
  Response response;
  const Metadata::Decide elect = [&](const Controller& controller) {
    return decide(request, controller, response);
  };
  ApiError outcome{ErrorCode::invalid_request};
  if (!context.may_on_cluster(AclOperation::alter)) {
    outcome.error = ErrorCode::cluster_authorization_failed;
  } else if (request.election_type == ElectionType::preferred ||
             request.election_type == ElectionType::unclean) {
    outcome = co_await context.metadata.change(elect);
  }
  if (outcome.ok()) co_return response;
  response = {.error_code = outcome.error};
  // Version 0 has no error for the whole request.
  for (const auto& [topic, indexes] : request.topic_partitions.value_or(std::vector<Request::Topic>{})) {
    response.replica_election_results.push_back({topic});
    for (const std::int32_t index : indexes)
      response.replica_election_results.back().partition_result.push_back(
          {index, outcome.error, outcome.message});
  }
  co_return response;
}

}  // namespace elect_leaders_api

}  // namespace

std::vector<Handler> reassignment_apis() {
  return {make_handler(&alter_partition_reassignments_api::handle),
          make_handler(&list_partition_reassignments_api::handle), make_handler(&elect_leaders_api::handle)};
}

}  // namespace twinlog::engine
