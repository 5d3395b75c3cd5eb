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
Decision decide(const Call& call, const Controller& controller, Response::Topic& answer) {
  if (!call.metadata.config().delete_topics) {
    return {{call.version < 3 ? ErrorCode::invalid_request : ErrorCode::topic_deletion_disabled,
             "delete.topic.enable is false."}};
  }
  if (answer.name.has_value() == answer.topic_id.known()) {
    return {{ErrorCode::invalid_request, "Give either the topic's name or its id."}};
  }
  const Image& image = controller.image();
  const Topic* topic = answer.name ? image.find_topic(*answer.name) : image.find_topic(answer.topic_id);
  if (topic == nullptr && !answer.name) return {{ErrorCode::unknown_topic_id}};
  const std::string name = topic == nullptr ? *answer.name : topic->name;

  const bool on_all = call.may_on_cluster(AclOperation::remove);
  if (!on_all && !call.may_on_topic(AclOperation::describe, name))
    return {{ErrorCode::topic_authorization_failed}};
  answer.name = name;
  if (topic != nullptr) {
    if (!on_all && !call.may_on_topic(AclOperation::remove, name))
      return {{ErrorCode::topic_authorization_failed}};
    answer.topic_id = topic->id;
  }
  return controller.remove_topic(name);
}

Task<Response> handle(const Request& request, const Call& call) {
  std::vector<Request::Topic> topics = request.topics;
  for (const std::string& name : request.topic_names) topics.push_back({.name = name});
  const auto identity = [](const Request::Topic& topic) { return std::pair{topic.name, topic.topic_id}; };
  const auto repeated = repeated_keys(topics, identity);

  Response response;
  std::set<std::pair<std::optional<std::string>, Uuid>> answered;
  for (const Request::Topic& topic : topics) {
    if (!answered.insert(identity(topic)).second) continue;
    Response::Topic answer{topic.name, topic.topic_id};
    const Metadata::Decide remove = [&](const Controller& controller) -> Decision {
      if (repeated.contains(identity(topic))) return {{ErrorCode::invalid_request, "Duplicate topic."}};
      answer = {topic.name, topic.topic_id};
      return decide(call, controller, answer);
    };
    const Outcome outcome = co_await call.metadata.change(remove);
    answer.error_code = outcome.error;
    answer.error_message = outcome.message;
    response.responses.push_back(std::move(answer));
  }
  co_return response;
}

}  // namespace delete_topics_api
}  // namespace

Handler delete_topics_handler() { return make_handler(&delete_topics_api::handle); }

}  // namespace twinlog::engine
