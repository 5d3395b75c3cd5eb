// OffsetFetch: 2 can ask for all topics and has an error for the group, 7 can refuse offsets that wait for
// a transaction, 8 takes several groups, and 9 checks a member's epoch.

#include "common/protocol/messages/offset_fetch.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace offset_fetch_api {

using Request = protocol::OffsetFetchRequest;
using Response = protocol::OffsetFetchResponse;

Response::Topic refuse_topic(const Request::Topic& topic, ErrorCode error) {
  Response::Topic refused{.name = topic.name};
  for (const std::int32_t index : topic.partition_indexes) {
    refused.partitions.push_back({.partition_index = index, .metadata = "", .error_code = error});
  }
  return refused;
}

// Topics that were asked for by name are refused. The others are left out.
void hide_forbidden_topics(Response::Group& fetched, const Request::Group& asked,
                           const RequestContext& context) {
  const auto forbidden = [&](const auto& topic) {
    return !context.may_on_topic(AclOperation::describe, topic.name);
  };
  std::erase_if(fetched.topics, forbidden);
  if (!asked.topics || fetched.error_code != ErrorCode::none) return;
  for (const Request::Topic& topic : *asked.topics) {
    if (forbidden(topic))
      fetched.topics.push_back(refuse_topic(topic, ErrorCode::topic_authorization_failed));
  }
}

Task<Response::Group> fetch(const Request::Group& asked, bool require_stable, const RequestContext& context) {
  Response::Group fetched{.group_id = asked.group_id, .error_code = ErrorCode::group_authorization_failed};
  if (!context.may_on_group(AclOperation::describe, asked.group_id)) co_return fetched;
  const GroupCoordinator::Query look = [&](const GroupShard& groups, const Step& step) {
    fetched = groups.fetch(asked, require_stable, step);
  };
  const ErrorCode error = co_await context.broker.groups->query(asked.group_id, look);
  if (error != ErrorCode::none) fetched = {.group_id = asked.group_id, .error_code = error};
  hide_forbidden_topics(fetched, asked, context);
  co_return fetched;
}

Task<Response> fetch_single(const Request& request, const RequestContext& context) {
  const Request::Group asked{.group_id = request.group_id, .topics = request.topics};
  Response::Group fetched = co_await fetch(asked, request.require_stable, context);
  Response response{.topics = std::move(fetched.topics), .error_code = fetched.error_code};
  if (context.version < 2 && response.error_code != ErrorCode::none && request.topics) {
    for (const Request::Topic& topic : *request.topics) {
      response.topics.push_back(refuse_topic(topic, response.error_code));
    }
  }
  co_return response;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (context.version < 8) co_return co_await fetch_single(request, context);
  Response response;
  std::set<std::string_view> seen;
  for (const Request::Group& asked : request.groups) {
    if (!seen.insert(asked.group_id).second) continue;
    response.groups.push_back(co_await fetch(asked, request.require_stable, context));
  }
  co_return response;
}

}  // namespace offset_fetch_api
}  // namespace

Handler offset_fetch_handler() { return make_handler(&offset_fetch_api::handle); }

}  // namespace twinlog::engine
