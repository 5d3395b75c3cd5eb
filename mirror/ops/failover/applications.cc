#include "mirror/ops/failover/applications.h"

#include "common/io/loop.h"
#include "mirror/access/acl_sync.h"
#include "mirror/access/quota_sync.h"
#include "mirror/ops/status/standby_risks.h"
#include "mirror/schemas/schema_failover.h"
#include "mirror/schemas/schema_sync.h"

namespace twinlog::mirror {
namespace {

Task<> or_warn(Task<> step, std::string meaning, SwitchResult& result) {
  const std::optional<Error> failure = co_await io::error_of(std::move(step));
  if (failure) result.warnings.push_back(fmt::format("{}: {}", meaning, failure->what()));
}

std::string may_lack_acls(const FlowContext& flow) {
  return fmt::format("applications may lack ACLs on {}", flow.settings.target_alias);
}

Task<> warn_of_users(FlowContext& flow, SwitchResult& result) {
  std::vector<Risk> risks;
  co_await add_user_risks(flow, risks);
  for (const Risk& risk : risks) result.warnings.push_back(risk.sentence());
}

Task<> add_planned_acls(FlowContext& flow, Contact contact, TopicTest promotes, SwitchResult& result) {
  ResourceAcls source = flow.state().standby().source_acls;
  if (contact == Contact::both_sites) source = co_await read_source_acls(flow);
  const AclPlan plan = co_await plan_acls(flow, &source, std::move(promotes));
  result.acls[flow.settings.target_alias] = plan.changes;
  if (contact == Contact::both_sites) co_await warn_of_users(flow, result);
}

// Each broker learns of a change by itself, a moment after the controller.
Task<> await_acls(client::Cluster& site, const AclChanges& changes) {
  constexpr Duration longest_wait{5000};
  const Instant deadline = steady_now() + longest_wait;
  const client::Acl all;
  const std::map<BrokerId, Address> brokers = site.brokers();
  for (const auto& entry : brokers) {
    while (true) {
      const client::DescribedAcls described = co_await client::describe_acls(site, all, entry.first);
      if (std::ranges::includes(described.acls, changes.added)) break;
      if (steady_now() > deadline) throw Error("broker {} has not learnt of them yet", entry.first.value);
      co_await io::sleep_for(Duration{50});
    }
  }
}

// A worker may have been quicker, so what the plan listed stays listed.
Task<> apply_and_list_acls(FlowContext& flow, SwitchResult& result) {
  AclChanges changes =
      co_await apply_acls(flow, result.operation == Operation::failover ? result.era : EraNumber{});
  if (!changes.added.empty()) co_await await_acls(flow.target_admin, changes);
  AclChanges& listed = result.acls[flow.settings.target_alias];
  listed.added.merge(changes.added);
  listed.removed.merge(changes.removed);
}

Task<> open_and_search_registry(FlowContext& flow, const FlowSnapshot& snapshot, SwitchResult& result) {
  Registry target{flow.settings.target_registry};
  const std::vector<std::string> changes = co_await make_writable(flow, target, snapshot.topics());
  result.warn(changes);
  if (flow.topics.translates_schema_ids) co_return;
  co_await reserve_schema_ids(flow, target);
  if (!result.is_forced) co_return;
  std::set<TopicPartition> copies;
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.on_target) copies.insert(link.ends.target);
  }
  std::vector<TopicPartition> partitions{copies.begin(), copies.end()};
  const std::vector<std::string> missing =
      co_await find_records_without_schema(flow, target, std::move(partitions));
  result.warn(missing);
}

}  // namespace

Task<> preview_acls(FlowContext& flow, Contact contact, TopicTest promotes, SwitchResult& result) {
  if (flow.settings.sync_topic_acls)
    co_await or_warn(add_planned_acls(flow, contact, std::move(promotes), result), may_lack_acls(flow),
                     result);
}

// A worker's sync at the same moment can make one try fail.
Task<> sync_schemas_now(FlowContext& flow, TopicTest is_chosen) {
  constexpr int most_tries = 3;
  if (!flow.settings.sync_schemas) co_return;
  SchemaSync sync{flow};
  for (int tries = 1;; ++tries) {
    std::string failure;
    try {
      SchemaReport report = co_await sync.run();
      for (const auto& [subject, topic] : report.topics) {
        if (is_chosen(topic)) continue;
        report.failures.erase(subject);
        report.unfinished.erase(subject);
      }
      if (report.failures.empty() && report.unfinished.empty()) co_return;
      failure = report.failures.empty() ? "it lacks versions of " + *report.unfinished.begin()
                                        : report.failures.begin()->second;
    } catch (const Error& error) {
      failure = error.what();
    }
    if (tries == most_tries) {
      throw Error("{} would lack schemas: {}. To go on without them, set {}.sync.schemas.enabled = false",
                  flow.settings.target_alias, failure, flow.settings.name());
    }
    co_await io::sleep_for(Duration{1000});
  }
}

Task<> sync_before_switch(FlowContext& flow, TopicTest is_chosen, SwitchResult& result) {
  const std::string quotas_differ = "quotas may differ on " + flow.settings.target_alias;
  co_await sync_schemas_now(flow, std::move(is_chosen));
  if (flow.settings.sync_topic_acls) co_await or_warn(store_source_acls(flow), may_lack_acls(flow), result);
  if (flow.settings.sync_topic_acls)
    co_await or_warn(warn_of_users(flow, result), "users were not compared", result);
  if (flow.settings.sync_quotas) co_await or_warn(sync_quotas(flow), quotas_differ, result);
}

Task<> sync_schemas_after_switch(FlowContext& flow, SwitchResult& result) {
  const TopicTest all = [](const std::string&) { return true; };
  co_await or_warn(sync_schemas_now(flow, all), "the workers are left to sync schemas", result);
}

Task<> update_acls(FlowContext& flow, SwitchResult& result) {
  if (flow.settings.sync_topic_acls)
    co_await or_warn(apply_and_list_acls(flow, result), may_lack_acls(flow), result);
}

Task<> open_registry(FlowContext& flow, const FlowSnapshot& snapshot, SwitchResult& result) {
  const std::string meaning =
      fmt::format("producers on {} may be unable to register schemas, or records to be decoded",
                  flow.settings.target_alias);
  if (flow.settings.sync_schemas)
    co_await or_warn(open_and_search_registry(flow, snapshot, result), meaning, result);
}

}  // namespace twinlog::mirror
