#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/protocol/enums.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct TopicAcl {
  std::string topic;
  std::string principal;
  std::string host;
  protocol::AclOperation operation{};
  protocol::AclPermission permission{};
  bool is_prefix = false;

  friend auto operator<=>(const TopicAcl&, const TopicAcl&) = default;
};

// What a source binding becomes on the target, if anything. Only the mirror may write to a copy.
std::optional<TopicAcl> remote_acl(TopicAcl acl, const TopicPolicy& policy);

// A Job that adds the bindings which the target lacks. It never removes one.
Task<bool> sync_acls(FlowContext& flow);

// The site's topic ACLs. Nothing if it has no authorizer. Throws Refusal.
Task<std::optional<std::set<TopicAcl>>> describe_acls(
    client::Cluster& site, protocol::PatternType patterns = protocol::PatternType::literal);

}  // namespace twinlog::mirror
