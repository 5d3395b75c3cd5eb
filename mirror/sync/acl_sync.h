#pragma once

#include <optional>

#include "common/client/acls.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// What a source's ACL becomes on the target, if anything. Only the mirror may write to a copy.
std::optional<client::Acl> remote_acl(client::Acl acl, const TopicPolicy& policy);

// A Job that adds the ACLs which the target lacks. It never removes one.
Task<bool> sync_acls(FlowContext& flow);

// The site's topic ACLs. Nothing if it has no authorizer. Throws ErrorKind::kafka.
Task<std::optional<client::Acls>> read_topic_acls(client::Cluster& site);

}  // namespace twinlog::mirror
