#include "mirror/ops/status/standby_risks.h"

#include <algorithm>

#include "common/client/share_groups.h"
#include "common/config/values.h"
#include "common/protocol/names.h"
#include "common/report/report.h"
#include "mirror/access/acl_sync.h"
#include "mirror/access/quota_sync.h"
#include "mirror/schemas/schema_sync.h"

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::ResourceType;

// Compares what each principal may do on the two sites.
class AccessComparison {
 public:
  AccessComparison(const FlowSettings& flow, const client::Acls& on_target) : flow_(&flow) {
    for (const client::SiteSettings* site :
         {&flow.source, &flow.source_admin, &flow.target, &flow.target_admin})
      mirrors_.insert(principal_of(*site));
    for (const client::Acl& acl : on_target) {
      if (acl.type == ResourceType::cluster && allows(acl, AclOperation::alter))
        admins_.insert(acl.principal);
    }
  }

  void find_missing(const std::vector<client::Acl>& here, const std::vector<client::Acl>& there,
                    AclOperation operation, const std::string& name) {
    for (const std::string& principal : allowed_only(here, there, operation))
      missing_[{principal, operation}].insert(name);
  }

  // Whoever may change ACLs has all access anyway.
  void find_extra(const std::vector<client::Acl>& here, const std::vector<client::Acl>& there,
                  const std::string& name) {
    using enum AclOperation;
    for (const AclOperation operation : {read, write, remove, alter, alter_configs}) {
      for (const std::string& principal : allowed_only(there, here, operation)) {
        if (!admins_.contains(principal)) extra_[{principal, operation}].insert(name);
      }
    }
  }

  void add_risks(std::vector<Risk>& risks) const {
    const std::string& target = flow_->target_alias;
    for (const auto& [who, names] : missing_) {
      risks.push_back({"missing right", who.first,
                       fmt::format("may not {} {} on {}", verb(who.second),
                                   report::some_of({names.begin(), names.end()}), target),
                       fmt::format("add that ACL on {}{}", target,
                                   flow_->sync_topic_acls ? ", unless the next sync does" : "")});
    }
    for (const auto& [who, names] : extra_) {
      risks.push_back(
          {"extra right", who.first,
           fmt::format("may {} {} on {}, and not on {}", verb(who.second),
                       report::some_of({names.begin(), names.end()}), target, flow_->source_alias),
           fmt::format("remove that ACL on {}, or add it on {}", target, flow_->source_alias)});
    }
  }

 private:
  using Differences = std::map<std::pair<std::string, AclOperation>, std::set<std::string>>;

  static std::string verb(AclOperation operation) {
    if (operation == AclOperation::write) return "write to";
    if (operation == AclOperation::alter_configs) return "change the settings of";
    return properties::lower_case(
        std::ranges::find(protocol::operation_names, operation, [](const auto& each) {
          return each.first;
        })->second);
  }

  // Those whom `one` allows it, and `other` does not.
  [[nodiscard]] std::set<std::string> allowed_only(const std::vector<client::Acl>& one,
                                                   const std::vector<client::Acl>& other,
                                                   AclOperation operation) const {
    std::set<std::string> named;
    std::set<std::string> hosts{"*"};
    for (const std::vector<client::Acl>* acls : {&one, &other}) {
      for (const client::Acl& acl : *acls) {
        if (!mirrors_.contains(acl.principal)) named.insert(acl.principal);
        hosts.insert(acl.host);
      }
    }
    std::erase_if(named, [&](const std::string& principal) {
      return std::ranges::none_of(hosts, [&](const std::string& host) {
        return may(one, principal, host, operation) && !may(other, principal, host, operation);
      });
    });
    return named;
  }

  const FlowSettings* flow_;
  std::set<std::string> mirrors_;
  std::set<std::string> admins_;
  Differences missing_;
  Differences extra_;
};

