#include "mirror/ops/check/inspect_flow.h"

#include "common/client/groups.h"
#include "mirror/access/site_acls.h"
#include "mirror/config/value_check.h"
#include "mirror/ops/check/flow_needs.h"
#include "mirror/ops/check/preview_links.h"
#include "mirror/ops/check/probe_acls.h"
#include "mirror/ops/status/standby_risks.h"
#include "mirror/ops/status/streams_applications.h"
#include "mirror/schemas/schema_sync.h"
#include "mirror/sync/buffer_advice.h"
#include "mirror/sync/loop_guard.h"
#include "mirror/sync/preserved_offsets.h"
#include "mirror/sync/purged_topics.h"
#include "mirror/sync/settings_risks.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

bool is_denial(ErrorCode code) {
  return code == ErrorCode::topic_authorization_failed || code == ErrorCode::cluster_authorization_failed;
}

std::string filter_reason(const NameFilter& filter, const std::string& name, std::string_view key) {
  return std::string{key} + (filter.includes(name) ? ".exclude matches it" : " does not match it");
}

class Inspector {
 public:
  Inspector(const FlowSettings& settings, Findings& findings) : flow_(settings), findings_(&findings) {}

  Task<> run(const std::vector<FlowSettings>& all_flows, Reach reach) {
    const bool copies = settings().enabled && reach.source;
    bool knows_progress = false;
    if (copies && reach.target) knows_progress = co_await load_progress();
    if (copies) {
      co_await select_topics(reach.target);
      co_await select_groups();
      co_await look_for_acls();
    }
    if (copies && reach.target) co_await describe_copies();
    if (copies && reach.target) co_await report_offsets();
    if (copies && reach.target && settings().sync_schemas) co_await report_schemas();

    FlowNeeds needs = needs_of(settings(), facts_, preview_);
    add_shared_needs(needs, settings(), all_flows, preview_);
    if (copies) {
      co_await report_lacking(flow_.source, needs.source);
      co_await try_creating(flow_.source_admin, true, needs.source_admin);
      co_await report_lacking(flow_.source_admin, needs.source_admin);
    }
    if (reach.target) {
      co_await report_lacking(flow_.target, needs.target);
      co_await try_creating(flow_.target_admin, false, needs.target_admin);
      co_await report_lacking(flow_.target_admin, needs.target_admin);
    }
    if (copies) co_await report_buffers(flow_.source_admin, SiteRole::source);
    if (copies && reach.target) co_await report_buffers(flow_.target_admin, SiteRole::target);
    if (knows_progress) {
      co_await preview_links(flow_, facts_, preview_.topics);
      report_stalls();
      co_await report_settings();
      co_await report_applications();
    }
  }

  FlowPreview take_preview() { return std::move(preview_); }

 private:
  [[nodiscard]] const FlowSettings& settings() const { return flow_.settings; }
  // Before that, nothing can have been synced.
  [[nodiscard]] bool has_run() const { return !flow_.state().links().empty(); }

  void report(Severity severity, const std::string& key, const std::string& message) {
    findings_->add(severity, {settings().name() + "." + key, key, settings().target_alias + "." + key, key},
                   message);
  }

  // False if ACLs are missing, which are reported with all the others.
  Task<bool> load_progress() {
    try {
      co_await flow_.store.load();
      co_await flow_.mm2_offsets.read();
    } catch (const Error& failure) {
      if (!is_denial(failure.code())) throw;
      co_return false;
    }
    co_return true;
  }

