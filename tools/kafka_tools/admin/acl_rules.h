#pragma once

// Which ACLs the options of `twinlog acls` stand for.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/client/acls.h"
#include "common/report/report.h"

namespace twinlog::mirror::admin {

using client::Acl;
using client::Acls;

// As they are typed.
struct AclOptions {
  std::vector<std::string> topics;
  std::vector<std::string> groups;
  std::vector<std::string> transactional_ids;
  std::vector<std::string> delegation_tokens;
  std::vector<std::string> user_principals;
  bool cluster = false;
  std::string pattern_type;
  std::vector<std::string> operations;
  std::vector<std::string> allowed;
  std::vector<std::string> denied;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> denied_hosts;
  std::vector<std::string> listed;
  bool producer = false;
  bool consumer = false;
  bool idempotent = false;
};

// Each throws Error for options that do not fit together.
Acls acls_to_add(const AclOptions& options);
Acls filters_to_remove(const AclOptions& options);
Acls filters_to_list(const AclOptions& options);

report::Table table_of(std::string name, const Acls& acls);

}  // namespace twinlog::mirror::admin
