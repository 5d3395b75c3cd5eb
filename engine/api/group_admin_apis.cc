// The APIs that list, describe and delete groups.

#include "common/config/values.h"
#include "common/protocol/messages/consumer_group_describe.h"
#include "common/protocol/messages/delete_groups.h"
#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/list_groups.h"
#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {

// ListGroups: 4 filters by state and 5 by type. A caller that may not describe the cluster sees only the
// groups that it may describe.
namespace list_groups_api {

using protocol::ListGroupsRequest;
using protocol::ListGroupsResponse;

class Filter {
 public:
  explicit Filter(const std::vector<std::string>& wanted) {
    for (const std::string& name : wanted) wanted_.insert(properties::lower_case(properties::trim(name)));
  }
  [[nodiscard]] bool passes(const std::string& name) const {
    return wanted_.empty() || wanted_.contains(properties::lower_case(name));
  }

 private:
  std::set<std::string> wanted_;
};

Task<ListGroupsResponse> handle(const ListGroupsRequest& request, const RequestContext& context) {
  ListGroupsResponse response;
  const GroupCoordinator::Query look = [&](const GroupShard& groups, const Step&) {
    groups.list(response.groups);
  };
  const ErrorCode error = co_await context.broker.groups->query_all(look);
  if (error != ErrorCode::none) co_return ListGroupsResponse{.error_code = error};

  const Filter states{request.states_filter};
  const Filter types{request.types_filter};
  const bool sees_all = context.may_on_cluster(AclOperation::describe);
  std::erase_if(response.groups, [&](const ListGroupsResponse::Group& group) {
    return !states.passes(group.group_state) || !types.passes(group.group_type) ||
           (!sees_all && !context.may_on_group(AclOperation::describe, group.group_id));
  });
  co_return response;
}

}  // namespace list_groups_api

// DescribeGroups, for classic groups: 3 adds authorized operations, and 6 gives an unknown group an error
// where earlier versions call it Dead.
namespace describe_groups_api {

using Request = protocol::DescribeGroupsRequest;
using Response = protocol::DescribeGroupsResponse;

Response::Group unknown_group(const std::string& id, const RequestContext& context) {
  Response::Group group{.group_id = id, .group_state = "Dead"};
  if (context.version >= 6) {
    group.error_code = ErrorCode::group_id_not_found;
    group.error_message = fmt::format("There is no classic group {}.", id);
  }
  return group;
}

Task<Response::Group> describe(const std::string& id, bool with_operations, const RequestContext& context) {
  Response::Group described{.error_code = ErrorCode::group_authorization_failed, .group_id = id};
  if (!context.may_on_group(AclOperation::describe, id)) co_return described;
  const GroupCoordinator::Query look = [&](const GroupShard& groups, const Step&) {
    const auto* group = groups.find<ClassicGroup>(id);
    described = group != nullptr ? group->describe() : unknown_group(id, context);
  };
  const ErrorCode error = co_await context.broker.groups->query(id, look);
  if (error != ErrorCode::none) described = {.error_code = error, .group_id = id};
  if (with_operations && described.error_code == ErrorCode::none) {
    described.authorized_operations = context.authorized_operations(ResourceType::group, id);
  }
  co_return described;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const std::vector<std::string> ids = distinct(request.groups);
  for (const std::string& id : ids) {
    response.groups.push_back(co_await describe(id, request.include_authorized_operations, context));
  }
  co_return response;
}

}  // namespace describe_groups_api

// ConsumerGroupDescribe: 1 tells classic members from the others. Classic groups are DescribeGroups'.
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
    if (const auto* group = groups.find<ConsumerGroup>(id)) found = group->describe(step);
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

// DeleteGroups. Each group succeeds or fails by itself, and takes its offsets with it.
namespace delete_groups_api {

using protocol::DeleteGroupsRequest;
using protocol::DeleteGroupsResponse;

Task<ErrorCode> remove(const std::string& id, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::remove, id)) co_return ErrorCode::group_authorization_failed;
  ErrorCode outcome = ErrorCode::none;
  const GroupCoordinator::Change decide = [&](const GroupShard& groups, Step& step) {
    outcome = groups.delete_group(id, step);
  };
  const ErrorCode error = co_await context.broker.groups->change(id, decide);
  co_return error == ErrorCode::none ? outcome : error;
}

Task<DeleteGroupsResponse> handle(const DeleteGroupsRequest& request, const RequestContext& context) {
  DeleteGroupsResponse response;
  const std::vector<std::string> ids = distinct(request.groups_names);
  for (const std::string& id : ids) {
    const ErrorCode error = co_await remove(id, context);
    response.results.push_back({id, error});
  }
  co_return response;
}

}  // namespace delete_groups_api

}  // namespace

std::vector<Handler> group_admin_apis() {
  return {make_handler(&list_groups_api::handle), make_handler(&describe_groups_api::handle),
          make_handler(&consumer_group_describe_api::handle), make_handler(&delete_groups_api::handle)};
}

}  // namespace twinlog::engine
