#pragma once

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// A value sets the quota, and none removes it.
using QuotaChanges = std::map<QuotaName, std::optional<double>>;

// Leaves alone what the target has set itself, which is all that differs from `ours`.
QuotaChanges quota_changes(const Quotas& source, const Quotas& target, const Quotas& ours);

// For the source's quotas of named users and client ids, except the mirror's. Both throw ErrorKind::kafka.
Task<QuotaChanges> plan_quotas(FlowContext& flow);
Task<> sync_quotas(FlowContext& flow);

// The source's SCRAM users that the target lacks, except the mirror's. Throws ErrorKind::kafka.
Task<std::vector<std::string>> find_missing_users(FlowSites& flow);

}  // namespace twinlog::mirror