  Task<> select_topics(bool reaches_target) {
    facts_.source = co_await flow_.source_admin.describe_all();
    if (reaches_target) co_await learn_origins(flow_, facts_.source);
    const TopicPolicy& policy = flow_.topics;
    if (policy.evidence.is_one_cluster) {
      findings_->add(
          Severity::warning, {"clusters"},
          fmt::format("{} and {} are two aliases for one cluster, {}; check their bootstrap.servers",
                      settings().source_alias, settings().target_alias, flow_.source_admin.id()));
    }
    std::vector<std::string> all;
    std::vector<std::string> accepted;
    std::map<std::string, std::vector<std::string>> unexpected;  // By reason.
    for (const auto& [name, layout] : facts_.source) {
      all.push_back(name);
      if (policy.judge(name) == TopicVerdict::copied) {
        accepted.push_back(name);
        preview_.topics.push_back({name, policy.target_topic(name)});
        continue;
      }
      preview_.topics_left_out.push_back({name, policy.why_left_out(name)});
      if (reaches_target && policy.is_left_out_unexpectedly(name))
        unexpected[policy.why_left_out(name)].push_back(name);
    }
    for (const auto& [reason, names] : unexpected)
      report(Severity::warning, "topics", fmt::format("leaves out {}: {}", join(names), reason));
    warn_of_names(all, accepted);

    PurgedTopics purged{flow_};
    co_await purged.find(accepted);
    for (const std::string& name : accepted) {
      if (purged.contains(name)) facts_.purged.insert(name);
    }
  }

  void warn_of_names(const std::vector<std::string>& all, const std::vector<std::string>& copied) {
    for (const std::string& pattern : settings().topics.filter.unmatched(all)) {
      if (may_hold_secret(pattern)) continue;
      report(Severity::warning, "topics",
             fmt::format("'{}' matches no topic on {}", pattern, settings().source_alias));
    }
    for (const auto& [from, to] : settings().topics.renames) {
      if (!facts_.source.contains(from))
        report(Severity::warning, "topics.rename",
               fmt::format("{} has no topic {}", settings().source_alias, from));
      if (from != to && std::ranges::count(copied, to) > 0 && flow_.topics.target_topic(to) == to)
        report(Severity::warning, "topics.rename",
               fmt::format("{} is merged with the copy of {}; rename that too, or leave it out", from, to));
    }
    std::vector<std::string> once_internal;
    for (const std::string& name : copied) {
      if (name.ends_with(".internal") || name.ends_with("-internal")) once_internal.push_back(name);
    }
    if (once_internal.empty()) return;
    report(
        Severity::warning, "topics.exclude",
        fmt::format(
            R"(MirrorMaker 3.x took {} on {} for internal, but Twinlog would copy them; to leave them out, )"
            R"(add .*[-.]internal to this list)",
            join(once_internal), settings().source_alias));
  }

  Task<> select_groups() {
    if (!follows_groups(settings())) co_return;
    client::GroupList listed = co_await client::list_consumer_groups(flow_.source_admin);
    facts_.groups = std::move(listed.groups);
    for (const std::string& group : facts_.groups) {
      if (!settings().groups.accepts(group)) {
        preview_.groups_left_out.push_back({group, filter_reason(settings().groups, group, "groups")});
        continue;
      }
      try {
        const client::CommittedOffsets committed_offsets =
            co_await client::fetch_committed_offsets(flow_.source_admin, group);
        add_group(group, committed_offsets);
      } catch (const Error& failure) {
        preview_.groups_left_out.push_back({group, failure.what()});
      }
    }
  }

  void add_group(const std::string& group, const client::CommittedOffsets& committed_offsets) {
    const auto is_copied = [&](const auto& mm2_offset) {
      return std::ranges::binary_search(preview_.topics, mm2_offset.first.topic, {}, &TopicPreview::source);
    };
    if (std::ranges::any_of(committed_offsets, is_copied)) {
      preview_.groups.push_back(group);
    } else {
      preview_.groups_left_out.push_back({group, "it has no committed offset on a topic that is copied"});
    }
  }

