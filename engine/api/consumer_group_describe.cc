// ConsumerGroupDescribe: 1 tells classic members from the others. Classic groups are DescribeGroups'.

#include "common/protocol/messages/consumer_group_describe.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace consumer_group_describe_api {

using Request = protocol::ConsumerGroupDescribeRequest;
using Response = protocol::ConsumerGroupDescribeResponse;

bool may_see_topics(const Response::Group& group, const RequestContext& context) {
  const auto visible = [&](const Response::Topic& topic) {
    return context.may_on_topic(AclOperation::describe, topic.topic_name);
  };
  return std::ranges::all_of(group.members, [&](const Response::Member& member) {
    return std::ranges::all_of(member.assignment.topic_partitions, visible) &&
           std::ranges::all_of(member.target_assignment.topic_partitions, visible);
  });
}

Task<Response::Group> describe(const std::string& id, bool with_operations, const RequestContext& context) {
  Response::Group refusal{.error_code = ErrorCode::group_authorization_failed, .group_id = id};
  if (!context.may_on_group(AclOperation::describe, id)) co_return refusal;
  refusal.error_code = ErrorCode::invalid_group_id;
  if (id.empty()) co_return refusal;

  std::optional<Response::Group> found;
  const GroupCoordinator::Query look = [&](const GroupShard& groups, const Step& step) {
    if (const ConsumerGroup* group = groups.find_consumer(id)) found = group->describe(step);
  };
  refusal.error_code = co_await context.broker.groups->query(id, look);
  if (refusal.error_code != ErrorCode::none) co_return refusal;
  if (!found) {
    refusal.error_code = ErrorCode::group_id_not_found;
    refusal.error_message = fmt::format("There is no group {} of the consumer protocol.", id);
    co_return refusal;
  }
  if (!may_see_topics(*found, context)) {
    refusal.error_code = ErrorCode::topic_authorization_failed;
    refusal.error_message = "The group reads topics that you may not describe.";
    co_return refusal;
  }
  if (with_operations) found->authorized_operations = context.authorized_operations(ResourceType::group, id);
  co_return *found;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const std::vector<std::string> ids = distinct(request.group_ids);
  for (const std::string& id : ids) {
    response.groups.push_back(co_await describe(id, request.include_authorized_operations, context));
  }
  co_return response;
}

}  // namespace consumer_group_describe_api
}  // namespace

Handler consumer_group_describe_handler() { return make_handler(&consumer_group_describe_api::handle); }

}  // namespace twinlog::engine
