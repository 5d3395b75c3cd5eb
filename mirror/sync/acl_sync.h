#pragma once

#include <optional>

#include "common/client/acls.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// What a source's ACL becomes on the target, if anything. Only the mirror may write to a copy.
std::optional<client::Acl> remote_acl(client::Acl acl, const TopicPolicy& policy);

// A Job that adds the ACLs which the target lacks. It never removes one.
Task<bool> sync_acls(FlowContext& flow);

// A denial is part of a fence if the site also has its marker: the same ACL, on a name that no topic has. So
// every flow can tell it from the operator's own.
client::Acl fence_marker(client::Acl denial);

// The site's topic ACLs, without those of fences. Nothing if it has no authorizer. Throws ErrorKind::kafka.
Task<std::optional<client::Acls>> read_topic_acls(client::Cluster& site);

}  // namespace twinlog::mirror
