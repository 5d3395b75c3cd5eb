// ListGroups: 4 filters by state and 5 by type. A caller that may not describe the cluster sees only the
// groups that it may describe.

#include "common/protocol/messages/list_groups.h"

#include "common/properties/values.h"
#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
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
}  // namespace

Handler list_groups_handler() { return make_handler(&list_groups_api::handle); }

}  // namespace twinlog::engine
