#include "common/protocol/messages/delete_acls.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/authorizer.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {
namespace delete_acls_api {

using Request = protocol::DeleteAclsRequest;
using Response = Request::Response;

Response::FilterResult match(const AclFilter& filter, const MetadataImage& image, std::set<Acl>& doomed) {
  if (const ApiError valid = filter.check(); !valid.ok()) return {valid.error, valid.message};
  Response::FilterResult result;
  for (const Acl& acl : image.acls()) {
    // Each is reported under the first filter that matches it, which bounds the response.
    if (!filter.matches(acl) || !doomed.insert(acl).second) continue;
    result.matching_acls.push_back({.resource_type = acl.resource_type,
                                    .resource_name = acl.resource_name,
                                    .pattern_type = acl.pattern_type,
                                    .principal = acl.principal,
                                    .host = acl.host,
                                    .operation = acl.operation,
                                    .permission_type = acl.permission});
  }
  return result;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const Metadata::Decide remove = [&](const Controller& controller) {
    Decision decision{authorize_acls(context, AclOperation::alter)};
    if (!decision.outcome.ok()) return decision;
    std::set<Acl> doomed;
    response.filter_results.clear();
    for (const Request::Filter& filter : request.filters) {
      response.filter_results.push_back(match(filter_of(filter), controller.image(), doomed));
    }
    for (const Acl& acl : doomed) decision.records.emplace_back(AclChanged{acl, false});
    return decision;
  };
  const ApiError outcome = co_await context.metadata.change(remove);
  if (!outcome.ok()) response.filter_results.assign(request.filters.size(), {outcome.error, outcome.message});
  co_return response;
}

}  // namespace delete_acls_api
}  // namespace

Handler delete_acls_handler() { return make_handler(&delete_acls_api::handle); }

}  // namespace twinlog::engine
