#include "common/protocol/messages/create_acls.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/authorizer.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {
namespace create_acls_api {

using Request = protocol::CreateAclsRequest;
using Response = Request::Response;

Task<Response> handle(const Request& request, const RequestContext& context) {
  const ApiError allowed = authorize_acls(context, AclOperation::alter);
  Response response;
  std::vector<Acl> valid;
  for (const Request::Creation& wanted : request.creations) {
    Acl acl{wanted.resource_type,  wanted.resource_pattern_type,
            wanted.resource_name,  wanted.principal,
            wanted.host,           wanted.operation,
            wanted.permission_type};
    const ApiError outcome = allowed.ok() ? check_acl(acl) : allowed;
    response.results.push_back({outcome.error, outcome.message});
    if (outcome.ok()) valid.push_back(std::move(acl));
  }
  const Metadata::Decide add = [&](const Controller& controller) { return controller.add_acls(valid); };
  const ApiError stored = co_await context.metadata.change(add);
  for (Response::Result& result : response.results) {
    if (result.error_code == ErrorCode::none) result = {stored.error, stored.message};
  }
  co_return response;
}

}  // namespace create_acls_api
}  // namespace

Handler create_acls_handler() { return make_handler(&create_acls_api::handle); }

}  // namespace twinlog::engine
