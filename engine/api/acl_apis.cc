// DescribeAcls, CreateAcls and DeleteAcls.

#include "common/protocol/messages/create_acls.h"
#include "common/protocol/messages/delete_acls.h"
#include "common/protocol/messages/describe_acls.h"
#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/authorizer.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {

// Fails also when no authorizer is set, because ACLs would then protect nothing.
ApiError authorize_acls(const RequestContext& context, AclOperation operation) {
  if (!context.may_on_cluster(operation)) return {ErrorCode::cluster_authorization_failed};
  if (context.metadata.config().access.authorizer.empty()) {
    return {ErrorCode::security_disabled,
            "No authorizer is configured on the broker: set authorizer.class.name."};
  }
  return {};
}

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

namespace delete_acls_api {

using Request = protocol::DeleteAclsRequest;
using Response = Request::Response;

Response::FilterResult match(const AclFilter& filter, const MetadataImage& image, std::set<Acl>& deleted) {
  if (const ApiError valid = filter.check(); !valid.ok()) return {valid.error, valid.message};
  Response::FilterResult result;
  for (const Acl& acl : image.acls()) {
    // Each is reported under the first filter that matches it, which bounds the response.
    if (!filter.matches(acl) || !deleted.insert(acl).second) continue;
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
    std::set<Acl> deleted;
    response.filter_results.clear();
    for (const Request::Filter& filter : request.filters) {
      response.filter_results.push_back(match(filter_of(filter), controller.image(), deleted));
    }
    for (const Acl& acl : deleted) decision.records.emplace_back(AclChanged{acl, false});
    return decision;
  };
  const ApiError outcome = co_await context.metadata.change(remove);
  if (!outcome.ok()) response.filter_results.assign(request.filters.size(), {outcome.error, outcome.message});
  co_return response;
}

}  // namespace delete_acls_api

}  // namespace

std::vector<Handler> acl_apis() {
  return {make_handler(&describe_acls_api::handle), make_handler(&create_acls_api::handle),
          make_handler(&delete_acls_api::handle)};
}

}  // namespace twinlog::engine
