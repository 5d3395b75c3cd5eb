#include "mirror/access/acl_sync.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/groups.h"
#include "common/io/loop.h"
#include "mirror/state/phase.h"

namespace twinlog::mirror {
namespace {

const AclResource transactional_ids{protocol::ResourceType::transactional_id, ""};

bool is_promoted(const FlowContext& flow, const std::string& topic) {
  return flow.topics.promotion(topic).stage == Promotion::Stage::done;
}

std::set<std::string> linked_topics(const FlowContext& flow) {
  std::set<std::string> topics;
  for (const TopicPartition& source : flow.state().links()) {
    if (flow.topics.covers(source.topic) && !flow.topics.is_heartbeats(source.topic))
      topics.insert(source.topic);
  }
  return topics;
}

bool concerns_writers(const client::Acl& acl) {
  return acl.type == protocol::ResourceType::transactional_id ||
         (acl.type == protocol::ResourceType::cluster &&
          acl.operation == protocol::AclOperation::idempotent_write);
}

// Without what the opposite flow has made there, a revoked grant would come back.
Task<> add_groups_and_ids(FlowContext& flow, client::Acls acls, ResourceAcls& found) {
  const client::GroupList list = co_await client::list_groups_with_offsets(flow.source_admin);
  throw_if_failed(list.failure);
  if (!flow.settings.opposite_topics.include().empty()) co_await flow.neighbours.read_source();
  if (const State* opposite = flow.neighbours.into_source(flow.settings.target_alias))
    std::erase_if(acls, [&](const client::Acl& acl) { return opposite->standby().our_acls.contains(acl); });
  const AclIndex index{acls};
  // A group that an ACL names may have no committed offsets yet.
  std::set<std::string> groups{list.groups.begin(), list.groups.end()};
  for (const client::Acl& acl : acls) {
    if (acl.type == protocol::ResourceType::group && acl.pattern == protocol::PatternType::literal &&
        acl.resource != "*")
      groups.insert(acl.resource);
  }
  for (const std::string& group : groups) {
    if (flow.settings.groups.accepts(group) && group != flow.settings.group_id && !group.ends_with("-mm2"))
      found[{protocol::ResourceType::group, group}] = index.on(protocol::ResourceType::group, group);
  }
  std::ranges::copy_if(acls, std::back_inserter(found[transactional_ids]), concerns_writers);
}

// Whether the target had records in it before the link, or others write to it on purpose. A reverse link that
// was reversed leads to the original, unless the flow has made that topic's ACLs before.
bool is_targets_own_topic(const FlowContext& flow, const std::string& topic, const AclIndex& ours) {
  const LinkProgress* progress = flow.state().progress({topic, 0});
  if (progress == nullptr || flow.is_two_way(topic) || flow.topics.is_routed(topic) ||
      !flow.neighbours.of({topic, 0}, progress->position).siblings.empty())
    return true;
  if (flow.settings.is_reverse_only && !progress->position.failover_ranges.empty())
    return ours.on(protocol::ResourceType::topic, progress->position.target_topic).empty();
  const LinkPosition& position = progress->position;
  const bool began_at_0 = position.first_written() == TargetOffset{0};
  return !began_at_0 && !position.adopted_entry.known() && position.failover_ranges.empty() &&
         progress->map.first_chunk() == 0 && progress->translate(SourceOffset{0}).offset > TargetOffset{0};
}

// Of a topic on the target that has the original's name, and is not its copy.
bool is_targets_own_namesake(const FlowContext& flow, const std::string& topic,
                             const client::TopicLayouts& target) {
  const auto* eras = find_in(flow.state().switches().eras, topic);
  const auto has_used_it = [](const auto& era) { return !era.second.local_ends.empty(); };
  if (flow.settings.opposite_topics.accepts(topic)) return true;
  if (eras != nullptr && std::ranges::any_of(*eras, has_used_it)) return false;
  return is_promoted(flow, topic) ? flow.state().commands().own_topics.contains(topic)
                                  : target.contains(topic);
}

// Those that read a topic of the target's own.
Task<std::set<std::string>> find_targets_own_groups(FlowContext& flow, const ResourceAcls& on_source) {
  const client::GroupList list = co_await client::list_consumer_groups(flow.target_groups);
  throw_if_failed(list.failure);
  const AclIndex ours{flow.state().standby().our_acls};
  std::vector<std::string> groups;
  std::ranges::copy_if(list.groups, std::back_inserter(groups), [&](const std::string& group) {
    return on_source.contains({protocol::ResourceType::group, group}) &&
           ours.on(protocol::ResourceType::group, group).empty();
  });
  std::set<std::string> own;
  const auto look = [&](std::size_t index) -> Task<> {
    const client::CommittedOffsets offsets =
        co_await client::fetch_committed_offsets(flow.target_groups, groups[index]);
    for (const auto& [partition, committed] : offsets) {
      if (flow.state().links_into(partition).empty() && !is_promoted(flow, partition.topic))
        own.insert(groups[index]);
    }
  };
  constexpr std::size_t at_once = 64;
  co_await io::for_each_index(groups.size(), at_once, look);
  co_return own;
}

// Applications use the target's promoted topics, so what the operator removes there is not made again.
void leave_revoked(const FlowContext& flow, const std::function<bool(const std::string&)>& promotes,
                   AclPlan& plan) {
  std::set<std::string> live;
  for (const CopiedResource& copy : plan.copies) {
    const auto& [type, topic] = copy.source;
    if (type == protocol::ResourceType::topic && is_promoted(flow, topic) && !(promotes && promotes(topic)))
      live.insert(copy.name);
  }
  std::erase_if(plan.changes.added, [&](const client::Acl& acl) {
    const bool is_live =
        acl.type == protocol::ResourceType::topic ? live.contains(acl.resource) : !live.empty();
    return is_live && flow.state().standby().made_acls.contains(acl);
  });
}

Task<> change_acls(FlowContext& flow, const client::Acls& acls, protocol::AclPermission permission,
                   bool adds) {
  client::Acls chosen = acls;
  std::erase_if(chosen, [&](const client::Acl& acl) { return acl.permission != permission; });
  Task<client::ApiError> change =
      adds ? client::create_acls(flow.target_admin, chosen) : client::delete_acls(flow.target_admin, chosen);
  const client::ApiError outcome = co_await std::move(change);
  client::throw_if_error(outcome.error, "changing ACLs on " + flow.settings.target_alias);
}

}  // namespace

std::string written_topic(const FlowContext& flow, const std::string& source_topic) {
  const bool keeps_its_name =
      flow.topics.naming.policy == NamingPolicy::prefixed && !flow.settings.is_reverse_only;
  return keeps_its_name ? source_topic : flow.topics.target_topic(source_topic);
}

Task<ResourceAcls> read_source_acls(FlowContext& flow) {
  const std::optional<client::Acls> acls = co_await read_acls(flow.source_admin);
  ResourceAcls found;
  if (acls && !acls->empty() && !flow.settings.is_reverse_only)
    co_await add_groups_and_ids(flow, *acls, found);
  const ResourceAcls& stored = flow.state().standby().source_acls;
  const std::string& origin = flow.state().source_cluster();
  if (!origin.empty() && origin != flow.source_admin.id()) co_return stored;
  const AclIndex index{acls.value_or(client::Acls{})};
  bool is_any_promoted = false;
  for (const std::string& topic : linked_topics(flow)) {
    const AclResource resource{protocol::ResourceType::topic, topic};
    const bool keeps_stored = is_promoted(flow, topic) && stored.contains(resource);
    found[resource] = keeps_stored ? stored.at(resource) : index.on(resource.type, topic);
    is_any_promoted |= is_promoted(flow, topic);
  }
  for (const auto& [resource, kept] : stored) {
    const bool is_topic = resource.type == protocol::ResourceType::topic;
    // Applications use what a failback has brought home, although the reverse flow no longer covers it.
    const bool is_failed_back = is_topic && flow.settings.is_reverse_only && !found.contains(resource) &&
                                flow.state().progress({resource.name, 0}) != nullptr;
    if (is_failed_back || (is_any_promoted && !is_topic)) found[resource] = kept;
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.empty(); });
  co_return found;
}

