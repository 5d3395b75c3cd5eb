#include "mirror/sync/acl_sync.h"

#include <set>

#include "common/base/log.h"
#include "common/protocol/messages/create_acls.h"
#include "common/protocol/messages/describe_acls.h"

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::AclPermission;
using protocol::ErrorCode;

constexpr std::size_t created_per_request = 1000;

Task<> create_acls(client::Cluster& site, std::set<TopicAcl> acls) {
  while (!acls.empty()) {
    protocol::CreateAclsRequest request;
    while (!acls.empty() && request.creations.size() < created_per_request) {
      const TopicAcl acl = acls.extract(acls.begin()).value();
      request.creations.push_back({protocol::ResourceType::topic, acl.topic, protocol::PatternType::literal,
                                   acl.principal, acl.host, acl.operation, acl.permission});
    }
    const auto connection = co_await site.any_broker();
    const auto response = co_await connection->call(request);
    for (const auto& result : response.results)
      client::throw_if_refused(result.error_code, "creating ACLs on " + site.alias());
  }
}

Task<> copy_acls(FlowContext& flow) {
  const std::string name = flow.settings.name();
  const auto source = co_await describe_acls(flow.source_admin);
  if (!source) {
    log::debug("{}: {} has no authorizer, so there are no ACLs to sync", name, flow.settings.source_alias);
    co_return;
  }
  std::set<TopicAcl> missing;
  for (const TopicAcl& acl : *source) {
    if (auto remote = remote_acl(acl, flow.settings.topics)) missing.insert(std::move(*remote));
  }
  if (missing.empty()) co_return;
  const auto target = co_await describe_acls(flow.target_admin);
  if (!target) {
    log::trouble(name + " ACLs", fmt::format("{}: {} has no authorizer, so the ACLs of {} are not synced",
                                             name, flow.settings.target_alias, flow.settings.source_alias));
    co_return;
  }
  std::erase_if(missing, [&](const TopicAcl& acl) { return target->contains(acl); });
  co_await create_acls(flow.target_admin, std::move(missing));
}

}  // namespace

Task<std::optional<std::set<TopicAcl>>> describe_acls(client::Cluster& site, protocol::PatternType patterns) {
  const protocol::DescribeAclsRequest request{.resource_type_filter = protocol::ResourceType::topic,
                                              .pattern_type_filter = patterns,
                                              .operation = AclOperation::any,
                                              .permission_type = AclPermission::any};
  const auto connection = co_await site.any_broker();
  if (!connection->version_of(protocol::DescribeAclsRequest::api)) co_return std::nullopt;
  const auto response = co_await connection->call(request);
  if (response.error_code == ErrorCode::security_disabled) co_return std::nullopt;
  client::throw_if_refused(response.error_code, "describing ACLs on " + site.alias());
  std::set<TopicAcl> acls;
  for (const auto& resource : response.resources) {
    for (const auto& acl : resource.acls) {
      acls.insert({resource.resource_name, acl.principal, acl.host, acl.operation, acl.permission_type,
                   resource.pattern_type == protocol::PatternType::prefixed});
    }
  }
  co_return acls;
}

std::optional<TopicAcl> remote_acl(TopicAcl acl, const TopicPolicy& policy) {
  const bool allows = acl.permission == AclPermission::allow;
  if (policy.judge(acl.topic) != TopicVerdict::copied || (allows && acl.operation == AclOperation::write)) {
    return std::nullopt;
  }
  if (allows && acl.operation == AclOperation::all) acl.operation = AclOperation::read;
  acl.topic = policy.target_topic(acl.topic);
  return acl;
}

Task<bool> sync_acls(FlowContext& flow) {
  try {
    co_await copy_acls(flow);
  } catch (const client::Refusal& refusal) {
    if (retriable(refusal.code())) throw;
    log::trouble(
        flow.settings.name() + " ACLs",
        fmt::format(
            "{}: cannot sync ACLs: {}; grant DESCRIBE on both clusters and ALTER on the target, or set "
            "sync.topic.acls.enabled = false",
            flow.settings.name(), refusal.what()));
  }
  co_return true;
}

}  // namespace twinlog::mirror
