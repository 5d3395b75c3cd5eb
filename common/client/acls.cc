#include "common/client/acls.h"

#include "common/protocol/messages/create_acls.h"
#include "common/protocol/messages/delete_acls.h"
#include "common/protocol/messages/describe_acls.h"

namespace twinlog::client {
namespace {

constexpr std::size_t acls_per_request = 1000;  // A KRaft controller limits the records of one request.

// The three requests list an ACL's parts in the same order.
template <class Wire>
Wire acl_on_wire(const Acl& acl) {
  return {acl.type, acl.resource, acl.pattern, acl.principal, acl.host, acl.operation, acl.permission};
}

// `results` has an entry for each of the request's `items`.
template <class Request, class Item, class Result>
Task<ApiError> change_acls(Cluster& cluster, const Acls& acls, std::vector<Item> Request::* items,
                           std::vector<Result> Request::Response::* results) {
  for (auto next = acls.begin(); next != acls.end();) {
    Request request;
    for (; next != acls.end() && (request.*items).size() < acls_per_request; ++next)
      (request.*items).push_back(acl_on_wire<Item>(*next));
    const auto connection = co_await cluster.any_broker();
    const auto response = co_await connection->call(request);
    std::vector<ApiError> outcomes;
    for (const Result& result : response.*results) {
      outcomes.push_back({result.error_code, result.error_message});
      if constexpr (requires { result.matching_acls; }) {
        for (const auto& match : result.matching_acls)
          outcomes.push_back({match.error_code, match.error_message});
      }
    }
    for (const ApiError& outcome : outcomes) {
      if (!outcome.ok()) co_return outcome;
    }
  }
  co_return ApiError{};
}

}  // namespace

bool Acl::covers(protocol::ResourceType wanted, const std::string& name, protocol::AclOperation asked) const {
  const bool has_name = pattern == protocol::PatternType::prefixed ? name.starts_with(resource)
                                                                   : resource == name || resource == "*";
  return type == wanted && has_name && (operation == asked || operation == protocol::AclOperation::all);
}

Task<DescribedAcls> describe_acls(Cluster& cluster, Acl filter, BrokerId broker) {
  auto request = acl_on_wire<protocol::DescribeAclsRequest>(filter);
  for (auto* text : {&request.resource_name_filter, &request.principal_filter, &request.host_filter}) {
    if ((*text)->empty()) text->reset();
  }
  const auto connection = co_await cluster.broker(broker);
  DescribedAcls described{{protocol::ErrorCode::security_disabled}};
  if (!connection->version_of(protocol::DescribeAclsRequest::api)) co_return described;
  const auto response = co_await connection->call(request);
  described.outcome = {response.error_code, response.error_message};
  for (const auto& resource : response.resources) {
    for (const auto& acl : resource.acls) {
      described.acls.insert({resource.resource_type, resource.resource_name, resource.pattern_type,
                             acl.principal, acl.host, acl.operation, acl.permission_type});
    }
  }
  co_return described;
}

Task<ApiError> create_acls(Cluster& cluster, const Acls& acls) {
  using Request = protocol::CreateAclsRequest;
  return change_acls(cluster, acls, &Request::creations, &Request::Response::results);
}

Task<ApiError> delete_acls(Cluster& cluster, const Acls& acls) {
  using Request = protocol::DeleteAclsRequest;
  return change_acls(cluster, acls, &Request::filters, &Request::Response::filter_results);
}

}  // namespace twinlog::client