Task<> store_source_acls(FlowContext& flow) {
  const ResourceAcls found = co_await read_source_acls(flow);
  const ResourceAcls& stored = flow.state().standby().source_acls;
  if (found == stored) co_return;
  for (const auto& [resource, acls] : stored) {
    if (!found.contains(resource)) flow.journal().note(state_record::source_acls(resource, std::nullopt));
  }
  for (const auto& [resource, acls] : found) {
    if (!stored.contains(resource) || stored.at(resource) != acls)
      flow.journal().note(state_record::source_acls(resource, acls));
  }
  co_await flow.store.store_notes();
  co_await flow.store.follow();
}

Task<AclPlan> plan_acls(FlowContext& flow, const ResourceAcls* on_source,
                        std::function<bool(const std::string&)> promotes) {
  const FlowSettings& settings = flow.settings;
  const Standby& standby = flow.state().standby();
  const ResourceAcls& source = on_source != nullptr ? *on_source : standby.source_acls;
  AclPlan plan;
  if (source.empty() && standby.our_acls.empty()) co_return plan;
  plan.present = co_await read_acls(flow.target_admin);
  if (!plan.present) co_return plan;
  TargetAccess target{.mirror = {principal_of(settings.target), principal_of(settings.target_admin)},
                      .mirror_id_prefix = settings.exactly_once ? settings.transactional_prefix() : ""};
  target.mirror.erase("");
  const std::optional<bool> is_open = co_await may_allow_everyone(flow.target_admin);
  target.may_allow_everyone = is_open.value_or(true);
  const client::TopicLayouts topics = co_await flow.target_admin.describe_all();
  const std::set<std::string> own_groups = co_await find_targets_own_groups(flow, source);
  co_await flow.neighbours.read_target();
  // A change is stored before it is applied. So state that is read after the site never undoes a newer
  // change.
  co_await flow.store.refresh();

  const AclIndex ours{standby.our_acls};
  bool is_any_promoted = false;
  for (const auto& [resource, acls] : source) {
    if (resource.type == protocol::ResourceType::group && !own_groups.contains(resource.name))
      plan.copies.push_back({resource, resource.name, is_any_promoted});
    if (resource.type != protocol::ResourceType::topic) continue;
    const std::string& topic = resource.name;
    const std::string copy = flow.topics.target_topic(topic);
    const bool promoted = is_promoted(flow, topic) || (promotes && promotes(topic));
    is_any_promoted |= promoted;
    if (!is_targets_own_topic(flow, topic, ours)) plan.copies.push_back({resource, copy, promoted});
    if (promoted && written_topic(flow, topic) != copy && !is_targets_own_namesake(flow, topic, topics))
      plan.copies.push_back({resource, topic, true});
  }
  std::ranges::set_difference(*plan.present, standby.our_acls, std::inserter(target.own, target.own.end()));
  plan.changes = changes_to(wanted_acls(source, plan.copies, target), *plan.present, standby.our_acls);
  leave_revoked(flow, promotes, plan);
  co_return plan;
}

