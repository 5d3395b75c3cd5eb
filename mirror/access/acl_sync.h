#pragma once

// The source's ACLs are stored in the flow's state, and the target's follow from that state. So a failover
// needs no source to grant what was withheld.

#include <functional>

#include "mirror/access/acl_rules.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Those of the flow's topics and groups. What is promoted keeps the ACLs that were stored for it.
// Each of these throws ErrorKind::kafka.
Task<ResourceAcls> read_source_acls(FlowContext& flow);
Task<> store_source_acls(FlowContext& flow);

struct AclPlan {
  std::optional<client::Acls> present;  // On the target. Nothing if it has no authorizer.
  std::vector<CopiedResource> copies;   // Without the target's own resources.
  AclChanges changes;
};

// For the stored ACLs, unless others are given, and as if the topics that `promotes` accepts were promoted
// too.
Task<AclPlan> plan_acls(FlowContext& flow, const ResourceAcls* on_source = nullptr,
                        std::function<bool(const std::string&)> promotes = {});
// Contacts the target alone. The topics that were promoted in the era `begun` get all of their ACLs.
Task<AclChanges> apply_acls(FlowContext& flow, EraNumber begun = {});

// The name on the target to which applications write after a failover.
std::string written_topic(const FlowContext& flow, const std::string& source_topic);

// Does both steps at the file's interval, and as soon as there are other topics, groups or promotions.
class AclSync {
 public:
  explicit AclSync(FlowContext& flow) : flow_(&flow) {}

  Task<bool> run(std::size_t groups);

 private:
  Task<> sync();

  FlowContext* flow_;
  Instant synced_;
  std::tuple<std::size_t, std::size_t, Offset> synced_for_;
};

}  // namespace twinlog::mirror
