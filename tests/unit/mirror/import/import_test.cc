#include "mirror/import/import.h"

#include "common/config/properties.h"
#include "tests/unit/mirror/config/files.h"

namespace twinlog::mirror {
namespace {

using testing::Contains, testing::ElementsAre, testing::HasSubstr, testing::IsEmpty, testing::IsSupersetOf,
    testing::Not;
using Keys = std::map<std::string, std::string>;

const std::string east_to_west = R"("source.cluster.alias": "east", "target.cluster.alias": "west",
    "source.cluster.bootstrap.servers": "e:1", "target.cluster.bootstrap.servers": "w:2")";

std::string config(const std::string& kind, const std::string& more = "") {
  return fmt::format(R"({{"connector.class": "org.apache.kafka.connect.mirror.Mirror{}Connector", {}{}}})",
                     kind, east_to_west, more);
}
std::string wrapped(const std::string& name, const std::string& body) {
  return fmt::format(R"({{"name": "{}", "config": {}}})", name, body);
}

Imported import_texts(const std::vector<std::string>& texts, const ImportOptions& options = {}) {
  std::vector<ImportFile> files;
  files.reserve(texts.size());
  for (const std::string& text : texts) files.push_back({"file", text});
  return import_files(files, options);
}
Keys keys_of(const Imported& imported) { return properties::to_map(properties::parse(imported.text)); }

// The flows of a result that `check` has nothing to say about.
std::vector<FlowSettings> flows_of(const Imported& imported) {
  const MirrorFile file = parse_mirror_file(imported.text, {});
  EXPECT_THAT(file.problems, IsEmpty()) << imported.text;
  return file.flows;
}

TEST(Import, YamlsBooleansAndQuotedNumbersKeepTheirMeaning) {
  const std::string resource = R"(
kind: KafkaMirrorMaker2
spec:
  connectCluster: b
  clusters:
    - {alias: a, bootstrapServers: "a:1", authentication: {type: custom, sasl: True, config: {sasl.mechanism: PLAIN}}}
    - {alias: b, bootstrapServers: "b:1"}
  mirrors:
    - {sourceCluster: a, targetCluster: b, sourceConnector: {config: {replication.factor: 1}}}
  template:
    pod: {metadata: {labels: {use: "true", account: "012"}}}
)";
  EXPECT_EQ(keys_of(import_texts({resource})).at("a.security.protocol"), "SASL_PLAINTEXT");
  const std::string values = import_texts({resource}, {.for_helm = true}).text;
  EXPECT_THAT(values, HasSubstr(R"(use: "true")"));
  EXPECT_THAT(values, HasSubstr(R"(account: "012")"));
}

TEST(Import, EveryWrapperGivesTheSameFile) {
  const std::string topics = R"(, "topics": "a\\.b, c")";
  const std::string body = config("Source", topics);
  const Imported plain = import_texts({wrapped("copy", body)});
  const FlowSettings flow = flows_of(plain).at(0);
  EXPECT_EQ(flow.connector_name, "copy");
  EXPECT_THAT(flow.topics.filter.include(), ElementsAre("a\\.b", "c"));
  for (const std::string& form : std::vector<std::string>{
           config("Source", topics + R"(, "name": "copy")"),
           "\xef\xbb\xbf[\r\n\t" + wrapped("copy", body) + "\r\n]\r\n",
           R"({"connectorName": "copy", "capacity": {}, "connectorConfiguration": )" + body + "}",
           R"({"copy": {"info": )" + wrapped("copy", body) + R"(, "status": {"name": "copy"}}})",
           R"({"copy": )" + body + "}",
           "kind: KafkaConnector\nmetadata: {name: copy}\nspec: {class: MirrorSourceConnector, config: " +
               body + "}",
           ("# a: b\nname=copy\nconnector.class=MirrorSourceConnector\ntopics=a\\\\.b, "
            "c\nsource.cluster.alias=east\n"
            "target.cluster.alias=west\nsource.cluster.bootstrap.servers=e:1\ntarget.cluster.bootstrap."
            "servers=w:2"),
       }) {
    EXPECT_EQ(import_texts({form}).text, plain.text) << form;
    EXPECT_THAT(parse_mirror_file(form, {}).problems, ElementsAre(is_error(0, "twinlog import"))) << form;
  }
}