// In this order, nobody may do more at any moment than before or after.
Task<AclChanges> apply_acls(FlowContext& flow, EraNumber begun) {
  using enum protocol::AclPermission;
  const std::function<bool(const std::string&)> is_just_promoted = [&flow, begun](const std::string& topic) {
    return begun.known() && is_promoted(flow, topic) && flow.topics.promotion(topic).era == begun;
  };
  const AclPlan plan = co_await plan_acls(flow, nullptr, is_just_promoted);
  const AclChanges& changes = plan.changes;
  if (!plan.present && !flow.state().standby().source_acls.empty()) {
    const FlowSettings& settings = flow.settings;
    log::trouble(settings.name() + " ACLs",
                 fmt::format("{}: {} has no authorizer, so the ACLs of {} are not synced", settings.name(),
                             settings.target_alias, settings.source_alias));
  }
  if (changes.empty()) co_return changes;
  for (const client::Acl& acl : changes.added) flow.journal().note(state_record::our_acl(acl, false));
  co_await flow.store.store_notes();
  co_await change_acls(flow, changes.added, deny, true);
  co_await change_acls(flow, changes.added, allow, true);
  co_await change_acls(flow, changes.removed, allow, false);
  co_await change_acls(flow, changes.removed, deny, false);
  for (const client::Acl& acl : changes.added) flow.journal().note(state_record::our_acl(acl, true));
  for (const client::Acl& acl : changes.removed)
    flow.journal().note(state_record::our_acl(acl, std::nullopt));
  co_await flow.store.store_notes();
  co_await flow.store.follow();
  co_return changes;
}

// The target follows the state even while the source is down.
Task<> AclSync::sync() {
  const auto is_copied = [this](const std::string& topic) { return !is_promoted(*flow_, topic); };
  if (!std::ranges::all_of(linked_topics(*flow_), is_copied)) co_await apply_acls(*flow_);
  co_await store_source_acls(*flow_);
  const AclChanges changes = co_await apply_acls(*flow_);
  if (!changes.empty())
    log::info("{}: added {} ACLs on {}, and removed {}", flow_->settings.name(), changes.added.size(),
              flow_->settings.target_alias, changes.removed.size());
}

Task<bool> AclSync::run(std::size_t groups) {
  const Interval& interval = flow_->settings.sync_topic_acls;
  const std::tuple now{flow_->state().links().size(), groups, flow_->state().commands().end};
  if (!interval || (now == synced_for_ && steady_now() < synced_ + *interval)) co_return true;
  const Instant began = steady_now();
  try {
    co_await sync();
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::kafka) || retriable(failure.code())) throw;
    log::trouble(
        flow_->settings.name() + " ACLs",
        fmt::format("{}: cannot sync ACLs: {}; grant DESCRIBE on both clusters and ALTER on the target, or "
                    "set sync.topic.acls.enabled = false",
                    flow_->settings.name(), failure.what()));
  }
  synced_for_ = now;
  synced_ = began;
  co_return true;
}

}  // namespace twinlog::mirror
