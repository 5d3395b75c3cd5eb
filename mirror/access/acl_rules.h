#pragma once

// Which ACLs the target gets. A principal may never do more to a copy than to the original, and after the
// promotion may do the same. The mirror's own access, and access to the target's own resources, never change.
// No I/O.

#include "mirror/access/site_acls.h"
#include "mirror/state/standby.h"

namespace twinlog::mirror {

// A resource on the target that stands for one on the source.
struct CopiedResource {
  AclResource source;
  std::string name;
  bool is_promoted = false;
};

struct TargetAccess {
  client::Acls own;                 // The ACLs that Twinlog did not make.
  std::set<std::string> mirror;     // Its principals there, as far as they are known.
  std::string mirror_id_prefix;     // Of its transactional ids, if it has any.
  bool may_allow_everyone = false;  // A resource's first ACL may then shut the mirror out.
};

// Transactional ids are granted to those who may write to a promoted topic.
client::Acls wanted_acls(const ResourceAcls& on_source, const std::vector<CopiedResource>& copies,
                         const TargetAccess& target);

struct AclChanges {
  client::Acls added;
  client::Acls removed;

  [[nodiscard]] bool empty() const { return added.empty() && removed.empty(); }
};

// `present` are all that the target has, and `ours` those that Twinlog has made.
AclChanges changes_to(const client::Acls& wanted, const client::Acls& present, const client::Acls& ours);

}  // namespace twinlog::mirror
