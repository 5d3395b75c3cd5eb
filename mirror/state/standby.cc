#include "mirror/state/standby.h"

namespace twinlog::mirror {
namespace {

struct StoredConfig {
  std::string key;
  std::string value;

  static void fields(auto& m, auto& field) { protocol::each(field, m.key, m.value); }
};

}  // namespace

bool Standby::apply(const stored::Key& key, const records::Record& record) {
  using stored::decode, stored::Kind, stored::set_or_erase;
  switch (key.kind) {
    case Kind::source_acls:
      set_or_erase(source_acls, {static_cast<protocol::ResourceType>(key.number), key.group}, record.value);
      return true;
    case Kind::our_acl: {
      const auto acl = decode<client::Acl>(key.group);
      our_acls.erase(acl);
      made_acls.erase(acl);
      if (record.value) our_acls.insert(acl);
      if (record.value && decode<bool>(*record.value)) made_acls.insert(acl);
      return true;
    }
    case Kind::our_quota: set_or_erase(our_quotas, decode<QuotaName>(key.group), record.value); return true;
    case Kind::registry_mode: set_or_erase(registry_modes, key.group, record.value); return true;
    case Kind::share_group:
      share_groups.erase(key.group);
      if (!record.value) return true;
      share_groups[key.group] = {};
      for (const auto& [name, value] : decode<std::vector<StoredConfig>>(*record.value))
        share_groups[key.group][name] = value;
      return true;
    default: return false;
  }
}

namespace state_record {

using stored::Kind;
using stored::message;

client::Message source_acls(const AclResource& resource,
                            const std::optional<std::vector<client::Acl>>& acls) {
  return message({Kind::source_acls, {}, resource.name, static_cast<std::int64_t>(resource.type)}, acls);
}

client::Message our_acl(const client::Acl& acl, std::optional<bool> is_made) {
  return message({Kind::our_acl, {}, stored::encode(acl)}, is_made);
}

client::Message our_quota(const QuotaName& name, std::optional<double> value) {
  return message({Kind::our_quota, {}, stored::encode(name)}, value);
}

client::Message share_group(const std::string& group, const std::optional<GroupConfigs>& configs) {
  const stored::Key key{Kind::share_group, {}, group};
  if (!configs) return {stored::encode_key(key)};
  std::vector<StoredConfig> listed;
  for (const auto& [name, value] : *configs) listed.push_back({name, value});
  return message(key, listed);
}

client::Message registry_mode(const std::string& subject, const std::optional<std::string>& mode) {
  return message({Kind::registry_mode, {}, subject}, mode);
}

client::Message topic_schemas(const std::string& topic, const std::optional<TopicSchemas>& schemas) {
  return message({Kind::topic_schemas, {topic}}, schemas);
}

client::Message schema_id(SchemaId source, MappedSchema target) {
  return message({.kind = Kind::schema_id, .number = source.value}, target);
}

}  // namespace state_record
}  // namespace twinlog::mirror
