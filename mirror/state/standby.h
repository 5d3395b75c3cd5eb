#pragma once

// What applications need on the target beside their records, as far as the state topic must know it.

#include <map>

#include "common/client/acls.h"
#include "mirror/model/schema_ids.h"
#include "mirror/state/format.h"

namespace twinlog::mirror {

// A topic or a group. Transactional ids cannot be listed, so one resource with no name stands for all.
struct AclResource {
  protocol::ResourceType type{};
  std::string name;

  friend auto operator<=>(const AclResource&, const AclResource&) = default;
};

// The ACLs that apply to each resource, whatever their patterns.
using ResourceAcls = std::map<AclResource, std::vector<client::Acl>>;

struct QuotaName {
  std::optional<std::string> user;
  std::optional<std::string> client_id;
  std::string key;

  static void fields(auto& m, auto& field) { protocol::each(field, m.user, m.client_id, m.key); }
  friend auto operator<=>(const QuotaName&, const QuotaName&) = default;
};

using Quotas = std::map<QuotaName, double>;
using GroupConfigs = std::map<std::string, std::string>;

// Does no I/O.
struct Standby {
  // Returns false for a kind that is not its own.
  bool apply(const stored::Key& key, const records::Record& record);

  ResourceAcls source_acls;  // As last read, for a failover that cannot ask the source.
  client::Acls our_acls;     // Those that Twinlog has made on the target, or is about to.
  client::Acls made_acls;    // The former alone.
  Quotas our_quotas;
  std::map<std::string, GroupConfigs> share_groups;  // Of the source.
  // Subjects that may be in import mode, each with the mode of its own that it had, if any.
  std::map<std::string, std::string> registry_modes;
};

// The records that set each of those. Nothing removes the entry.
namespace state_record {

client::Message source_acls(const AclResource& resource, const std::optional<std::vector<client::Acl>>& acls);
client::Message our_acl(const client::Acl& acl, std::optional<bool> is_made);
client::Message our_quota(const QuotaName& name, std::optional<double> value);
client::Message share_group(const std::string& group, const std::optional<GroupConfigs>& configs);
client::Message registry_mode(const std::string& subject, const std::optional<std::string>& mode);
client::Message topic_schemas(const std::string& topic, const std::optional<TopicSchemas>& schemas);
client::Message schema_id(SchemaId source, MappedSchema target);

}  // namespace state_record
}  // namespace twinlog::mirror
