#include "mirror/ops/check/effective_settings.h"

#include <fmt/core.h>

#include <array>

#include "common/config/problem.h"
#include "mirror/config/keys.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

class Settings {
 public:
  void add(std::string key, const auto& value) {
    std::string text = fmt::format("{}", value);
    list.push_back({std::move(key), may_hold_secret(text) ? "(hidden)" : std::move(text)});
  }

  void add_job(const std::string& job, const Interval& interval) {
    if (interval) {
      add(job + ".interval.seconds", std::chrono::duration<double>{*interval}.count());
    } else {
      add(job + ".enabled", false);
    }
  }

  void add_replicas(std::string key, ReplicationFactor factor) {
    add(std::move(key),
        fmt::format("{}{}", factor.value, factor.stated ? "" : " (1 on a standalone engine)"));
  }

  // Free text is left out, since a provider may have filled it in from a store of secrets.
  void add_client(const std::string& prefix, const client::SiteSettings& site) {
    for (const auto& [name, value] : site.properties) {
      const Key& key = known_key(name);
      const bool is_plain = key.type.kind == Type::Kind::addresses || key.type.kind == Type::Kind::choice ||
                            key.type.kind == Type::Kind::integer || name == "sasl.mechanism";
      const bool is_shown_anyway =
          name == "isolation.level" || name == "auto.offset.reset" || name == "compression.type";
      if (is_plain && !is_shown_anyway && key.effect == Effect::applied) add(prefix + name, value);
    }
  }

  std::vector<EffectiveSetting> list;
};

std::string_view name_of(const Transform& transform) {
  constexpr std::array<std::string_view, std::variant_size_v<Action>> names = {"Filter", "RegexRouter",
                                                                               "InsertHeader", "DropHeaders"};
  return names.at(transform.action.index());
}

void add_topics(Settings& settings, const FlowSettings& flow) {
  const Naming& naming = flow.topics.naming;
  settings.add("topics", join(flow.topics.filter.include()));
  settings.add("topics.exclude", join(flow.topics.filter.exclude()));
  settings.add("replication.policy.class", naming.policy == NamingPolicy::identity
                                               ? "IdentityReplicationPolicy"
                                               : "DefaultReplicationPolicy");
  settings.add("source.cluster.alias", naming.source);
  settings.add("replication.policy.separator", naming.separator);
  std::vector<std::string> renames;
  for (const auto& [from, to] : flow.topics.renames) renames.push_back(fmt::format("{}:{}", from, to));
  if (!renames.empty()) settings.add("topics.rename", join(renames));
  std::vector<std::string> transforms;
  transforms.reserve(flow.topics.transforms.size());
  for (const Transform& transform : flow.topics.transforms) transforms.emplace_back(name_of(transform));
  if (!transforms.empty()) settings.add("transforms", join(transforms));
  settings.add_replicas("replication.factor", flow.topic_replicas);
  settings.add_job("refresh.topics", flow.refresh_topics);
  settings.add_job("sync.topic.configs", flow.sync_topic_configs);
  settings.add("sync.shrink.delay.seconds",
               std::chrono::floor<std::chrono::seconds>(flow.shrink_delay).count());
  if (flow.defaults_from_source || flow.keeps_target_defaults)
    settings.add("use.defaults.from", flow.defaults_from_source ? "source" : "target");
  settings.add_job("sync.topic.acls", flow.sync_topic_acls);
}

void add_records(Settings& settings, const FlowSettings& flow) {
  constexpr std::array<std::string_view, 3> starts = {"earliest", "latest", "none"};
  settings.add("lane", flow.re_encodes ? "record" : "batch");
  settings.add("source.consumer.isolation.level",
               flow.read_committed ? "read_committed" : "read_uncommitted");
  settings.add("source.consumer.auto.offset.reset", starts.at(static_cast<std::size_t>(flow.start_at)));
  settings.add("producer.override.compression.type",
               flow.codec ? records::name(*flow.codec) : "(each batch's own)");
  settings.add("errors.tolerance", flow.skips_refused_records ? "all" : "none");
  if (flow.keeps_offsets) settings.add("offsets", "preserve");
  settings.add("exactly.once.source.support", flow.exactly_once ? "enabled" : "disabled");
  if (flow.throttle > 0) settings.add("throttle.bytes.per.second", flow.throttle);
  if (flow.read_ahead_connections != FlowSettings{}.read_ahead_connections)
    settings.add("read.ahead.max.connections", static_cast<std::int64_t>(flow.read_ahead_connections));
}

void add_groups(Settings& settings, const FlowSettings& flow) {
  settings.add("groups", join(flow.groups.include()));
  settings.add("groups.exclude", join(flow.groups.exclude()));
  settings.add_job("refresh.groups", flow.refresh_groups);
  settings.add_job("emit.checkpoints", flow.emit_checkpoints);
  settings.add_job("sync.group.offsets", flow.sync_group_offsets);
}

void add_internal_topics(Settings& settings, const FlowSettings& flow) {
  if (flow.emit_checkpoints)
    settings.add_replicas("checkpoints.topic.replication.factor", flow.checkpoints_replicas);
  if (flow.emits_offset_syncs) {
    settings.add("offset-syncs.topic.location", flow.offset_syncs_on_target ? "target" : "source");
    settings.add_replicas("offset-syncs.topic.replication.factor", flow.offset_syncs_replicas);
  } else {
    settings.add("emit.offset-syncs.enabled", false);
  }
  settings.add("offset.storage.topic", flow.offset_storage_topic);
  settings.add_replicas("offset.storage.replication.factor", flow.offset_storage_replicas);
  settings.add("group.id", flow.group_id);
}

}  // namespace

std::vector<EffectiveSetting> effective_settings(const FlowSettings& flow) {
  Settings settings;
  settings.add_client("source.consumer.", flow.source);
  settings.add_client("producer.override.", flow.target);
  if (flow.enabled) {
    add_topics(settings, flow);
    add_records(settings, flow);
    add_groups(settings, flow);
    add_internal_topics(settings, flow);
  }
  settings.add_job("emit.heartbeats", flow.emit_heartbeats);
  if (flow.emit_heartbeats)
    settings.add_replicas("heartbeats.topic.replication.factor", flow.heartbeats_replicas);
  return std::move(settings.list);
}

std::vector<EffectiveSetting> effective_settings(const EmbeddedEngine& engine) {
  Settings settings;
  for (const char* key : {"listeners", "advertised.listeners", "log.dirs"}) {
    if (const auto found = engine.keys.find(key); found != engine.keys.end())
      settings.add(key, found->second);
  }
  return std::move(settings.list);
}

}  // namespace twinlog::mirror
