#include "tests/unit/mirror/config/files.h"

namespace twinlog::mirror {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains, ::testing::ElementsAre, ::testing::IsEmpty, ::testing::Pair;

std::vector<std::string> workers_of(const MirrorFile& file) {
  std::vector<std::string> names;
  for (const FlowSettings& flow : file.flows) names.push_back(flow.name() + (flow.enabled ? "" : " beats"));
  return names;
}

// `spellings` run from the weakest to the strongest. Each must beat those before it, in either order of
// lines.
void expect_precedence(const std::vector<std::string>& spellings, client::SiteSettings FlowSettings::* client,
                       const std::string& key) {
  std::string forwards;
  std::string backwards;
  for (const std::string& prefix : spellings) {
    const std::string value = "from-" + prefix;
    forwards += prefix + key + "=" + value + "\n";
    backwards.insert(0, prefix + key + "=" + value + "\n");
    EXPECT_THAT((flow_with(forwards).*client).properties, Contains(Pair(key, value)));
    EXPECT_THAT((flow_with(backwards).*client).properties, Contains(Pair(key, value)));
  }
}

TEST(Flows, EachPairGetsAWorkerToCopyOrToEmitHeartbeats) {
  EXPECT_THAT(workers_of(with("")), ElementsAre("A->B", "B->A beats"));
  EXPECT_THAT(workers_of(with("B->A.emit.heartbeats.enabled=false")), ElementsAre("A->B"));
  EXPECT_THAT(workers_of(with("emit.heartbeats.enabled=false")), ElementsAre("A->B"));
  EXPECT_THAT(workers_of(with("", {"B"})), ElementsAre("A->B"));
  EXPECT_THAT(workers_of(with("", {"A"})), ElementsAre("B->A beats"));
}

TEST(Flows, ABareEnabledReachesOnlyFlowsThatHaveAWorker) {
  EXPECT_THAT(workers_of(with("enabled=true")), ElementsAre("A->B", "B->A"));
  EXPECT_THAT(workers_of(with("enabled=true\nB->A.enabled=false")), ElementsAre("A->B", "B->A beats"));
  EXPECT_THAT(workers_of(with("enabled=true\nemit.heartbeats.enabled=false")), ElementsAre("A->B"));
}

TEST(Flows, ASilentFileGetsTheDefaults) {
  EXPECT_THAT(with("").problems, IsEmpty());
  const FlowSettings flow = flow_with("");
  EXPECT_THAT(flow.source.bootstrap, ElementsAre(Address{"a", 1}));
  EXPECT_THAT(flow.target_admin.bootstrap, ElementsAre(Address{"b", 2}));
  EXPECT_TRUE(flow.read_committed);
  EXPECT_EQ(flow.codec, std::nullopt);
  EXPECT_EQ(flow.refresh_topics, 5s);
  EXPECT_EQ(flow.sync_topic_acls, 600s);
  EXPECT_EQ(flow.sync_group_offsets, std::nullopt);
  EXPECT_EQ(flow.topic_replicas, (ReplicationFactor{2, false}));
  EXPECT_EQ(flow.offset_storage_topic, "mm2-offsets.A.internal");
  EXPECT_EQ(flow.group_id, "A-mm2");
  EXPECT_EQ(TopicPolicy{flow.topics}.target_topic("t"), "A.t");
  EXPECT_EQ(TopicPolicy{flow.topics}.judge("t.replica"), TopicVerdict::filtered_out);
  EXPECT_FALSE(flow.groups.accepts("console-consumer-1"));
  EXPECT_FALSE(flow.topic_configs.accepts("min.insync.replicas"));
  EXPECT_TRUE(flow.topic_configs.accepts("retention.ms"));
}

TEST(Flows, KeysTakeEffect) {
  const FlowSettings flow = flow_with(R"(
A->B.lane = record
errors.tolerance = ALL
A->B.use.defaults.from = source
A.consumer.isolation.level = read_uncommitted
A.consumer.auto.offset.reset = latest
A.consumer.client.id = reader
B.producer.compression.type = zstd
B.request.timeout.ms = 700
offset-syncs.topic.location = target
B.group.id = g
B.offset.flush.interval.ms = 2000
name = legacy
)");
  EXPECT_TRUE(flow.re_encodes);
  EXPECT_TRUE(flow.skips_refused_records);
  EXPECT_TRUE(flow.defaults_from_source);
  EXPECT_FALSE(flow.read_committed);
  EXPECT_EQ(flow.start_at, StartAt::latest);
  EXPECT_EQ(flow.source.client_id, "reader");
  EXPECT_EQ(flow.codec, records::Codec::zstd);
  EXPECT_EQ(flow.target_admin.request_timeout, 700ms);
  EXPECT_EQ(flow.target.request_timeout, 30s);
  EXPECT_TRUE(flow.offset_syncs_on_target);
  EXPECT_EQ(flow.group_id, "g");
  EXPECT_EQ(flow.offset_flush, 2s);
  EXPECT_EQ(flow.connector_name, "legacy");
}

TEST(Flows, AJobIsSwitchedOffAloneAndNeverSpins) {
  const FlowSettings flow = flow_with(R"(
emit.checkpoints.enabled = false
sync.group.offsets.enabled = true
sync.group.offsets.interval.seconds = 0
refresh.topics.interval.seconds = -1
refresh.groups.interval.seconds = 9223372036854775807
)");
  EXPECT_EQ(flow.emit_checkpoints, std::nullopt);
  EXPECT_EQ(flow.sync_group_offsets, 100ms);
  EXPECT_EQ(flow.refresh_topics, std::nullopt);
  EXPECT_EQ(flow.refresh_groups, std::chrono::years{10});
}

TEST(Flows, OtherAliasesRenameTopicsButNotTheWorkersGroupOrOffsets) {
  const FlowSettings flow = flow_with("source.cluster.alias = hill\nreplication.policy.separator = _");
  EXPECT_EQ(TopicPolicy{flow.topics}.target_topic("t"), "hill_t");
  EXPECT_EQ(flow.group_id, "A-mm2");
  EXPECT_EQ(flow.offset_storage_topic, "mm2-offsets.A.internal");
}

TEST(Flows, AliasesMayLookLikePartsOfKeys) {
  const MirrorFile file = parse_mirror_file(R"(
clusters = source, eu.1, eu
bootstrap.servers = any:1
source->eu.1.enabled = true
source.cluster.alias = s
source.consumer.auto.offset.reset = none
eu.1.producer.compression.type = lz4
)",
                                            {"eu.1"});
  EXPECT_THAT(file.problems, IsEmpty());
  EXPECT_EQ(file.flows.at(0).topics.naming.source, "s");
  EXPECT_EQ(file.flows.at(0).start_at, StartAt::none);
  EXPECT_EQ(file.flows.at(0).codec, records::Codec::lz4);
}

