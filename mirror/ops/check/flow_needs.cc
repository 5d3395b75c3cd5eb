#include "mirror/ops/check/flow_needs.h"

#include <algorithm>

#include "mirror/state/state.h"

namespace twinlog::mirror {
namespace {

using protocol::ResourceType;
using enum protocol::AclOperation;
using enum Severity;

constexpr const char* comparing = "compare topic settings";

void add_for_copy(FlowNeeds& needs, const FlowSettings& flow, const FlowFacts& facts,
                  const TopicPreview& topic) {
  const Resource original{.name = topic.source};
  const Resource copy{.name = topic.target};
  needs.source.push_back({original, operations({read}), error, "read the topics"});
  needs.target.push_back({copy, operations({write}), error, "write the copies"});
  if (!topic.target_exists) {
    needs.source_admin.push_back(
        {original, operations({describe_configs}), error, "give new copies the topics' settings"});
  } else {
    needs.source_admin.push_back({original, operations({describe_configs}), warning,
                                  flow.sync_topic_configs ? "sync topic settings" : comparing});
  }
  if (flow.sync_topic_configs) {
    needs.target_admin.push_back(
        {copy, operations({describe_configs, alter_configs}), warning, "sync topic settings"});
  } else {
    needs.target_admin.push_back({copy, operations({describe_configs}), warning, comparing});
  }
  if (facts.purged.contains(topic.source)) {
    needs.target_admin.push_back(
        {copy, operations({remove}), warning, "trim the copies of repartition topics"});
  }
  if (flow.sync_group_offsets) {
    needs.target_admin.push_back({copy, operations({read}), error, "commit offsets"});
  } else {
    needs.target_admin.push_back(
        {copy, operations({read}), warning, "recover from a crash without repeating records"});
  }
  if (topic.target_exists &&
      facts.target.at(topic.target).leaders.size() < facts.source.at(topic.source).leaders.size()) {
    needs.target_admin.push_back({copy, operations({alter}), error, "add partitions"});
  }
}

// A site does not list what a client may not describe, so a pattern that matches nothing may lack an ACL.
void add_for_unseen(FlowNeeds& needs, const FlowSettings& flow, const FlowFacts& facts,
                    const FlowPreview& preview) {
  std::vector<std::string> topics;
  for (const auto& [name, layout] : facts.source) topics.push_back(name);
  for (const std::string& pattern : flow.topics.filter.unmatched(topics)) {
    const Resource unseen = resource_for(ResourceType::topic, pattern);
    const Severity severity = !unseen.is_prefix || preview.topics.empty() ? error : warning;
    needs.source.push_back(
        {unseen, operations({read, describe_configs}), severity, "see what `topics` names"});
  }
  if (!follows_groups(flow)) return;
  for (const std::string& pattern : flow.groups.unmatched({facts.groups.begin(), facts.groups.end()})) {
    needs.source_admin.push_back({resource_for(ResourceType::group, pattern), operations({describe}), warning,
                                  "see what `groups` names"});
  }
}

}  // namespace

bool follows_groups(const FlowSettings& flow) {
  return flow.enabled && (flow.emit_checkpoints || flow.sync_group_offsets);
}

std::vector<OwnTopic> internal_topics(const FlowSettings& flow) {
  std::vector<OwnTopic> topics;
  if (flow.emit_heartbeats) {
    topics.push_back(
        {.name = std::string{heartbeats_topic},
         .replicas = flow.heartbeats_replicas,
         .replicas_key = "heartbeats.topic.replication.factor",
         .operations = operations({write}),
         .severity = warning,
         .purpose = fmt::format("emit heartbeats (or set {}.emit.heartbeats.enabled = false)", flow.name())});
  }
  if (!flow.enabled) return topics;
  OwnTopic position{.name = state_topic(flow.source_alias),
                    .replicas = flow.offset_storage_replicas,
                    .replicas_key = "offset.storage.replication.factor",
                    .operations = operations({read, write}),
                    .purpose = "store its progress"};
  topics.push_back(position);
  position.name = flow.offset_storage_topic;
  position.partitions = flow.offset_storage_partitions;
  topics.push_back(position);
  if (flow.emit_checkpoints) {
    topics.push_back({.name = flow.topics.naming.checkpoints_topic(),
                      .replicas = flow.checkpoints_replicas,
                      .replicas_key = "checkpoints.topic.replication.factor",
                      .operations = operations({write}),
                      .purpose = "emit checkpoints"});
  }
  if (flow.emits_offset_syncs) {
    topics.push_back({.name = flow.topics.naming.offset_syncs_topic(flow.offset_syncs_on_target),
                      .replicas = flow.offset_syncs_replicas,
                      .replicas_key = "offset-syncs.topic.replication.factor",
                      .on_source = !flow.offset_syncs_on_target,
                      .operations = operations({read, write}),
                      .severity = warning,
                      .purpose = flow.offset_syncs_on_target
                                     ? "keep offset syncs"
                                     : "keep offset syncs (or set offset-syncs.topic.location = target)"});
  }
  return topics;
}

void add_shared_needs(FlowNeeds& needs, const FlowSettings& flow, const std::vector<FlowSettings>& all_flows,
                      const FlowPreview& preview) {
  const auto comes_back = [&](const TopicPreview& topic) {
    return topic.target == topic.source && flow.opposite_topics.accepts(topic.target);
  };
  if (std::ranges::any_of(preview.topics, comes_back)) {
    needs.source_admin.push_back({{.name = state_topic(flow.target_alias)},
                                  operations({read}),
                                  error,
                                  "tell the opposite flow's copies from the source's own records"});
  }
  for (const FlowSettings& other : all_flows) {
    if (!other.enabled || other.target_alias != flow.target_alias || other.source_alias == flow.source_alias)
      continue;
    const TopicPolicy policy{other.topics};
    const auto is_fed_by_both = [&](const TopicPreview& topic) {
      return policy.covers(topic.source) && policy.target_topic(topic.source) == topic.target;
    };
    if (std::ranges::any_of(preview.topics, is_fed_by_both)) {
      needs.target_admin.push_back({{.name = state_topic(other.source_alias)},
                                    operations({read}),
                                    error,
                                    "share topics with another flow"});
    }
  }
}

FlowNeeds needs_of(const FlowSettings& flow, const FlowFacts& facts, const FlowPreview& preview) {
  FlowNeeds needs;
  for (const OwnTopic& topic : internal_topics(flow)) {
    (topic.on_source ? needs.source_admin : needs.target_admin)
        .push_back({{.name = topic.name}, topic.operations, topic.severity, topic.purpose});
  }
  if (!flow.enabled) return needs;

  needs.target_admin.push_back(
      {{ResourceType::group, flow.group_id}, operations({read}), error, "join the workers' group"});
  const auto add_cleaning = [](std::vector<Need>& list, const std::string& topic) {
    list.push_back({{.name = topic},
                    operations({alter_configs, remove}),
                    warning,
                    "remove the checkpoints and offset syncs of deleted topics and groups (optional)"});
  };
  if (flow.emit_checkpoints) add_cleaning(needs.target_admin, flow.topics.naming.checkpoints_topic());
  if (flow.emits_offset_syncs) {
    add_cleaning(flow.offset_syncs_on_target ? needs.target_admin : needs.source_admin,
                 flow.topics.naming.offset_syncs_topic(flow.offset_syncs_on_target));
  }
  if (flow.exactly_once) {
    const std::string purpose = "copy in transactions";
    needs.target.push_back({{ResourceType::transactional_id, flow.transactional_prefix(), true},
                            operations({write}),
                            error,
                            purpose});
    needs.target.push_back({{.name = state_topic(flow.source_alias)}, operations({write}), error, purpose});
  }
  for (const TopicPreview& topic : preview.topics) add_for_copy(needs, flow, facts, topic);
  add_for_unseen(needs, flow, facts, preview);
  if (flow.sync_group_offsets) {
    for (const std::string& group : preview.groups) {
      needs.target_admin.push_back(
          {{ResourceType::group, group}, operations({read}), error, "commit offsets"});
    }
  }
  const Resource cluster{ResourceType::cluster};
  const std::string acls = "sync ACLs (or set sync.topic.acls.enabled = false)";
  if (flow.sync_topic_acls) needs.source_admin.push_back({cluster, operations({describe}), warning, acls});
  if (facts.has_acls_to_copy)
    needs.target_admin.push_back({cluster, operations({describe, alter}), warning, acls});
  if (flow.sync_quotas) {
    needs.source_admin.push_back({cluster, operations({describe_configs}), warning, "sync quotas"});
    needs.target_admin.push_back(
        {cluster, operations({describe_configs, alter_configs}), warning, "sync quotas"});
  }
  return needs;
}

}  // namespace twinlog::mirror
