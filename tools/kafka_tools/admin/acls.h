#pragma once

// The requests of `twinlog acls`. Each is safe to repeat.

#include "common/client/cluster.h"
#include "tools/kafka_tools/admin/acl_rules.h"
#include "tools/kafka_tools/admin/answer.h"

namespace twinlog::mirror::admin {

// Those that match any of the filters.
Task<Acls> find_acls(client::Cluster& cluster, const Acls& filters);
Task<Answer> add_acls(client::Cluster& cluster, const Acls& acls);
// REQUIRES: these are ACLs and not filters, so that nothing goes that the user has not seen.
Task<Answer> remove_acls(client::Cluster& cluster, const Acls& acls);

}  // namespace twinlog::mirror::admin
