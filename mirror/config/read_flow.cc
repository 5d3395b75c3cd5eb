#include "mirror/config/read_flow.h"

#include <algorithm>

#include <map>
#include "common/config/values.h"
#include "mirror/config/read_registry.h"
#include "mirror/config/read_site.h"
#include "mirror/config/read_transforms.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

// Keeps a job from spinning, and its deadline from overflowing.
constexpr Duration shortest_interval{100};
constexpr std::chrono::seconds longest_interval = std::chrono::years{10};

Duration bounded(Duration interval) {
  return std::clamp<Duration>(interval, shortest_interval, longest_interval);
}

Interval read_interval(const FlowKeys& keys, const std::string& job) {
  const std::chrono::seconds interval{keys.integer(job + ".interval.seconds")};
  if (!keys.boolean(job + ".enabled") || interval.count() < 0) return std::nullopt;
  return bounded(std::min(interval, longest_interval));
}

ReplicationFactor read_replicas(const FlowKeys& keys, std::string_view name) {
  const Entry* entry = keys.entry(name);
  const auto value = static_cast<std::int16_t>(keys.integer(name));
  if (value == 0)
    keys.document().fail(*entry, "a topic needs at least 1 replica; -1 takes the broker's default");
  return {.value = value, .stated = entry != nullptr};
}

std::vector<std::string> read_exclusions(const FlowKeys& keys, const std::string& subject) {
  const Entry* current = keys.entry(subject + ".exclude");
  const Entry* older = keys.entry(subject + ".blacklist");
  if (current != nullptr && older != nullptr && current->value != older->value) {
    keys.document().warn(
        *older, fmt::format("has no effect, because {} on line {} beats it; join the two lists there",
                            current->key, current->line));
  }
  const std::string text =
      keys.text(subject + (current == nullptr && older != nullptr ? ".blacklist" : ".exclude"));
  // With its comment, the last pattern would exclude nothing.
  return parse_patterns(subject == "topics" ? text.substr(0, text.find(" #")) : text);
}

NameFilter read_filter(const FlowKeys& keys, const std::string& subject) {
  return {parse_patterns(keys.text(subject)), read_exclusions(keys, subject)};
}

// The default exclusions spare a topic that `topics` names outright. Those of the file always hold.
NameFilter read_topic_filter(const FlowKeys& keys) {
  NameFilter filter = read_filter(keys, "topics");
  if (states_topic_exclusions(keys)) return filter;
  std::vector<std::string> exclusions = filter.exclude();
  const std::set<std::string> names = names_in(filter.include());
  for (std::string& exclusion : exclusions) {
    const Pattern pattern{exclusion};
    for (const std::string& name : names) {
      if (pattern.matches(name)) exclusion.insert(0, fmt::format(R"((?!\Q{}\E$))", name));
    }
  }
  return {filter.include(), exclusions};
}

Naming read_naming(const FlowKeys& keys) {
  const bool identity = !keys.text("replication.policy.class").ends_with("DefaultReplicationPolicy");
  return {
      .policy = identity ? NamingPolicy::identity : NamingPolicy::prefixed,
      .source = keys.stated("source.cluster.alias").value_or(keys.source()),
      .target = keys.stated("target.cluster.alias").value_or(keys.target()),
      .separator = keys.text("replication.policy.separator"),
      .separator_in_internal_topics = keys.boolean("replication.policy.internal.topic.separator.enabled")};
}

std::map<std::string, std::string> read_renames(const FlowKeys& keys) {
  std::map<std::string, std::string> renames;
  std::set<std::string> targets;
  const Entry* entry = keys.entry("topics.rename");
  const NameFilter filter = entry == nullptr ? NameFilter{} : read_topic_filter(keys);
  for (const std::string& pair : properties::parse_list(keys.text("topics.rename"))) {
    const std::size_t colon = std::min(pair.find(':'), pair.size());
    const std::string from{properties::trim(pair.substr(0, colon))};
    const std::string to{properties::trim(pair.substr(std::min(colon + 1, pair.size())))};
    if (!is_topic_name(from) || !is_topic_name(to)) {
      keys.document().fail(*entry,
                           "each item must be two topics' names with a colon between them, as in "
                           "orders:orders-eu, payments:payments-eu");
    } else if (to == heartbeats_topic || read_naming(keys).is_reserved(to)) {
      keys.document().fail(
          *entry, fmt::format("{} is the name of a broker's or a mirror's own topic; choose another", to));
    } else if (renames.try_emplace(from, to).first->second != to) {
      keys.document().fail(*entry,
                           fmt::format("{} has two new names; a flow makes one copy of a topic", from));
    } else if (!targets.insert(to).second) {
      keys.document().warn(*entry, fmt::format("several topics are merged into {}, and cannot be failed "
                                               "back; if that is not meant, give each its own name",
                                               to));
    } else if (!filter.accepts(from)) {
      keys.document().warn(*entry,
                           fmt::format("{} is not copied, so it is not renamed; add it to topics", from));
    }
  }
  return renames;
}

