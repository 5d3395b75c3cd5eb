#include "mirror/sync/acl_sync.h"

#include "common/base/log.h"

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::AclPermission;
using protocol::ErrorCode;

Task<> copy_acls(FlowContext& flow) {
  const std::string name = flow.settings.name();
  const auto source = co_await read_topic_acls(flow.source_admin);
  if (!source) {
    log::debug("{}: {} has no authorizer, so there are no ACLs to sync", name, flow.settings.source_alias);
    co_return;
  }
  client::Acls missing;
  for (const client::Acl& acl : *source) {
    if (auto remote = remote_acl(acl, flow.topics)) missing.insert(std::move(*remote));
  }
  if (missing.empty()) co_return;
  const auto target = co_await read_topic_acls(flow.target_admin);
  if (!target) {
    log::trouble(name + " ACLs", fmt::format("{}: {} has no authorizer, so the ACLs of {} are not synced",
                                             name, flow.settings.target_alias, flow.settings.source_alias));
    co_return;
  }
  std::erase_if(missing, [&](const client::Acl& acl) { return target->contains(acl); });
  const client::ApiError outcome = co_await client::create_acls(flow.target_admin, missing);
  client::throw_if_error(outcome.error, "creating ACLs on " + flow.settings.target_alias);
}

}  // namespace

client::Acl fence_marker(client::Acl denial) {
  denial.resource = "__twinlog-fence." + denial.resource;
  return denial;
}

Task<std::optional<client::Acls>> read_topic_acls(client::Cluster& site) {
  const client::Acl of_topics{protocol::ResourceType::topic};
  client::DescribedAcls described = co_await client::describe_acls(site, of_topics);
  if (described.outcome.error == ErrorCode::security_disabled) co_return std::nullopt;
  client::throw_if_error(described.outcome.error, "describing ACLs on " + site.alias());
  client::Acls acls = described.acls;
  for (const client::Acl& acl : described.acls) {
    if (acls.erase(fence_marker(acl)) > 0) acls.erase(acl);
  }
  co_return acls;
}

std::optional<client::Acl> remote_acl(client::Acl acl, const TopicPolicy& policy) {
  const bool allows = acl.permission == AclPermission::allow;
  if (acl.pattern != protocol::PatternType::literal || policy.judge(acl.resource) != TopicVerdict::copied ||
      (allows && acl.operation == AclOperation::write))
    return std::nullopt;
  if (allows && acl.operation == AclOperation::all) acl.operation = AclOperation::read;
  acl.resource = policy.target_topic(acl.resource);
  return acl;
}

Task<bool> sync_acls(FlowContext& flow) {
  try {
    co_await copy_acls(flow);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::kafka) || retriable(failure.code())) throw;
    log::trouble(
        flow.settings.name() + " ACLs",
        fmt::format(
            "{}: cannot sync ACLs: {}; grant DESCRIBE on both clusters and ALTER on the target, or set "
            "sync.topic.acls.enabled = false",
            flow.settings.name(), failure.what()));
  }
  co_return true;
}

}  // namespace twinlog::mirror
