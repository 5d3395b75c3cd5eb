// `twinlog configs`, for client quotas.

#pragma once

#include "common/client/topics.h"
#include "common/protocol/quota_entity.h"
#include "common/report/report.h"

namespace twinlog::mirror::admin {

// A user, a client id or both. By entity type: no name means all of that type, and an empty one the default.
using QuotaSelection = std::map<std::string, std::optional<std::string>>;

bool is_quota_key(std::string_view key);

// Both steps are safe to repeat.
Task<report::Report> describe_quotas(client::Cluster& cluster, const QuotaSelection& selection);
Task<report::Report> alter_quotas(client::Cluster& cluster, const QuotaSelection& entity,
                                  const client::ConfigChanges& changes);

}  // namespace twinlog::mirror::admin
