#pragma once

// Fencing topics on Apache Kafka, with denials of Write. No I/O.

#include <string>
#include <vector>

#include "mirror/access/site_acls.h"

namespace twinlog::mirror {

struct AclFence {
  client::Acls denials;  // Those that the fence has, or would have. The operator's own are not among them.
  std::string gap;       // Who else could still write, if the ACLs show that.
  bool has_writers = false;  // Whether an ACL lets anyone but a mirror write.
};

class AclFences {
 public:
  // All of the site's ACLs.
  explicit AclFences(client::Acls acls);

  // It names each principal that may write to the topic, except mirrors. A topic that has no ACL gets none,
  // since its first would shut readers out under allow.everyone.if.no.acl.found.
  [[nodiscard]] AclFence wanted(const std::string& topic,
                                const std::vector<std::string>& mirror_principals) const;
  // The denials on the topic that have a marker, whether or not they exist themselves.
  [[nodiscard]] client::Acls marked(const std::string& topic) const;
  [[nodiscard]] bool has_any_on(const std::string& topic) const { return !on_name(topic).empty(); }
  [[nodiscard]] bool has(const client::Acl& acl) const { return acls_.contains(acl); }

 private:
  [[nodiscard]] std::vector<client::Acl> on_name(const std::string& topic) const;

  client::Acls acls_;
  std::vector<client::Acl> on_many_;  // Prefixed and wildcard patterns.
  std::set<std::string> mirrors_;     // They may write to a state topic by a grant that names it.
  std::set<std::string> admins_;      // They may change ACLs.
};

}  // namespace twinlog::mirror