TEST(Import, EachKeyCountsInTheConnectorThatObeysIt) {
  const Imported imported = import_texts(
      {wrapped("beat", config("Heartbeat", R"(, "emit.heartbeats.interval.seconds": 7)")),
       wrapped("copy", config("Source",
                              R"(, "groups": "wrong", "consumer.auto.offset.reset": "latest", "tasks.max": 4,
          "producer.override.compression.type": "gzip", "source.cluster.fetch.max.bytes": 1, "own.password": "sesame")")),
       wrapped("groups", config("Checkpoint", R"(, "groups": "g.*", "sync.group.offsets.enabled": true)")),
       R"({"name": "sink", "connector.class": "FileStreamSink"})",
       ("bootstrap.servers=w:2\ngroup.id=shared\noffset.storage.topic=connect-offsets\nplugin.path=/x\n"
        "exactly.once.source.support=enabled")});
  const std::vector<FlowSettings> flows = flows_of(imported);
  ASSERT_EQ(flows.size(), 1U);  // Nothing is written to the source.
  EXPECT_THAT(flows[0].groups.include(), ElementsAre("g.*"));
  EXPECT_TRUE(flows[0].sync_group_offsets && flows[0].exactly_once);
  EXPECT_EQ(flows[0].emit_heartbeats, Duration{7'000});
  EXPECT_EQ(flows[0].start_at, StartAt::latest);
  EXPECT_EQ(flows[0].codec, records::Codec::gzip);
  EXPECT_EQ(flows[0].offset_storage_topic, "connect-offsets");
  EXPECT_EQ(flows[0].group_id, "east-mm2");
  EXPECT_THAT(imported.notes,
              ElementsAre(HasSubstr("sink: left out"),
                          "copy: not carried over: groups, own.password, source.cluster.fetch.max.bytes",
                          HasSubstr("worker: not carried over: plugin.path"), HasSubstr("stop it before"),
                          HasSubstr("tasks.max")));
}

TEST(Import, TwoConnectorsBetweenTheSameClustersKeepTheirOwnOffsets) {
  const std::vector<FlowSettings> flows =
      flows_of(import_texts({wrapped("one", config("Source", R"(, "topics": "a")")),
                             wrapped("two", config("Source", R"(, "topics": "b")"))}));
  ASSERT_EQ(flows.size(), 2U);
  EXPECT_EQ(flows[0].connector_name + TopicPolicy{flows[0].topics}.target_topic("a"), "oneeast.a");
  EXPECT_EQ(flows[1].connector_name + TopicPolicy{flows[1].topics}.target_topic("b"), "twoeast.b");
}

TEST(Import, EscapesAndLineEndsAreReadAsJsonMeansThem) {
  const std::string groups =
      ",\r"
      R"("groups": "\ud83d\ude00\u00e9\/\\ud83d\\ude00")";
  EXPECT_EQ(keys_of(import_texts({config("Source"), config("Checkpoint", groups)})).at("east->west.groups"),
            "\U0001f600é/\\ud83d\\ude00");
}

TEST(Import, AnEmptyAliasStillKeepsNames) {
  const std::string body =
      config("Source", R"(, "source.cluster.alias": "", "replication.policy.separator": "")");
  EXPECT_EQ(TopicPolicy{flows_of(import_texts({wrapped("copy", body)})).at(0).topics}.target_topic("t"), "t");
}

TEST(Import, SaysWhenATakeoverCannotFindItsOffsets) {
  const std::string copy = wrapped("copy", config("Source"));
  EXPECT_THAT(import_texts({copy}).notes, Contains(HasSubstr("east->west.offsets.storage.topic")));
  EXPECT_THAT(import_texts({config("Source")}).notes, Contains(HasSubstr("does not name its connector")));
  EXPECT_THAT(import_texts({copy, "offset.storage.file.filename=/x"}).notes,
              Contains(HasSubstr("cannot go on")));
  EXPECT_THAT(import_texts({copy, "bootstrap.servers=e:1\noffset.storage.topic=o"}).notes,
              Contains(HasSubstr("cannot go on")));
}

TEST(Import, ReferencesGetProvidersThatTwinlogHas) {
  const std::string body = config("Source", R"(, "source.cluster.ssl.key.password": "${vault:kv/Kafka:key}",
      "source.cluster.ssl.keystore.password": "${props:/s:a}${env:B}", "source.cluster.ssl.truststore.password": "${k8s:ns/trust:pw}")");
  const Imported imported =
      import_texts({wrapped("copy", body),
                    "config.providers=props,k8s\nconfig.providers.props.class=org.apache.kafka.common.config."
                    "provider.FileConfigProvider\n"
                    "config.providers.k8s.class=io.strimzi.kafka.KubernetesSecretConfigProvider"});
  EXPECT_THAT(
      keys_of(imported),
      IsSupersetOf(Keys{{"config.providers", "env, props, secretfiles"},
                        {"east.ssl.key.password", "${secretfiles:/etc/twinlog/secrets/kv-kafka:key}"},
                        {"east.ssl.keystore.password", "${props:/s:a}${env:B}"},
                        {"east.ssl.truststore.password", "${secretfiles:/etc/twinlog/secrets/trust:pw}"}}));
  EXPECT_THAT(imported.notes, Contains(HasSubstr("/etc/twinlog/secrets/kv-kafka, as the files key")));
}

const std::string strimzi_mirror = R"(
    topicsPattern: "orders|pay.*"
    groupsExcludePattern: test-.*
    sourceConnector: {tasksMax: 2, config: &shared {replication.policy.class: io.strimzi.kafka.connect.mirror.IdentityReplicationPolicy}}
    checkpointConnector: {config: {<<: *shared, sync.group.offsets.enabled: "true"}}
)";
const std::string strimzi_source = R"({alias: east, bootstrapServers: "e:1",
      authentication: {type: scram-sha-512, username: 'a"b', passwordSecret: {secretName: user, password: pw}}})";
