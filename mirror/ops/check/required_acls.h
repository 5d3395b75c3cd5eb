#pragma once

// ACLs, and the commands that grant them. No I/O.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "common/client/site_settings.h"
#include "common/config/problem.h"
#include "common/protocol/enums.h"

namespace twinlog::mirror {

// One bit for each AclOperation, as brokers report them.
using Operations = std::int32_t;

constexpr Operations operations(std::initializer_list<protocol::AclOperation> list) {
  Operations bits = 0;
  for (const protocol::AclOperation operation : list) bits |= 1 << static_cast<int>(operation);
  return bits;
}

struct Resource {
  protocol::ResourceType type = protocol::ResourceType::topic;
  std::string name;        // Empty for the cluster.
  bool is_prefix = false;  // The empty prefix stands for every name.

  friend auto operator<=>(const Resource&, const Resource&) = default;
};

// The narrowest resource that covers all that a regex can match.
Resource resource_for(protocol::ResourceType type, std::string_view pattern);

struct Need {
  Resource resource;
  Operations operations = 0;
  Severity severity = Severity::error;  // Of going without.
  std::string purpose;                  // Follows "to", as in "to copy records".
};

// Problems that give the kafka-acls.sh commands for ACLs that this client lacks. Like needs share a
// command.
std::vector<Problem> grants_for(const client::SiteSettings& site, const std::vector<Need>& lacking);

}  // namespace twinlog::mirror
