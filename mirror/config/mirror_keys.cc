// The keys of MirrorMaker 2's connectors and workers, and Twinlog's own.

#include <array>

#include "mirror/config/keys.h"

namespace twinlog::mirror {
namespace {

using type::text, type::secret, type::name, type::boolean, type::list, type::patterns, type::integer,
    type::at_least, type::replicas, type::choice, type::java_class;
using enum Scope;
using enum Effect;

// clang-format off
constexpr auto sites_and_flows = std::to_array<Key>({
    {"clusters", file, list, "", "The aliases of the sites. Required."},
    {"enabled", flow, boolean, "false", "Copy from A to B. A flow that is not enabled still emits heartbeats."},
    {"lane", flow, choice("batch, record"), "batch", "Twinlog only. `record` encodes every batch afresh, for a service that refuses forwarded batches."},
    {"offsets", flow_only, choice("translate, preserve"), "translate", "Twinlog only. `preserve` keeps every record at its own offset, on an engine target."},
    {"errors.tolerance", flow, choice("none, all"), "none", "`all` skips a record that the target refuses; `none` stalls its link."},
    {"exactly.once.source.support", site, choice("disabled, preparing, enabled"), "disabled", "`enabled` commits records and progress in one transaction."},
    {"exactly.once.support", flow_only, choice("requested, required"), "requested", "`required` is an error unless that is `enabled`."},
    {"throttle.bytes.per.second", flow, at_least(0, integer.max), "0", "Twinlog only. The most that the flow reads, on all workers together. 0 is no limit."},
    {"read.ahead.max.connections", flow, at_least(0, 1024), "128", "Twinlog only. The most further connections on which a worker reads the flow's backlog from [a distant source](performance.md#long-links). From 0 to 1024."},
    {"http.listen", file, text, "127.0.0.1:8083", "Twinlog only. Where to serve [health, metrics and the console](console.md). Empty switches that off. `TWINLOG_HTTP_LISTEN` replaces the default."},
    {"http.users", file, text, "", "Twinlog only. A file of users and tokens, from `twinlog passwd`."},
    {"http.hosts", file, list, "", "Twinlog only. Names that the console is reached under, beside addresses, `localhost` and the machine's own."},
    {"http.metrics.by.topic", file, boolean, "false", "Twinlog only. Sum the links' metrics by topic, so that they have no `partition` label."},
    {"http.ssl.keystore.location", file, text, "", "Twinlog only. A JKS, PKCS12 or PEM file with a key and its chain, which turns on TLS."},
    {"http.ssl.keystore.password", file, secret, "", "Twinlog only. Its password."},
    {"http.ssl.key.password", file, secret, "", "Twinlog only. Its key's, if that differs."},
    {"engine.enabled", site, boolean, "false", "Twinlog only. Run this site inside the mirror's process."},
    {"engine.config", site, text, "", "Twinlog only. A file of broker keys for the site's engine."},
    {"engine.*", site, secret, "", "Twinlog only. One broker key, which beats that file. `listeners` defaults to the site's first bootstrap address, and `log.dirs` to `twinlog-data-B`."},
});

constexpr auto topics = std::to_array<Key>({
    {"topics", flow, patterns, ".*", "Topics to copy."},
    {"topics.exclude", flow, patterns, R"(mm2.*\.internal, .*\.replica, __.*)", "Topics to leave out. Beats `topics`, though the default spares a topic that is named there outright."},
    {"topics.blacklist", flow, patterns, "", "The older name of `topics.exclude`, which beats it."},
    {"topics.rename", flow_only, list, "", "Twinlog only. Pairs such as `orders:orders-eu`: a source topic, and the whole name of its copy. Transforms see that name."},
    {"refresh.topics.enabled", flow, boolean, "true", "Look for new topics and partitions."},
    {"refresh.topics.interval.seconds", flow, integer, "5", "How often."},
    {"replication.factor", flow, replicas, "2", "Of new topics on the target."},
    {"replication.policy.class", flow,
     java_class("org.apache.kafka.connect.mirror.DefaultReplicationPolicy, org.apache.kafka.connect.mirror.IdentityReplicationPolicy, "
                "io.strimzi.kafka.connect.mirror.IdentityReplicationPolicy, com.amazonaws.kafka.samples.CustomMM2ReplicationPolicy"),
     "DefaultReplicationPolicy", "Prefix names with the source's alias, as the first class does, or keep them, as the others do."},
    {"replication.policy.separator", flow, text, ".", "Between alias and topic."},
    {"replication.policy.internal.topic.separator.enabled", flow, boolean, "true", "Use it in the names of the checkpoints and offset-syncs topics too."},
    {"source.cluster.alias", flow, text, "", "The source's name in topics and records, if not its alias."},
    {"target.cluster.alias", flow, text, "", "The target's, likewise."},
    {"sync.topic.configs.enabled", flow, boolean, "true", "Keep topic settings in step."},
    {"sync.topic.configs.interval.seconds", flow, integer, "600", "How often."},
    {"sync.shrink.delay.seconds", flow, at_least(0, integer.max), "86400", "Twinlog only. How long a [change that would delete records](reference/topics.md#changes-that-delete-records) on a copy waits."},
    {"config.properties.exclude", flow, patterns,
     "follower.replication.throttled.replicas, leader.replication.throttled.replicas, message.timestamp.type, "
     "unclean.leader.election.enable, min.insync.replicas",
     "Topic settings that are not copied."},
    {"config.properties.blacklist", flow, patterns, "", "The older name of `config.properties.exclude`, which beats it."},
    {"use.defaults.from", flow_only, text, "", "`source` also copies the settings that are at the source's default, and `target` never does. Unset, a new copy takes those that it needs to [keep what its source keeps](reference/topics.md#settings)."},
    {"sync.topic.acls.enabled", flow, boolean, "true", "Keep the [ACLs](reference/applications.md#acls) of copies and groups in step."},
    {"sync.topic.acls.interval.seconds", flow, integer, "600", "How often."},
    {"sync.quotas.enabled", flow, boolean, "false", "Twinlog only. Copy [client quotas](reference/applications.md#quotas-and-users)."},
    {"sync.quotas.interval.seconds", flow, integer, "60", "Twinlog only. How often."},
    {"topic.filter.class", flow, java_class("org.apache.kafka.connect.mirror.DefaultTopicFilter"), "", "Any other class is an error."},
    {"config.property.filter.class", flow, java_class("org.apache.kafka.connect.mirror.DefaultConfigPropertyFilter"), "", "Any other class is an error."},
    {"forwarding.admin.class", flow, java_class("org.apache.kafka.clients.admin.ForwardingAdmin"), "", "Any other class is an error."},
});

constexpr auto groups = std::to_array<Key>({
    {"groups", flow, patterns, ".*", "Consumer groups whose offsets are translated."},
    {"groups.exclude", flow, patterns, "console-consumer-.*, connect-.*, __.*", "Groups to leave out. Beats `groups`."},
    {"groups.blacklist", flow, patterns, "", "The older name of `groups.exclude`, which beats it."},
    {"group.filter.class", flow, java_class("org.apache.kafka.connect.mirror.DefaultGroupFilter"), "", "Any other class is an error."},
    {"refresh.groups.enabled", flow, boolean, "true", "Look for new groups."},
    {"refresh.groups.interval.seconds", flow, integer, "5", "How often."},
    {"emit.checkpoints.enabled", flow, boolean, "true", "Write translated offsets to the checkpoints topic."},
    {"emit.checkpoints.interval.seconds", flow, integer, "5", "How often. Unless this is set, groups that have members or have lately moved get one every second."},
    {"sync.group.offsets.enabled", flow, boolean, "false", "Commit translated offsets on the target."},
    {"sync.group.offsets.interval.seconds", flow, integer, "5", "How often."},
    {"emit.heartbeats.enabled", flow, boolean, "true", "Write heartbeats to the target."},
    {"emit.heartbeats.interval.seconds", flow, integer, "1", "How often."},
    {"heartbeats.replication.enabled", flow, boolean, "true", "Copy heartbeat topics whatever `topics` says, unless `topics.exclude` matches them."},
});

constexpr auto schemas = std::to_array<Key>({
    {"schema.registry.url", site, secret, "", "Twinlog only. The addresses of the site's [schema registry](reference/applications.md#schemas), separated by commas."},
    {"schema.registry.basic.auth.*", site, secret, "", "Twinlog only. `credentials.source` and `user.info`, as for Confluent's serializers."},
    {"schema.registry.bearer.auth.*", site, secret, "", "Twinlog only. `credentials.source`, `token`, `issuer.endpoint.url`, `client.id`, `client.secret`, `scope`, `logical.cluster` and `identity.pool.id`, likewise."},
    {"schema.registry.ssl.*", site, secret, "", "Twinlog only. Kafka's `ssl.*` keys, for the registry."},
    {"basic.auth.*", site, secret, "", "Twinlog only. The same without `schema.registry.`."},
    {"bearer.auth.*", site, secret, "", "Twinlog only. Likewise."},
    {"sync.schemas.enabled", flow, boolean, "true", "Twinlog only. Copy schemas, if both sites have a registry."},
    {"sync.schemas.interval.seconds", flow, integer, "5", "Twinlog only. How often."},
    {"subjects", flow, patterns, ".*", "Twinlog only. Subjects to copy, among those of the flow's topics and those that name no topic."},
    {"subjects.exclude", flow, patterns, "", "Twinlog only. Subjects to leave out, unless a copied schema refers to them."},
    {"schemas.ids", flow, choice("keep, translate"), "keep", "Twinlog only. `translate` lets the target choose ids, and rewrites them in keys and values."},
});

constexpr auto internal_topics = std::to_array<Key>({
    {"emit.offset-syncs.enabled", flow, boolean, "true", "Write the offset syncs that MirrorMaker 2 would need."},
    {"offset-syncs.topic.location", flow, choice("source, target"), "source", "Where they are written."},
    {"offset-syncs.topic.replication.factor", flow, replicas, "3", "Of the offset-syncs topic."},
    {"checkpoints.topic.replication.factor", flow, replicas, "3", "Of the checkpoints topic."},
    {"heartbeats.topic.replication.factor", flow, replicas, "3", "Of the heartbeats topic."},
    {"offset.storage.replication.factor", worker, replicas, "3", "Of the offsets topic and of Twinlog's state topic."},
    {"offset.storage.partitions", worker, at_least(-1), "25", "Of the offsets topic."},
    {"offset.storage.topic", worker, name, "", "The offsets topic, if not `mm2-offsets.A.internal`."},
    {"offsets.storage.topic", flow_only, name, "", "The same for one flow. Beats `offset.storage.topic`."},
    {"name", flow, name, "MirrorSourceConnector", "The connector name under which offsets are stored in that topic."},
    {"offset.flush.interval.ms", site, at_least(0, integer.max), "60000", "How often they are stored there."},
    {"group.id", site, name, "", "The workers' group on the target, if not `A-mm2`."},
    {"session.timeout.ms", site, at_least(1), "10000", "How long a silent worker keeps its links."},
});

constexpr auto transforms = std::to_array<Key>({
    {"transforms", flow, list, "", "The names of the transforms, in the order in which they apply."},
    {"transforms.*.type", flow_only,
     java_class("org.apache.kafka.connect.transforms.RegexRouter, org.apache.kafka.connect.transforms.InsertHeader, "
                "org.apache.kafka.connect.transforms.DropHeaders, org.apache.kafka.connect.transforms.Filter"),
     "", "`Filter` drops every record that it applies to."},
    {"transforms.*.regex", flow_only, text, "", "`RegexRouter`: the names to change."},
    {"transforms.*.replacement", flow_only, text, "", "`RegexRouter`: the new name, with `$1` for a group."},
    {"transforms.*.header", flow_only, text, "", "`InsertHeader`: the header's key."},
    {"transforms.*.value.literal", flow_only, text, "", "`InsertHeader`: its value, as text."},
    {"transforms.*.headers", flow_only, list, "", "`DropHeaders`: the keys to remove."},
    {"transforms.*.predicate", flow_only, text, "", "Apply the transform only where this predicate holds."},
    {"transforms.*.negate", flow_only, boolean, "false", "Apply it only where the predicate does not hold."},
    {"predicates", flow, list, "", "The names of the predicates."},
    {"predicates.*.type", flow_only,
     java_class("org.apache.kafka.connect.transforms.predicates.TopicNameMatches, "
                "org.apache.kafka.connect.transforms.predicates.HasHeaderKey, "
                "org.apache.kafka.connect.transforms.predicates.RecordIsTombstone"),
     "", "What the predicate tests."},
    {"predicates.*.pattern", flow_only, text, "", "`TopicNameMatches`: a regex for the name on the target."},
    {"predicates.*.name", flow_only, text, "", "`HasHeaderKey`: the header's key."},
});

constexpr auto gateway = std::to_array<Key>({
    {"gateway.listeners", flow_only, text, "", "Twinlog only. Where the flow's [gateway](reference/gateway.md) listens, such as `PLAINTEXT://host:19000`."},
    {"gateway.advertised.listeners", flow_only, text, "", "The address that clients are given, if it is another."},
    {"gateway.broker.ports", flow_only, at_least(1, 10'000), "97", "How many of the ports after it brokers may take."},
    {"gateway.broker.hosts", flow_only, text, "", "Under TLS, gives brokers names on the one port, such as `broker-{id}.kafka.example.com`."},
    {"gateway.ssl.*", flow_only, secret, "", "Kafka's `ssl.*` keys for a listener."},
    {"gateway.accept.host.acls", flow_only, boolean, "false", "Serve clients although ACLs name hosts, or cannot be read."},
    {"gateway.max.connections", flow_only, at_least(1), "2147483647", "As on a broker."},
    {"gateway.max.connections.per.ip", flow_only, at_least(1), "2147483647", "Likewise."},
    {"gateway.connections.max.idle.ms", flow_only, at_least(-1), "600000", "Likewise."},
    {"gateway.socket.request.max.bytes", flow_only, at_least(1), "104857600", "Likewise."},
});

constexpr auto providers = std::to_array<Key>({
    {"config.providers", file, list, "", "The names of the providers."},
    {"config.providers.*.class", file,
     java_class("org.apache.kafka.common.config.provider.FileConfigProvider, "
                "org.apache.kafka.common.config.provider.DirectoryConfigProvider, "
                "org.apache.kafka.common.config.provider.EnvVarConfigProvider"),
     "", "Where the provider looks."},
    {"config.providers.*.param.allowed.paths", file, list, "", "The only files and directories that it may read."},
    {"config.providers.*.param.allowlist.pattern", file, text, "", "A regex for the only variables that it may read."},
});

constexpr auto others = std::to_array<Key>({
    {"key.converter", flow, text, "", "Bytes are copied unchanged. Any class but `ByteArrayConverter` or `StringConverter` gets a warning."},
    {"value.converter", flow, text, "", "Likewise."},
    {"header.converter", flow, text, "", "Likewise."},
    {"metric.reporters", flow, list, "", "Twinlog loads no Java reporters.", missing},
    {"topic.creation.*", flow_only, text, "", "New topics take the source's partitions and settings, and `replication.factor`.", missing},
    unneeded_key("tasks.max", flow, at_least(1)),
    unneeded_key("tasks.max.enforce", flow, boolean),
    unneeded_key("offset.lag.max", flow, integer),
    unneeded_key("admin.timeout.ms", flow, integer),
    unneeded_key("consumer.poll.timeout.ms", flow, integer),
    unneeded_key("connector.class", flow, text),
    unneeded_key("connector.plugin.version", flow, text),
    unneeded_key("key.converter.*", flow, secret),
    unneeded_key("value.converter.*", flow, secret),
    unneeded_key("header.converter.*", flow, secret),
    unneeded_key("metric.names.formats", flow, list),
    unneeded_key("errors.retry.timeout", flow, integer),
    unneeded_key("errors.retry.delay.max.ms", flow, integer),
    unneeded_key("errors.log.enable", flow, boolean),
    unneeded_key("errors.log.include.messages", flow, boolean),
    unneeded_key("config.action.reload", flow, choice("none, restart")),
    unneeded_key("use.incremental.alter.configs", flow, text),
    unneeded_key("add.source.alias.to.metrics", flow, text),
    unneeded_key("auto.include.jmx.reporter", flow, text),
    unneeded_key("transaction.boundary", flow_only, choice("poll, interval")),
    unneeded_key("transaction.boundary.interval.ms", flow_only, integer),
    unneeded_key("config.storage.replication.factor", worker, replicas),
    unneeded_key("config.storage.topic", worker, text),
    unneeded_key("status.storage.replication.factor", worker, replicas),
    unneeded_key("status.storage.partitions", worker, at_least(-1)),
    unneeded_key("status.storage.topic", worker, text),
    unneeded_key("task.shutdown.graceful.timeout.ms", worker, integer),
    unneeded_key("worker.sync.timeout.ms", worker, integer),
    unneeded_key("worker.unsync.backoff.ms", worker, integer),
    unneeded_key("offset.flush.timeout.ms", site, integer),
    unneeded_key("heartbeat.interval.ms", site, integer),
    unneeded_key("rebalance.timeout.ms", site, integer),
    unneeded_key("scheduled.rebalance.max.delay.ms", site, integer),
    unneeded_key("connector.client.config.override.policy", site, text),
    unneeded_key("dedicated.mode.enable.internal.rest", file, boolean),
    unneeded_key("listeners", file, list),
    unneeded_key("listeners.https.*", file, secret),
    unneeded_key("rest.advertised.host.name", file, text),
    unneeded_key("rest.advertised.port", file, integer),
    unneeded_key("rest.advertised.listener", file, text),
});
// clang-format on

constexpr auto key_groups = std::to_array<KeyGroup>({
    {"Sites and flows", sites_and_flows},
    {"Topics", topics},
    {"Groups and heartbeats", groups},
    {"Schemas", schemas},
    {"The gateway", gateway},
    {"Internal topics and workers", internal_topics},
    {"Transforms and predicates", transforms},
    {"Providers", providers},
    {"Other keys of Kafka Connect", others},
});

}  // namespace

std::span<const KeyGroup> mirror_key_groups() { return key_groups; }

}  // namespace twinlog::mirror
