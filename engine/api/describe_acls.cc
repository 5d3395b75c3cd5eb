#include "common/protocol/messages/describe_acls.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/authorizer.h"

namespace twinlog::engine {
namespace {
namespace describe_acls_api {

using Request = protocol::DescribeAclsRequest;
using Response = Request::Response;

Response handle(const Request& request, const RequestContext& context) {
  const AclFilter filter = filter_of(request);
  ApiError outcome = authorize_acls(context, AclOperation::describe);
  if (outcome.ok()) outcome = filter.check();
  Response response{.error_code = outcome.error, .error_message = outcome.message};
  if (!outcome.ok()) return response;

  auto& resources = response.resources;
  for (const Acl& acl : context.metadata.image().acls()) {  // Those of one resource are neighbours.
    if (!filter.matches(acl)) continue;
    if (resources.empty() || resources.back().resource_type != acl.resource_type ||
        resources.back().pattern_type != acl.pattern_type ||
        resources.back().resource_name != acl.resource_name) {
      resources.push_back({acl.resource_type, acl.resource_name, acl.pattern_type});
    }
    resources.back().acls.push_back({acl.principal, acl.host, acl.operation, acl.permission});
  }
  return response;
}

}  // namespace describe_acls_api
}  // namespace

Handler describe_acls_handler() { return make_handler(&describe_acls_api::handle); }

}  // namespace twinlog::engine
