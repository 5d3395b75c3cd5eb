#include "common/protocol/messages/alter_partition_reassignments.h"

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
  const std::size_t factor = (now.is_moving() ? now.target : now.replicas).size();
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
}  // namespace

Handler alter_partition_reassignments_handler() {
  return make_handler(&alter_partition_reassignments_api::handle);
}

}  // namespace twinlog::engine