  Task<> look_for_acls() {
    if (!settings().sync_topic_acls) co_return;
    try {
      const std::optional<client::Acls> acls = co_await read_acls(flow_.source_admin);
      const AclIndex index{acls.value_or(client::Acls{})};
      facts_.has_acls_to_copy = std::ranges::any_of(preview_.topics, [&](const TopicPreview& topic) {
        return !index.on(protocol::ResourceType::topic, topic.source).empty();
      });
    } catch (const Error& failure) {
      if (!is_denial(failure.code())) throw;
    }
  }

  // What applications would lack on the target. The mirror's own missing ACLs are reported with the others.
  Task<> report_applications() {
    std::set<std::string> groups;
    for (const std::string& group : facts_.groups) {
      if (settings().groups.accepts(group)) groups.insert(group);
    }
    std::set<std::string> topics;
    for (const TopicPreview& topic : preview_.topics) {
      if (!flow_.topics.is_heartbeats(topic.source)) topics.insert(topic.source);
    }
    std::vector<Risk> risks = find_streams_risks(flow_, facts_.source, groups);
    try {
      if (settings().sync_topic_acls) co_await add_acl_risks(flow_, topics, risks);
      if (settings().sync_topic_acls) co_await add_user_risks(flow_, risks);
      if (settings().sync_quotas && has_run()) co_await add_quota_risks(flow_, risks);
      const client::GroupList list = co_await client::list_groups_with_offsets(flow_.source_admin);
      co_await add_group_type_risks(flow_, list.share_groups, list.unknown_types, risks);
    } catch (const Error& failure) {
      if (!is_denial(failure.code())) throw;
    }
    for (const Risk& risk : risks) report(Severity::warning, "enabled", risk.sentence());
  }

  Task<> report_schemas() {
    try {
      const SchemaReport schemas = co_await inspect_schemas(flow_);
      for (const auto& [subject, failure] : schemas.failures) report(Severity::error, "schemas.ids", failure);
      if (has_run() && !schemas.unfinished.empty())
        report(Severity::warning, "enabled",
               uncopied_schemas_risk(settings(), schemas.unfinished).sentence());
      for (const std::string& pattern : schemas.unmatched) {
        if (!may_hold_secret(pattern))
          report(Severity::warning, "subjects",
                 fmt::format("'{}' matches no subject on {}", pattern, settings().source_alias));
      }
    } catch (const Error& failure) {
      report(Severity::error, "enabled", failure.what());
    }
  }

  Task<> describe_copies() {
    std::vector<std::string> names;
    names.reserve(preview_.topics.size());
    for (const TopicPreview& topic : preview_.topics) names.push_back(topic.target);
    facts_.target = co_await flow_.target_admin.describe(names);
    for (TopicPreview& topic : preview_.topics)
      topic.target_exists = !facts_.target.at(topic.target).leaders.empty();
  }

  [[nodiscard]] std::map<std::string, OwnTopic> topics_to_have(bool on_source) const {
    std::map<std::string, OwnTopic> topics;
    for (const OwnTopic& topic : internal_topics(settings())) {
      if (topic.on_source == on_source) topics.emplace(topic.name, topic);
    }
    if (on_source) return topics;
    for (const TopicPreview& copy : preview_.topics) {
      topics[copy.target] = {
          .name = copy.target,
          .replicas = settings().topic_replicas,
          .replicas_key = "replication.factor",
          .partitions = static_cast<std::int32_t>(facts_.source.at(copy.source).leaders.size()),
          .purpose = "create the copies"};
    }
    return topics;
  }