const std::string strimzi_head =
    "kind: ConfigMap\ndata: {a: b}\n---\nkind: KafkaMirrorMaker2\nmetadata: {name: dr}\nspec:\n  replicas: "
    "3\n  jvmOptions: {}\n";

TEST(Import, BothVersionsOfStrimzisResourceGiveTheSameFile) {
  const Folder secrets;
  std::filesystem::create_directory(secrets.path() + "/user");
  secrets.write("user/pw", "sesame\n");
  const Imported older = import_texts(
      {strimzi_head + "  connectCluster: west\n  clusters:\n  - " + strimzi_source +
       "\n  - {alias: west, bootstrapServers: 'w:2', config: {offset.storage.replication.factor: -1}}\n"
       "  mirrors:\n  - sourceCluster: east\n    targetCluster: west" +
       strimzi_mirror},
      {secrets.path()});
  const Imported newer =
      import_texts({strimzi_head +
                    "  target: {alias: west, bootstrapServers: 'w:2', groupId: mirrormaker2-cluster,\n"
                    "    offsetStorageTopic: mirrormaker2-cluster-offsets, config: "
                    "{offset.storage.replication.factor: -1}}\n"
                    "  mirrors:\n  - source: " +
                    strimzi_source + strimzi_mirror},
                   {secrets.path()});
  EXPECT_EQ(older.text, newer.text);
  const FlowSettings flow = flows_of(older).at(0);
  EXPECT_EQ(flow.connector_name, "east->west.MirrorSourceConnector");
  EXPECT_EQ(flow.offset_storage_topic, "mirrormaker2-cluster-offsets");
  EXPECT_EQ(flow.group_id, "mirrormaker2-cluster");
  EXPECT_EQ(flow.offset_storage_replicas.value, -1);
  EXPECT_EQ(TopicPolicy{flow.topics}.target_topic("orders"), "orders");
  EXPECT_THAT(flow.groups.exclude(), ElementsAre("test-.*"));
  EXPECT_EQ(flow.source.security.sasl->username + flow.source.security.sasl->password, "a\"bsesame");
  EXPECT_THAT(older.notes,
              ElementsAre("dr: spec.jvmOptions is not carried over", "dr: spec.replicas is not carried over",
                          HasSubstr("put the secret user")));
}

TEST(Import, StrimzisCertificatesAndOAuthBecomeKeys) {
  const Imported imported = import_texts({strimzi_head + R"(  target:
    alias: west
    bootstrapServers: w:2
    tls: {trustedCertificates: [{secretName: ca, certificate: ca.crt}]}
    authentication: {type: tls, certificateAndKey: {secretName: user, certificate: user.crt, key: user.key}}
  mirrors:
  - source:
      alias: east
      bootstrapServers: e:1
      tls: {}
      authentication: {type: oauth, clientId: me, clientSecret: {secretName: sso, key: s}, tokenEndpointUri: "https://sso/t", enableMetrics: true}
    sourceConnector: {})"},
                                         {"/s"});
  EXPECT_THAT(
      keys_of(imported),
      IsSupersetOf(Keys{
          {"west.security.protocol", "SSL"},
          {"west.ssl.truststore.location", "/s/ca/ca.crt"},
          {"west.ssl.keystore.key", "${secretfiles:/s/user:user.key}"},
          {"east.security.protocol", "SASL_SSL"},
          {"east.sasl.jaas.config",
           "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
           R"(oauth.client.id="me" oauth.client.secret="${secretfiles:/s/sso:s}" oauth.token.endpoint.uri="https://sso/t";)"}}));
  EXPECT_THAT(imported.notes, Contains(HasSubstr("authentication.enableMetrics is not carried over")));
}

TEST(Import, AFileThatCannotBeUsedIsNamedWithTheCause) {
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"", "neither an object"},
           {"{\n\"a\": \"sesame\n", "is neither JSON nor YAML"},
           {config("Source") + ",\n" + config("Source"), "stray text"},
           {std::string(100'000, '['), "neither JSON"},
           {"a: &a [*a]", "neither an object"},
           {one_way, "a mirror file already"},
           {config("Checkpoint"), "no MirrorSourceConnector"},
           {R"({"connector.class": "MirrorSourceConnector"})", "target.cluster.bootstrap.servers"},
           {strimzi_head + "  connectCluster: north", "no cluster with the alias 'north'"}}) {
    try {
      import_texts({text});
      ADD_FAILURE() << words;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::AllOf(HasSubstr(words), Not(HasSubstr("sesame"))));
    }
  }
}

}  // namespace
}  // namespace twinlog::mirror
