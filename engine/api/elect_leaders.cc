#include "common/protocol/messages/elect_leaders.h"

#include <numeric>

#include "engine/api/handlers.h"
#include "engine/api/request_limits.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {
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

Handler elect_leaders_handler() { return make_handler(&elect_leaders_api::handle); }

}  // namespace twinlog::engine