  // Asks whether the missing topics could be created. A denial adds to `needs`.
  Task<> try_creating(client::Cluster& site, bool on_source, std::vector<Need>& needs) {
    const std::map<std::string, OwnTopic> wanted = topics_to_have(on_source);
    std::vector<std::string> names;
    names.reserve(wanted.size());
    for (const auto& topic : wanted) names.push_back(topic.first);
    const client::TopicLayouts layouts = co_await site.describe(names);
    std::vector<client::NewTopic> missing;
    for (const auto& entry : wanted) {
      if (!layouts.at(entry.first).leaders.empty()) continue;
      const std::int16_t replicas = co_await replicas_on(site, entry.second.replicas);
      missing.push_back({entry.first, std::max(entry.second.partitions, 1), replicas});
    }
    const client::Outcomes outcomes =
        co_await client::create_topics(site, missing, client::Effect::validate_only);

    std::set<std::pair<std::string, ErrorCode>> explained;
    for (const client::NewTopic& trial : missing) {
      const OwnTopic& topic = wanted.at(trial.name);
      client::ApiError outcome = outcomes.at(trial.name);
      if (is_denial(outcome.error)) {
        needs.push_back({{.name = topic.name},
                         operations({protocol::AclOperation::create}),
                         topic.severity,
                         topic.purpose});
        if (trial.replicas <= std::ssize(site.brokers())) continue;
        outcome = {.error = ErrorCode::invalid_replication_factor};
      }
      if (outcome.ok() || outcome.error == ErrorCode::topic_already_exists) continue;
      if (!explained.emplace(topic.replicas_key, outcome.error).second) continue;
      report(Severity::error, topic.replicas_key, explain_creation(site, trial, outcome, topic.replicas_key));
    }
  }

  Task<> report_lacking(client::Cluster& site, const std::vector<Need>& needs) {
    const std::vector<Need> lacking = co_await find_lacking(site, needs);
    for (Problem& problem : grants_for(site.settings(), lacking)) findings_->add(std::move(problem));
  }

  Task<> report_offsets() {
    const auto objection = co_await why_offsets_cannot_be_preserved(flow_);
    if (objection) findings_->add(Severity::error, {settings().name() + ".offsets"}, *objection);
  }

  Task<> report_buffers(client::Cluster& site, SiteRole role) {
    const auto advice = co_await advise_on_buffers(settings(), site, role);
    if (advice) findings_->add(Severity::warning, {site.alias() + ".bootstrap.servers"}, *advice);
  }

  // Settings that cannot be read show among the missing ACLs.
  Task<> report_settings() {
    std::vector<MirroredTopic> topics;
    for (const TopicPreview& topic : preview_.topics) {
      if (topic.target_exists)
        topics.push_back({topic.source, topic.target, 0, facts_.source.at(topic.source).id,
                          facts_.target.at(topic.target).id});
    }
    const std::vector<Risk> risks = co_await read_settings_risks(flow_, topics, Contact::both_sites);
    for (const Risk& risk : risks) {
      if (risk.kind == Risk::not_checked) continue;
      findings_->add({.message = fmt::format("{} {}: {}: {}; {}", settings().name(), risk.name, risk.kind,
                                             risk.detail, risk.cure),
                      .severity = Severity::warning});
    }
  }

  void report_stalls() {
    for (const TopicPreview& topic : preview_.topics) {
      const auto stalled =
          std::ranges::find_if(topic.partitions, [](const auto& link) { return !link.from.known(); });
      if (stalled == topic.partitions.end()) continue;
      findings_->add({.message = fmt::format("{} {}-{} cannot start: {}", settings().name(), topic.source,
                                             stalled->partition, stalled->reason)});
    }
  }

  FlowContext flow_;
  Findings* findings_;
  FlowFacts facts_;
  FlowPreview preview_;
};

}  // namespace

Task<std::optional<FlowPreview>> inspect_flow(const FlowSettings& settings,
                                              const std::vector<FlowSettings>& all_flows, Reach reach,
                                              Findings& findings) {
  Inspector inspector{settings, findings};
  try {
    co_await inspector.run(all_flows, reach);
  } catch (const Error& failure) {
    findings.add(
        {.message = fmt::format("{} could not be checked to the end: {}", settings.name(), failure.what())});
    co_return std::nullopt;
  }
  if (!settings.enabled || !reach.source) co_return std::nullopt;
  co_return inspector.take_preview();
}

}  // namespace twinlog::mirror