void read_internal_topics(const FlowKeys& keys, FlowSettings& flow) {
  flow.emits_offset_syncs = keys.boolean("emit.offset-syncs.enabled");
  flow.offset_syncs_on_target = keys.choice("offset-syncs.topic.location") == "target";
  flow.checkpoints_replicas = read_replicas(keys, "checkpoints.topic.replication.factor");
  flow.heartbeats_replicas = read_replicas(keys, "heartbeats.topic.replication.factor");
  flow.offset_syncs_replicas = read_replicas(keys, "offset-syncs.topic.replication.factor");
  flow.offset_storage_replicas = read_replicas(keys, "offset.storage.replication.factor");
  const FlowKeys reverse{keys.document(), keys.target(), keys.source()};
  if (!keys.text("gateway.listeners").empty())
    flow.reverse_state_replicas = read_replicas(reverse, "offset.storage.replication.factor");
  flow.connector_name = keys.text("name");
  flow.offset_storage_topic =
      keys.stated("offsets.storage.topic")
          .value_or(
              keys.stated("offset.storage.topic").value_or("mm2-offsets." + keys.source() + ".internal"));
  flow.offset_storage_partitions = static_cast<std::int32_t>(keys.integer("offset.storage.partitions"));
  flow.offset_flush = bounded(Duration{keys.integer("offset.flush.interval.ms")});
  flow.group_id = keys.stated("group.id").value_or(keys.source() + "-mm2");
  flow.session_timeout = Duration{keys.integer("session.timeout.ms")};
}

void read_exactly_once(const FlowKeys& keys, FlowSettings& flow) {
  flow.exactly_once = keys.choice("exactly.once.source.support") == "enabled";
  const auto timeout_ms = properties::parse_integer(client_value(flow.target, "transaction.timeout.ms"));
  if (timeout_ms) flow.transaction_timeout = Duration{*timeout_ms};
  if (keys.choice("exactly.once.support") == "required" && !flow.exactly_once) {
    keys.document().fail(
        *keys.entry("exactly.once.support"),
        fmt::format("cannot be met without {}.exactly.once.source.support = enabled", keys.target()));
  }
}

void read_offsets(const FlowKeys& keys, FlowSettings& flow) {
  flow.keeps_offsets = keys.choice("offsets") == "preserve";
  if (!flow.keeps_offsets) return;
  const Entry& entry = *keys.entry("offsets");
  if (flow.exactly_once)
    keys.document().fail(entry,
                         "the markers of exactly-once would take records' offsets; turn one of the two off");
}

void read_schemas(const FlowKeys& keys, Contact contact, FlowSettings& flow) {
  Document& document = keys.document();
  const bool has_source = has_registry(document, keys.source());
  const bool has_target = has_registry(document, keys.target());
  const Interval interval = read_interval(keys, "sync.schemas");
  if (interval && has_source != has_target) {
    document.warn(*document.find((has_source ? keys.source() : keys.target()) + ".schema.registry.url"),
                  fmt::format("{} copies no schemas, since {}.schema.registry.url is not set", flow.name(),
                              has_source ? keys.target() : keys.source()));
  }
  if (!interval || !has_source || !has_target) {
    if (keys.choice("schemas.ids") == "translate")
      document.fail(*keys.entry("schemas.ids"),
                    "needs schema.registry.url for both sites, and sync.schemas.enabled");
    return;
  }
  flow.sync_schemas = interval;
  flow.subjects = {parse_patterns(keys.text("subjects")), parse_patterns(keys.text("subjects.exclude"))};
  flow.target_registry = read_registry(document, keys.target());
  if (contact == Contact::both_sites) flow.source_registry = read_registry(document, keys.source());
  // Ids that differ one way differ the other way too.
  const FlowKeys opposite{document, keys.target(), keys.source()};
  flow.topics.translates_schema_ids =
      keys.choice("schemas.ids") == "translate" || opposite.choice("schemas.ids") == "translate";
}

