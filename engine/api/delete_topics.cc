#include "common/protocol/messages/delete_topics.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {
namespace delete_topics_api {

using Request = protocol::DeleteTopicsRequest;
using Response = Request::Response;

// Fills in the half of the topic's identity that the request left out, if the caller may know it.
Decision decide(const RequestContext& context, const Controller& controller, Response::Topic& result) {
  if (!context.metadata.config().delete_topics) {
    return {{context.version < 3 ? ErrorCode::invalid_request : ErrorCode::topic_deletion_disabled,
             "delete.topic.enable is false."}};
  }
  if (result.name.has_value() == result.topic_id.known()) {
    return {{ErrorCode::invalid_request, "Give either the topic's name or its id."}};
  }
  const MetadataImage& image = controller.image();
  const Topic* topic = result.name ? image.find_topic(*result.name) : image.find_topic(result.topic_id);
  if (topic == nullptr && !result.name) return {{ErrorCode::unknown_topic_id}};
  const std::string name = topic == nullptr ? *result.name : topic->name;

  const bool on_all = context.may_on_cluster(AclOperation::remove);
  if (!on_all && !context.may_on_topic(AclOperation::describe, name))
    return {{ErrorCode::topic_authorization_failed}};
  result.name = name;
  if (topic != nullptr) {
    if (!on_all && !context.may_on_topic(AclOperation::remove, name))
      return {{ErrorCode::topic_authorization_failed}};
    result.topic_id = topic->id;
  }
  return controller.remove_topic(name);
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  std::vector<Request::Topic> topics = request.topics;
  for (const std::string& name : request.topic_names) topics.push_back({.name = name});
  const auto identity = [](const Request::Topic& topic) { return std::pair{topic.name, topic.topic_id}; };
  const auto repeated = repeated_keys(topics, identity);

  Response response;
  std::set<std::pair<std::optional<std::string>, Uuid>> seen;
  for (const Request::Topic& topic : topics) {
    if (!seen.insert(identity(topic)).second) continue;
    Response::Topic result{topic.name, topic.topic_id};
    const Metadata::Decide remove = [&](const Controller& controller) -> Decision {
      if (repeated.contains(identity(topic))) return {{ErrorCode::invalid_request, "Duplicate topic."}};
      result = {topic.name, topic.topic_id};
      return decide(context, controller, result);
    };
    const ApiError outcome = co_await context.metadata.change(remove);
    result.error_code = outcome.error;
    result.error_message = outcome.message;
    response.responses.push_back(std::move(result));
  }
  co_return response;
}

}  // namespace delete_topics_api
}  // namespace

Handler delete_topics_handler() { return make_handler(&delete_topics_api::handle); }

}  // namespace twinlog::engine