TEST(Precedence, AFlowBeatsTheFileButTheFileBeatsASite) {
  EXPECT_EQ(flow_with("A->B.replication.factor=1\nreplication.factor=4").topic_replicas,
            (ReplicationFactor{1, true}));
  const MirrorFile file = with("offset.storage.replication.factor=4\nB.offset.storage.replication.factor=1");
  EXPECT_EQ(file.flows.at(0).offset_storage_replicas.value, 4);
  EXPECT_THAT(file.problems, ElementsAre(is_warning(6, "on line 5 beats it")));
}

TEST(Precedence, OfEachClient) {
  const std::string key = "sasl.kerberos.service.name";
  expect_precedence(
      {"A->B.source.cluster.", "A->B.consumer.", "", "A.", "A.consumer.", "A->B.source.consumer."},
      &FlowSettings::source, key);
  expect_precedence({"", "B.", "B.producer.", "A->B.producer.override."}, &FlowSettings::target, key);
  expect_precedence({"A->B.source.cluster.", "A->B.admin.", "", "A.", "A.admin.", "A->B.source.admin."},
                    &FlowSettings::source_admin, key);
  expect_precedence({"B.", "A->B.admin.", "B.admin.", "A->B.target.admin."}, &FlowSettings::target_admin,
                    "client.id");
}

TEST(Precedence, SpellingsThatDoNothingInMirrorMakerDoNothing) {
  EXPECT_EQ(flow_with(R"(
producer.compression.type = gzip
producer.override.compression.type = gzip
B.compression.type = gzip
A.producer.compression.type = gzip
B.producer.override.compression.type = gzip
A->B.producer.compression.type = gzip
A->B.target.producer.compression.type = gzip
A->B.target.cluster.bootstrap.servers = c:3
A->B.consumer.override.auto.offset.reset = latest
consumer.auto.offset.reset = latest
A->B.security.protocol = SSL
A.topics = t
B.replication.factor = 1
use.defaults.from = source
group.id = g
)"),
            flow_with(""));
}

