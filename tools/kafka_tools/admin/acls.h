#pragma once

// The requests of `twinlog acls`. Each is safe to repeat.

#include "common/client/cluster.h"
#include "common/report/report.h"
#include "tools/kafka_tools/admin/acl_rules.h"

namespace twinlog::mirror::admin {

// Those that match any of the filters.
Task<Acls> find_acls(client::Cluster& cluster, const Acls& filters);
Task<report::Report> add_acls(client::Cluster& cluster, const Acls& acls);
// REQUIRES: these are ACLs and not filters, so that nothing goes that the user has not seen.
Task<report::Report> remove_acls(client::Cluster& cluster, const Acls& acls);

}  // namespace twinlog::mirror::admin
