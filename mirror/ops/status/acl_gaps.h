#pragma once

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// A user who may read or write a topic on the source, and could not go on doing so on the target.
struct AclGap {
  std::string principal;
  std::string topic;  // On the target.
  bool writes = false;
};

// By the topics' ACLs on both sites; none unless both have an authorizer. Throws ErrorKind::kafka.
Task<std::vector<AclGap>> find_acl_gaps(FlowContext& flow, const FlowSnapshot& snapshot);

}  // namespace twinlog::mirror