void read_copying(const FlowKeys& keys, Contact contact, FlowSettings& flow) {
  if (contact == Contact::both_sites) {
    flow.source = read_site(keys, ClientRole::consumer);
    flow.source_admin = read_site(keys, ClientRole::source_admin);
  }
  flow.topics = read_topic_policy(keys);
  if (flow.topics.filter.include().empty()) {
    keys.document().warn(*keys.entry("topics"), "an empty list copies no topic; write .* to copy all");
  }
  flow.groups = read_filter(keys, "groups");
  flow.topic_configs = NameFilter{{".*"}, read_exclusions(keys, "config.properties")};
  flow.defaults_from_source = keys.choice("use.defaults.from") == "source";
  flow.keeps_target_defaults = !flow.defaults_from_source && keys.entry("use.defaults.from") != nullptr;
  flow.shrink_delay =
      std::min(std::chrono::seconds{keys.integer("sync.shrink.delay.seconds")}, longest_interval);
  flow.topic_replicas = read_replicas(keys, "replication.factor");

  const auto consumer_choice = [&](const std::string& name) {
    return properties::lower_case(client_value(flow.source, name));
  };
  flow.re_encodes = keys.choice("lane") == "record";
  flow.read_committed = consumer_choice("isolation.level") == "read_committed";
  if (consumer_choice("auto.offset.reset") == "latest") flow.start_at = StartAt::latest;
  if (consumer_choice("auto.offset.reset") == "none") flow.start_at = StartAt::none;
  flow.codec = records::parse_codec(properties::lower_case(client_value(flow.target, "compression.type")));
  flow.skips_refused_records = keys.choice("errors.tolerance") == "all";
  flow.throttle = keys.integer("throttle.bytes.per.second");
  flow.read_ahead_connections = static_cast<std::size_t>(keys.integer("read.ahead.max.connections"));
  flow.has_gateway = !keys.text("gateway.listeners").empty();
  read_exactly_once(keys, flow);
  read_offsets(keys, flow);
  read_schemas(keys, contact, flow);

  flow.refresh_topics = read_interval(keys, "refresh.topics");
  flow.sync_topic_configs = read_interval(keys, "sync.topic.configs");
  flow.sync_topic_acls = read_interval(keys, "sync.topic.acls");
  flow.sync_quotas = read_interval(keys, "sync.quotas");
  flow.refresh_groups = read_interval(keys, "refresh.groups");
  flow.emit_checkpoints = read_interval(keys, "emit.checkpoints");
  if (flow.emit_checkpoints && keys.entry("emit.checkpoints.interval.seconds") == nullptr)
    flow.checkpoint_active_groups = Duration{1000};
  flow.sync_group_offsets = read_interval(keys, "sync.group.offsets");
  const FlowKeys opposite{keys.document(), keys.target(), keys.source()};
  if (!is_enabled(opposite)) return;
  flow.carry_back = read_interval(opposite, "sync.group.offsets");
  flow.opposite_topics = read_topic_filter(opposite);
}

FlowSettings read_target(const FlowKeys& keys) {
  FlowSettings flow{.source_alias = keys.source(), .target_alias = keys.target()};
  flow.source.alias = flow.source_admin.alias = keys.source();
  flow.target = read_site(keys, ClientRole::producer);
  flow.target_admin = read_site(keys, ClientRole::target_admin);
  flow.topics.naming = read_naming(keys);
  flow.emit_heartbeats = read_interval(keys, "emit.heartbeats");
  read_internal_topics(keys, flow);
  return flow;
}

}  // namespace

bool is_enabled(const FlowKeys& keys) {
  // A bare enabled=true reaches only the flows to which heartbeats give a worker.
  const bool has_own_key = keys.document().find(keys.prefix() + "enabled") != nullptr;
  return keys.boolean("enabled") && (has_own_key || keys.boolean("emit.heartbeats.enabled"));
}

bool states_topic_exclusions(const FlowKeys& keys) {
  return keys.entry("topics.exclude") != nullptr || keys.entry("topics.blacklist") != nullptr;
}

TopicRules read_topic_policy(const FlowKeys& keys) {
  return {.naming = read_naming(keys),
          .filter = read_topic_filter(keys),
          .copies_heartbeats = keys.boolean("heartbeats.replication.enabled"),
          .renames = read_renames(keys),
          .transforms = read_transforms(keys)};
}

FlowSettings read_as_enabled(const FlowKeys& keys, Contact contact) {
  FlowSettings flow = read_target(keys);
  flow.enabled = true;
  read_copying(keys, contact, flow);
  return flow;
}

std::optional<FlowSettings> read_flow(const FlowKeys& keys) {
  if (is_enabled(keys)) return read_as_enabled(keys, Contact::both_sites);
  if (!read_interval(keys, "emit.heartbeats")) return std::nullopt;
  return read_target(keys);
}

}  // namespace twinlog::mirror