TEST(Filters, TheOlderExclusionCountsUnlessTheNewerIsSet) {
  EXPECT_THAT(flow_with("topics.blacklist = a").topics.filter.exclude(), ElementsAre("a"));
  EXPECT_THAT(flow_with("groups.exclude =").groups.exclude(), IsEmpty());
  const MirrorFile file = with("A->B.groups.blacklist = a\ngroups.exclude = b");
  EXPECT_THAT(file.flows.at(0).groups.exclude(), ElementsAre("b"));
  EXPECT_THAT(file.problems, ElementsAre(is_warning(5, "groups.exclude on line 6 beats it")));
}

TEST(Filters, AListIsReadAsTheAlternativesThatItJoinsInto) {
  EXPECT_THAT(flow_with(R"(topics = a,,a, t\\d{1,3}, (x, y)-eu, [(], (?i)p, q,)").topics.filter.include(),
              ElementsAre("a", R"(t\d{1,3})", "(x|y)-eu", "[(]", "(?i)p", "(?i)q"));
}

TEST(Transforms, AreReadInTheirListedOrder) {
  const FlowSettings flow = flow_with(R"(
transforms = route, mark, strip, purge
A->B.transforms.purge.type = org.apache.kafka.connect.transforms.Filter
A->B.transforms.purge.predicate = dead
A->B.transforms.route.type = org.apache.kafka.connect.transforms.RegexRouter
A->B.transforms.route.regex = A\\.(.*)
A->B.transforms.route.replacement = $1
A->B.transforms.mark.type = org.apache.kafka.connect.transforms.InsertHeader
A->B.transforms.mark.header = via
A->B.transforms.mark.value.literal = A
A->B.transforms.mark.predicate = marked
A->B.transforms.mark.negate = true
A->B.transforms.strip.type = org.apache.kafka.connect.transforms.DropHeaders
A->B.transforms.strip.headers = x, y
A->B.transforms.strip.predicate = sales
A->B.predicates = dead, marked, sales
A->B.predicates.dead.type = org.apache.kafka.connect.transforms.predicates.RecordIsTombstone
A->B.predicates.marked.type = org.apache.kafka.connect.transforms.predicates.HasHeaderKey
A->B.predicates.marked.name = via
A->B.predicates.sales.type = org.apache.kafka.connect.transforms.predicates.TopicNameMatches
A->B.predicates.sales.pattern = sales.*
)");
  EXPECT_THAT(flow.topics.transforms,
              ElementsAre(Transform{RegexRouter{Pattern{R"(A\.(.*))"}, "$1"}},
                          Transform{InsertHeader{"via", "A"}, HasHeaderKey{"via"}, true},
                          Transform{DropHeaders{{"x", "y"}}, TopicNameMatches{Pattern{"sales.*"}}},
                          Transform{DropRecord{}, RecordIsTombstone{}}));
}

TEST(Engines, ListenOnTheirBootstrapAddressAndStartOnlyForChosenSites) {
  const Folder folder;
  const std::string lines =
      "A.engine.enabled = true\nB.engine.enabled = true\nB.engine.num.partitions = 3\n"
      "A.engine.log.dirs = a\nB.engine.config = " +
      folder.write("b", "num.partitions=2\nlisteners=PLAINTEXT://:7\nlog.dirs=b");
  const EmbeddedEngine a{"A", {{"listeners", "PLAINTEXT://a:1"}, {"log.dirs", "a"}}};
  const EmbeddedEngine b{"B", {{"listeners", "PLAINTEXT://:7"}, {"log.dirs", "b"}, {"num.partitions", "3"}}};
  EXPECT_THAT(with(lines).problems, IsEmpty());
  EXPECT_THAT(with(lines).engines, ElementsAre(a, b));
  EXPECT_THAT(with(lines, {"B"}).engines, ElementsAre(b));
  EXPECT_EQ(with("A.engine.enabled = true").engines.at(0).keys.at("log.dirs"), "twinlog-data-A");
}

}  // namespace
}  // namespace twinlog::mirror