client::Acls after(const client::Acls& present, const AclChanges& changes) {
  client::Acls acls = changes.added;
  std::ranges::set_difference(present, changes.removed, std::inserter(acls, acls.end()));
  return acls;
}

// A topic without ACLs is open to all or to none, as each site's allow.everyone.if.no.acl.found says.
Task<> add_default_access_risks(FlowContext& flow, std::set<std::string> topics, std::vector<Risk>& risks) {
  const std::optional<client::Acls> on_source = co_await read_acls(flow.source_admin);
  if (!on_source) co_return;
  const AclIndex here{*on_source};
  std::erase_if(topics,
                [&](const std::string& topic) { return !here.on(ResourceType::topic, topic).empty(); });
  if (topics.empty()) co_return;
  const std::optional<client::Acls> on_target = co_await read_acls(flow.target_admin);
  if (!on_target) co_return;
  const std::optional<bool> is_open_here = co_await may_allow_everyone(flow.source_admin);
  const std::optional<bool> is_open_there = co_await may_allow_everyone(flow.target_admin);
  if (!is_open_here || !is_open_there || is_open_here == is_open_there) co_return;
  const AclIndex there{*on_target};
  std::erase_if(topics, [&](const std::string& topic) {
    const std::vector<client::Acl> acls = there.on(ResourceType::topic, flow.topics.target_topic(topic));
    return *is_open_there ? !acls.empty() : may(acls, every_user, "*", AclOperation::read);
  });
  if (topics.empty()) co_return;
  const FlowSettings& settings = flow.settings;
  risks.push_back(
      {*is_open_there ? "extra right" : "missing right", every_user,
       fmt::format("no ACL applies to {}, and only {} sets allow.everyone.if.no.acl.found",
                   report::some_of({topics.begin(), topics.end()}),
                   *is_open_there ? settings.target_alias : settings.source_alias),
       fmt::format("add ACLs for them on {}, or give both sites the same setting", settings.source_alias)});
}

}  // namespace

// What is missing is judged as a forced failover would leave the target, and what is extra as it is now.
Task<> add_acl_risks(FlowContext& flow, std::set<std::string> topics, std::vector<Risk>& risks) {
  const ResourceAcls source = co_await read_source_acls(flow);
  co_await add_default_access_risks(flow, topics, risks);
  const auto has_acls = [&](const std::string& topic) {
    return source.contains({ResourceType::topic, topic});
  };
  if (std::ranges::none_of(topics, has_acls)) co_return;
  const std::optional<client::Acls> present = co_await read_acls(flow.target_admin);
  if (!present) {
    if (!flow.settings.sync_topic_acls) co_return;
    risks.push_back(
        {"extra right", every_user,
         flow.settings.target_alias + " has no authorizer, so anyone may read and write the copies",
         "give it one, or set sync.topic.acls.enabled = false to accept that"});
    co_return;
  }
  AclPlan plan;
  const std::function<bool(const std::string&)> all = [](const std::string&) { return true; };
  if (flow.settings.sync_topic_acls) plan = co_await plan_acls(flow, nullptr, all);
  const AclIndex now{*present};
  const AclIndex promoted{after(*present, plan.changes)};
  AccessComparison comparison{flow.settings, *present};
  for (const auto& [resource, acls] : source) {
    const auto& [type, name] = resource;
    if (type == ResourceType::group)
      comparison.find_missing(acls, promoted.on(type, name), AclOperation::read, "the group " + name);
    if (type != ResourceType::topic || !topics.contains(name)) continue;
    const std::string copy = flow.topics.target_topic(name);
    const std::string written = written_topic(flow, name);
    comparison.find_missing(acls, promoted.on(type, copy), AclOperation::read, copy);
    comparison.find_missing(acls, promoted.on(type, written), AclOperation::write, written);
    if (!flow.is_two_way(name) && !flow.topics.is_on_hold(name))
      comparison.find_extra(acls, now.on(type, copy), copy);
  }
  if (const auto* acls = find_in(source, {ResourceType::transactional_id, ""})) {
    const AclIndex ids{{acls->begin(), acls->end()}};
    for (const client::Acl& acl : *acls) {
      const auto writes = [&](const std::string& topic) {
        return has_acls(topic) &&
               may(source.at({ResourceType::topic, topic}), acl.principal, acl.host, AclOperation::write);
      };
      if (acl.type != ResourceType::transactional_id || std::ranges::none_of(topics, writes)) continue;
      std::vector<client::Acl> here = ids.on(acl.type, acl.resource);
      std::erase_if(here, [&](const client::Acl& other) { return other.principal != acl.principal; });
      comparison.find_missing(here, promoted.on(acl.type, acl.resource), AclOperation::write,
                              "the transactional id " + acl.resource);
    }
  }
  comparison.add_risks(risks);
}

