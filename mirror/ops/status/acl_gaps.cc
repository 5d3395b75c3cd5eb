#include "mirror/ops/status/acl_gaps.h"

#include <algorithm>

#include "mirror/sync/acl_sync.h"

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;

std::set<std::string> allowed(const client::Acls& acls, const std::string& topic, AclOperation operation) {
  std::set<std::string> principals;
  std::set<std::string> denied;
  for (const client::Acl& acl : acls) {
    if (acl.covers(protocol::ResourceType::topic, topic, operation))
      (acl.permission == protocol::AclPermission::allow ? principals : denied).insert(acl.principal);
  }
  std::erase_if(principals, [&](const std::string& principal) { return denied.contains(principal); });
  return principals;
}

}  // namespace

Task<std::vector<AclGap>> find_acl_gaps(FlowContext& flow, const FlowSnapshot& snapshot) {
  std::vector<AclGap> gaps;
  const auto source = co_await read_topic_acls(flow.source_admin);
  const auto target = co_await read_topic_acls(flow.target_admin);
  if (!source || !target) co_return gaps;
  const TopicPolicy& policy = flow.topics;
  for (const std::string& topic : snapshot.topics()) {
    for (const AclOperation operation : {AclOperation::read, AclOperation::write}) {
      const bool writes = operation == AclOperation::write;
      // Writers keep their topic's name on either site.
      const std::string there =
          writes && policy.naming.policy == NamingPolicy::prefixed ? topic : policy.target_topic(topic);
      const std::set<std::string> may = allowed(*target, there, operation);
      for (const std::string& principal : allowed(*source, topic, operation)) {
        if (!may.contains(principal) && !may.contains("User:*")) gaps.push_back({principal, there, writes});
      }
    }
  }
  co_return gaps;
}

}  // namespace twinlog::mirror
