#pragma once

// What applications would lack on the target, beside their records and groups.

#include "mirror/model/risk.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// Each needs the source, and throws Error if a site cannot be asked.
Task<> add_acl_risks(FlowContext& flow, std::set<std::string> topics, std::vector<Risk>& risks);
Task<> add_user_risks(FlowContext& flow, std::vector<Risk>& risks);
Task<> add_quota_risks(FlowContext& flow, std::vector<Risk>& risks);
Task<> add_schema_risks(FlowContext& flow, std::vector<Risk>& risks);
// Of the source's share groups, and its groups of the given unknown types.
Task<> add_group_type_risks(FlowContext& flow, std::set<std::string> share_groups,
                            std::map<std::string, std::string> unknown_types, std::vector<Risk>& risks);

Risk uncopied_schemas_risk(const FlowSettings& flow, const std::set<std::string>& subjects);

}  // namespace twinlog::mirror