Task<> add_user_risks(FlowContext& flow, std::vector<Risk>& risks) {
  const std::vector<std::string> users = co_await find_missing_users(flow);
  if (users.empty()) co_return;
  const std::string& target = flow.settings.target_alias;
  risks.push_back({"missing user", report::some_of(users),
                   fmt::format("{} lacks SCRAM credentials of {}, and they cannot be copied", target,
                               report::count_of(std::ssize(users), "user")),
                   fmt::format("add them on {} with `twinlog configs --alter --entity-type users`", target)});
}

Task<> add_quota_risks(FlowContext& flow, std::vector<Risk>& risks) {
  const QuotaChanges changes = co_await plan_quotas(flow);
  std::set<std::string> names;
  for (const auto& [name, value] : changes) names.insert(name.user.value_or(name.client_id.value_or("")));
  if (names.empty()) co_return;
  risks.push_back({"quotas differ", report::some_of({names.begin(), names.end()}),
                   "their quotas are not synced yet",
                   "wait for sync.quotas.interval.seconds, and then look in the workers' log"});
}

Task<> add_schema_risks(FlowContext& flow, std::vector<Risk>& risks) {
  SchemaReport report = co_await inspect_schemas(flow);
  for (const auto& [subject, failure] : report.failures) {
    const std::size_t cure = failure.rfind("; ");
    risks.push_back({"schema id taken", subject, failure.substr(0, cure), failure.substr(cure + 2)});
  }
  if (!report.unfinished.empty()) risks.push_back(uncopied_schemas_risk(flow.settings, report.unfinished));
}

Risk uncopied_schemas_risk(const FlowSettings& flow, const std::set<std::string>& subjects) {
  return {"schemas not copied", report::some_of({subjects.begin(), subjects.end()}),
          fmt::format("the registry of {} lacks versions, so their records cannot be decoded there",
                      flow.target_alias),
          "wait for sync.schemas.interval.seconds, and then look in the workers' log"};
}

Task<> add_group_type_risks(FlowContext& flow, std::set<std::string> share_groups,
                            std::map<std::string, std::string> unknown_types, std::vector<Risk>& risks) {
  for (const auto& [group, type] : unknown_types) {
    if (flow.settings.groups.accepts(group))
      risks.push_back({"unknown group type", group,
                       fmt::format("Twinlog cannot move a group of the type {}", type),
                       "move it by hand at a failover, and add it to groups.exclude"});
  }
  std::erase_if(share_groups, [&](const std::string& group) { return !flow.settings.groups.accepts(group); });
  if (share_groups.empty()) co_return;
  const bool has_share_groups = co_await client::has_share_groups(flow.target_groups);
  if (has_share_groups) co_return;
  for (const std::string& group : share_groups) {
    risks.push_back({"share group", group,
                     flow.settings.target_alias + " has no share groups, so it cannot be moved",
                     "use Kafka 4.2 or later there, or add it to groups.exclude"});
  }
}

}  // namespace twinlog::mirror
