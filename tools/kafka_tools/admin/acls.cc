#include "tools/kafka_tools/admin/acls.h"

#include "common/protocol/messages/create_acls.h"
#include "common/protocol/messages/delete_acls.h"
#include "common/protocol/messages/describe_acls.h"
#include "tools/kafka_tools/admin/asking.h"

namespace twinlog::mirror::admin {
namespace {

constexpr std::size_t per_request = 1000;  // A KRaft controller limits the records of one request.

// The three requests list an ACL's parts in the same order.
template <class Wire>
Wire to_wire(const Acl& acl) {
  return {acl.type, acl.resource, acl.pattern, acl.principal, acl.host, acl.operation, acl.permission};
}

protocol::DescribeAclsRequest request_for(const Acl& filter) {
  auto request = to_wire<protocol::DescribeAclsRequest>(filter);
  for (auto* text : {&request.resource_name_filter, &request.principal_filter, &request.host_filter}) {
    if ((*text)->empty()) text->reset();
  }
  return request;
}

// `results` has an entry for each of the request's `items`.
template <class Request, class Item, class Result>
Task<> change(client::Cluster& cluster, const Acls& acls, std::vector<Item> Request::* items,
              std::vector<Result> Request::Response::* results, std::string what) {
  for (auto next = acls.begin(); next != acls.end();) {
    Request request;
    for (; next != acls.end() && (request.*items).size() < per_request; ++next)
      (request.*items).push_back(to_wire<Item>(*next));
    const auto connection = co_await cluster.any_broker();
    const auto response = co_await connection->call(request);
    for (const Result& result : response.*results) {
      require({result.error_code, result.error_message}, what);
      if constexpr (requires { result.matching_acls; }) {
        for (const auto& match : result.matching_acls) require({match.error_code, match.error_message}, what);
      }
    }
  }
}

Answer report_of(std::string_view verb, const Acls& acls) {
  return {.output = {.tables = {table_of("acls", acls)},
                     .summary = fmt::format("{} {}.", verb, report::count_of(std::ssize(acls), "ACL"))}};
}

}  // namespace

Task<Acls> find_acls(client::Cluster& cluster, const Acls& filters) {
  Acls found;
  for (const Acl& filter : filters) {
    const protocol::DescribeAclsRequest request = request_for(filter);
    const auto connection = co_await cluster.any_broker();
    const auto response = co_await connection->call(request);
    require({response.error_code, response.error_message}, "list ACLs");
    for (const auto& resource : response.resources) {
      for (const auto& acl : resource.acls) {
        found.insert({resource.resource_type, resource.resource_name, resource.pattern_type, acl.principal,
                      acl.host, acl.operation, acl.permission_type});
      }
    }
  }
  co_return found;
}

Task<Answer> add_acls(client::Cluster& cluster, const Acls& acls) {
  using Request = protocol::CreateAclsRequest;
  co_await change(cluster, acls, &Request::creations, &Request::Response::results, "add ACLs");
  co_return report_of("Added", acls);
}

Task<Answer> remove_acls(client::Cluster& cluster, const Acls& acls) {
  using Request = protocol::DeleteAclsRequest;
  co_await change(cluster, acls, &Request::filters, &Request::Response::filter_results, "remove ACLs");
  co_return report_of("Removed", acls);
}

}  // namespace twinlog::mirror::admin
