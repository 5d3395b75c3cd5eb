#pragma once

// What a switch does so that applications work on the site that they go to: its ACLs, quotas and schemas.

#include "mirror/ops/failover/switch_result.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// Adds the ACLs that promoting the topics would grant.
Task<> preview_acls(FlowContext& flow, Contact contact, TopicTest promotes, SwitchResult& result);

// Before a planned switch. Throws Error if the target would lack a schema that the chosen topics may use.
Task<> sync_schemas_now(FlowContext& flow, TopicTest is_chosen);
// The same, and ACLs and quotas. What cannot be synced of those becomes a warning.
Task<> sync_before_switch(FlowContext& flow, TopicTest is_chosen, SwitchResult& result);

// After any switch. What a site refuses becomes a warning, since the workers try again.
Task<> update_acls(FlowContext& flow, SwitchResult& result);
// After a failback, so that `verify` knows the ids of the records that came back.
Task<> sync_schemas_after_switch(FlowContext& flow, SwitchResult& result);
// After the snapshot's topics are promoted. It never contacts the source.
Task<> open_registry(FlowContext& flow, const FlowSnapshot& snapshot, SwitchResult& result);

}  // namespace twinlog::mirror
