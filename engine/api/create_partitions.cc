#include "common/protocol/messages/create_partitions.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {
namespace create_partitions_api {

using Request = protocol::CreatePartitionsRequest;
using Response = Request::Response;

Decision decide(const Request::Topic& topic, const Controller& controller) {
  std::optional<std::vector<Replicas>> assignments;
  if (topic.assignments) {
    assignments.emplace();
    for (const Request::Assignment& assignment : *topic.assignments)
      assignments->push_back(assignment.broker_ids);
  }
  return controller.add_partitions(topic.name, topic.count, assignments);
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const auto repeated = repeated_keys(request.topics, &Request::Topic::name);
  std::set<std::string_view> seen;
  for (const Request::Topic& topic : request.topics) {
    if (!seen.insert(topic.name).second) continue;
    const Metadata::Decide grow = [&](const Controller& controller) -> Decision {
      if (repeated.contains(topic.name)) return {{ErrorCode::invalid_request, "Duplicate topic name."}};
      if (!context.may_on_topic(AclOperation::alter, topic.name))
        return {{ErrorCode::topic_authorization_failed}};
      return decide(topic, controller);
    };
    const ApiError outcome = co_await apply_change(context, grow, request.validate_only);
    response.results.push_back({topic.name, outcome.error, outcome.message});
  }
  co_return response;
}

}  // namespace create_partitions_api
}  // namespace

Handler create_partitions_handler() { return make_handler(&create_partitions_api::handle); }

}  // namespace twinlog::engine
