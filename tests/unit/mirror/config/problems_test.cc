#include "tests/unit/mirror/config/files.h"

namespace twinlog::mirror {
namespace {

using ::testing::ElementsAre, ::testing::HasSubstr, ::testing::IsEmpty, ::testing::Not,
    ::testing::PrintToString;
using Cases = std::vector<std::pair<std::string, std::string>>;

// Each text gets one problem, on its first line, whose message has the words beside it.
void expect_each(Severity severity, const Cases& cases) {
  for (const auto& [lines, words] : cases) {
    EXPECT_THAT(with(lines).problems, ElementsAre(is_problem(severity, 5, words))) << lines;
  }
}

TEST(Warnings, AMisspeltKeyGetsTheNearestThatWorks) {
  expect_each(Severity::warning,
              {{"replication.factr = 1", "mean replication.factor?"},
               {"max.tasks = 6", "mean tasks.max?"},
               {"offset.syncs.topic.replication.factor = 1", "mean offset-syncs.topic.replication.factor?"},
               {"A->B.enable = true", "mean A->B.enabled?"},
               {"A->B.emit.heartbeats = false", "mean A->B.emit.heartbeats.enabled?"},
               {"A->B.heartbeats.enabled = false", "mean A->B.emit.heartbeats.enabled?"},
               {"topics.whitelist = t", "mean topics?"},
               {"A.ssl.truststore.locaton = x", "mean A.ssl.truststore.location?"},
               {"A.comsumer.isolation.level = x", "mean A.consumer.isolation.level?"},
               {"producer.linger_ms = 1", "mean B.producer.linger.ms?"},
               {"a->b.topics = t", "mean A->B.topics?"},
               {"A-->B.topics = t", "mean A->B.topics?"},
               {"A->B.transforms.t.regexp = t", "mean A->B.transforms.t.regex?"},
               {"A -> B.topics = t", "a blank ends a key"},
               {"C.bootstrap.servers = c:3", "no site or flow of clusters = A, B"},
               {"A->C.enabled = true", "mean A->B.enabled?"},
               {"heartbeats.topic.retention.ms = 2 days", "no such key; remove"},
               {"[mirror]", "no setting"}});
}

TEST(Warnings, AKeyAtTheWrongLevelGetsTheSpellingThatWorks) {
  for (const auto& [written, working] :
       Cases{{"producer.linger.ms", "B.producer.linger.ms"},
             {"producer.override.batch.size", "B.producer.batch.size"},
             {"A.producer.max.request.size", "B.producer.max.request.size"},
             {"B.send.buffer.bytes", "B.producer.send.buffer.bytes"},
             {"A->B.producer.linger.ms", "A->B.producer.override.linger.ms"},
             {"B.consumer.fetch.max.bytes", "A.consumer.fetch.max.bytes"},
             {"A->B.consumer.override.fetch.min.bytes", "A->B.source.consumer.fetch.min.bytes"},
             {"source.cluster.ssl.key.password", "A.ssl.key.password"},
             {"A.topics", "A->B.topics"},
             {"B.replication.factor", "A->B.replication.factor"},
             {"offset.flush.interval.ms", "B.offset.flush.interval.ms"},
             {"A->B.offset.storage.partitions", "B.offset.storage.partitions"}}) {
    EXPECT_THAT(with(written + "=1").problems, ElementsAre(is_warning(5, "works is " + working))) << written;
    EXPECT_THAT(with(working + "=1").problems, IsEmpty()) << working;
  }
}

TEST(Warnings, AValueThatMeansSomethingElse) {
  expect_each(Severity::warning,
              {{"topics =", "copies no topic"},
               {"groups", "empty value"},
               {"topics = a，b", "separate items with commas"},
               {"topics = orders-*", "write 'orders-.*'"},
               {R"(topics.exclude = .*\.bak)", "lone backslash"},
               {R"(groups = "a.*")", "quotes"},
               {"topics = a # the only one", "a comment a line of its own"},
               {"value.converter = org.apache.kafka.connect.json.JsonConverter", "JsonConverter"},
               {"A.consumer.client.id = ${env:ID}", "names no provider"},
               {"A->B.use.defaults.from = sauce", "counts as target"},
               {"metric.reporters = com.example.Reporter", "no Java reporters"},
               {"topics = a\ntopics = b", "line 6 sets it again"},
               {"B->A.topics = t", "without B->A.enabled"},
               {"A.engine.log.dirs = d", "without A.engine.enabled"},
               {"A->B.transforms.t.type = Filter", "A->B.transforms lists t"},
               {"A->B.transforms.t.type = Filter\ntransforms = t", "drops every record"}});
}

TEST(Warnings, AreNotGivenForRightLines) {
  const MirrorFile file = with(R"(
topics = ^(?!B\\.).*, a\\d*, [a-z]*, (ab)*, secret-(?:a|b)
key.converter = org.apache.kafka.connect.storage.StringConverter
metric.reporters =
tasks.max = 4
A.producer.buffer.memory = 9
B.producer.buffer.memory = 9
A.offset.storage.replication.factor = 1
B.exactly.once.source.support = preparing
)");
  EXPECT_THAT(file.problems, IsEmpty());
  EXPECT_THAT(file.unneeded_keys,
              ElementsAre("tasks.max", "A.producer.buffer.memory", "B.producer.buffer.memory"));
}

TEST(Warnings, FlowsThatWouldLoop) {
  const std::string identity = "replication.policy.class = IdentityReplicationPolicy\n";
  const std::string back = "B->A.enabled = true\n";
  EXPECT_THAT(with(back).problems, IsEmpty());
  EXPECT_THAT(with(identity + back + "A->B.topics = a.*\nB->A.topics = b.*").problems, IsEmpty());
  EXPECT_THAT(with(identity + back).problems, IsEmpty());
  expect_each(Severity::warning, {{back + "replication.policy.separator =", "loop A->B->A"}});
  const MirrorFile ring = parse_mirror_file(
      identity +
          "clusters=A,B,C\nbootstrap.servers=h:1\nA->B.enabled=true\nB->C.enabled=true\nC->A.enabled=true",
      {"B"});
  EXPECT_THAT(ring.problems, ElementsAre(is_warning(1, "loop A->B->C->A")));
  EXPECT_THAT(ring.problems, ElementsAre(is_warning(1, "stall before")));
}

TEST(Warnings, ARecordThatWouldReachASiteByTwoRoutes) {
  const std::string chain = "clusters=A,B,C\nbootstrap.servers=h:1\nA->B.enabled=true\nB->C.enabled=true\n";
  const std::string identity = "replication.policy.class = IdentityReplicationPolicy\n";
  const auto problems = [&](const std::string& rest) { return parse_mirror_file(chain + rest, {}).problems; };
  EXPECT_THAT(problems(identity + "B->A.enabled=true\nC->B.enabled=true"), IsEmpty());
  EXPECT_THAT(problems("A->C.enabled=true"), ElementsAre(is_warning(4, "two routes: A->C and A->B->C")));
  EXPECT_THAT(problems(identity + "A->C.enabled=true\nA->C.topics=orders"),
              ElementsAre(is_warning(4, "'orders'")));
  EXPECT_THAT(problems("A->C.enabled=true\nB->C.topics.exclude=A[.].*"), IsEmpty());
}

TEST(Exclusions, TheDefaultSparesATopicThatIsNamedAndAStatedOneHolds) {
  const auto copies = [](const std::string& lines, const std::string& topic) {
    return TopicPolicy{with(lines).flows.front().topics}.covers(topic);
  };
  const std::string named = "topics = .*, db.replica, __audit|mm2x.internal, __consumer_offsets\n";
  for (const char* topic : {"db.replica", "__audit", "mm2x.internal"}) {
    EXPECT_TRUE(copies(named, topic)) << topic;
    EXPECT_FALSE(copies("", topic)) << topic;
    EXPECT_FALSE(copies(named + "topics.exclude = " + topic, topic)) << topic;
  }
  for (const char* topic : {"other.replica", "__audit2", "__consumer_offsets"})
    EXPECT_FALSE(copies(named, topic)) << topic;
}

TEST(Errors, AValueOfTheWrongType) {
  expect_each(Severity::error, {{"replication.factor = two", "'two' is not a whole number from -1 to 32767"},
                                {"replication.factor = 0", "at least 1 replica"},
                                {"lane = batch # as before", "a comment needs a line of its own"},
                                {"B->A.enabled = yes", "not true or false"},
                                {"B.group.id =", "not a name"},
                                {"lane = fast", "not batch or record"},
                                {"A.admin.bootstrap.servers = host", "host:port"},
                                {"topics = *.log", "write '.*.log'"},
                                {"groups = (a", "not a regular expression"},
                                {"name = \\user", "four hexadecimal digits"}});
}

TEST(Errors, WhatTwinlogCannotGiveIsNeverIgnored) {
  expect_each(
      Severity::error,
      {{"replication.policy.class = com.example.IdentityReplicationPolicy",
        "'com.example.IdentityReplicationPolicy'"},
       {"topic.filter.class = com.example.Filter", "no equivalent"},
       {"A->B.transforms.t.type = org.apache.kafka.connect.transforms.MaskField$Value\ntransforms = t",
        "MaskField"},
       {"http.listen = 8083", "a host and a port"},
       {"A->B.exactly.once.support = required", "B.exactly.once.source.support = enabled"}});
}

TEST(Errors, AnIncompleteTransform) {
  const std::string router =
      "\ntransforms = t\nA->B.transforms.t.type = RegexRouter\nA->B.transforms.t.regex = (a)\n";
  const std::string whole = router + "A->B.transforms.t.replacement = b\n";
  expect_each(Severity::error, {{"transforms = t", "add A->B.transforms.t.type"},
                                {"A->B.transforms.t.replacement = $2" + router, "no group 2"},
                                {"A->B.transforms.t.negate = true" + whole, "no predicate"},
                                {"A->B.transforms.t.predicate = p" + whole, "not declared"},
                                {"A->B.transforms.t.predicate = p" + whole +
                                     "predicates = p\nA->B.predicates.p.type = RecordIsTombstone",
                                 "only TopicNameMatches"}});
}

TEST(Errors, AFileWithNothingToRun) {
  EXPECT_THAT(parse_mirror_file("", {}).problems, ElementsAre(is_error(0, "names no sites")));
  EXPECT_THAT(parse_mirror_file("clusters = A B", {}).problems, ElementsAre(is_error(1, "commas")));
  EXPECT_THAT(parse_mirror_file("clusters = A", {}).problems, ElementsAre(is_error(1, "no flow to run")));
  EXPECT_THAT(
      parse_mirror_file("clusters = A, B\nB.bootstrap.servers = b:2\nA->B.enabled = true", {}).problems,
      ElementsAre(is_error(1, "add A.bootstrap.servers")));
  EXPECT_THAT(with("", {"b"}).problems,
              ElementsAre(is_warning(1, "--clusters names b"), is_error(1, "no flow")));
  EXPECT_THAT(load_mirror_file("/no/such/file", {}).problems, ElementsAre(is_error(0, "No such file")));
}

TEST(Errors, WhatAnEngineRefusesIsReportedWhereItWasWritten) {
  const Folder folder;
  const std::string file = folder.write("server.properties", "# Sizes\nnum.partitions = many");
  const std::string enabled = "\nA.engine.enabled = true";
  expect_each(Severity::error, {{"A.engine.num.partitions = many" + enabled, "number"},
                                {"A.engine.config = " + file + enabled, file + ":2: num.partitions: "},
                                {"A.engine.config = /no/such/file" + enabled, "No such file"}});
  expect_each(Severity::warning, {{"A.engine.num.partition = 2" + enabled, "no effect on the engine"}});
}

TEST(Errors, SitesHaveALimit) {
  std::string text = "bootstrap.servers = h:1\nclusters = s0";
  for (std::size_t site = 1; site < max_sites; ++site) text += ",s" + std::to_string(site);
  EXPECT_EQ(parse_mirror_file(text, {"s0"}).flows.size(), max_sites - 1);
  EXPECT_THAT(parse_mirror_file(text + ",more", {}).problems, ElementsAre(is_error(2, "from 1 to 64")));
}

TEST(Problems, NeverShowASecret) {
  for (const std::string lines :
       {"A.sasl.jaas.config = Module required\n  password=\"hunter2\";", "A.ssl.key.password =\nhunter2",
        "A.ssl.keystore.key = x\nMIIhunter2==", "A.ssl.key.passwrd = hunter2",
        "A->B.ssl.key.password = hunter2", "A.ssl.key.password = \"hunter2\"",
        "tasks.max = 1\\\nA.ssl.key.password = hunter2", "topics = a,\\\nA.ssl.key.password = hunter2*",
        "topics = (a,\\\nA.ssl.key.password = hunter2"}) {
    const std::vector<Problem> problems = with(lines).problems;
    EXPECT_THAT(problems, Not(IsEmpty())) << lines;
    EXPECT_THAT(PrintToString(problems), Not(HasSubstr("hunter2")));
  }
}

TEST(Problems, PrintAsOneLine) {
  EXPECT_EQ(to_string("f", {"k", "a\nb", Severity::warning, 3}), R"(f:3: warning: k: a\x0ab)");
  EXPECT_EQ(to_string("f", {"", "m", Severity::error, 0}), "f: error: m");
}

class ProvidersTest : public ::testing::Test {
 protected:
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the tests have one thread.
  ProvidersTest() { setenv("TWINLOG_TEST_USER", "ann", 1); }

  static MirrorFile with_providers(const std::string& lines, const std::vector<std::string>& clusters = {}) {
    return with(lines + R"(
config.providers = f, d, e
config.providers.f.class = org.apache.kafka.common.config.provider.FileConfigProvider
config.providers.d.class = org.apache.kafka.common.config.provider.DirectoryConfigProvider
config.providers.e.class = org.apache.kafka.common.config.provider.EnvVarConfigProvider
)",
                clusters);
  }

  Folder folder;
  std::string secrets = folder.write("secrets", "word = hunter2\n");
};

TEST_F(ProvidersTest, FillInEveryReferenceOnce) {
  folder.write("token", "${e:HOME}\n");
  const MirrorFile file = with_providers("A.consumer.client.id = ${e:TWINLOG_TEST_USER}/${f:" + secrets +
                                         ":word}/${d:" + folder.path() + ":token}/");
  EXPECT_THAT(file.problems, IsEmpty());
  EXPECT_EQ(file.flows.at(0).source.client_id, "ann/hunter2/${e:HOME}/");
}

TEST_F(ProvidersTest, AReferenceThatLeadsNowhereOrIsNotAllowedIsAnError) {
  for (const auto& [lines, words] :
       Cases{{"name = ${e:TWINLOG_TEST_UNSET}", "TWINLOG_TEST_UNSET is not set"},
             {"name = ${f:" + secrets + ":other}", "has no key other"},
             {"name = ${d:" + folder.path() + ":other}", "No such file"},
             {"name = ${e:TWINLOG_TEST_USER}\nconfig.providers.e.param.allowlist.pattern = KAFKA_.*",
              "allowlist.pattern"},
             {"name = ${f:" + secrets + ":word}\nconfig.providers.f.param.allowed.paths = " + folder.path() +
                  "/sec",
              "allowed.paths"},
             {"replication.factor = ${f:" + secrets + ":word}", "the value is not a whole number"}}) {
    EXPECT_THAT(with_providers(lines).problems, ElementsAre(is_error(5, words))) << lines;
  }
  EXPECT_THAT(with_providers("name = ${f:" + secrets +
                             ":word}\nconfig.providers.f.param.allowed.paths = " + folder.path() + "/")
                  .problems,
              IsEmpty());
}

TEST_F(ProvidersTest, OnlyTheSecretsOfNeededSitesAreResolved) {
  const std::string lines = "B.ssl.key.password = ${e:TWINLOG_TEST_UNSET}";
  EXPECT_THAT(with_providers(lines, {"A"}).problems, IsEmpty());
  EXPECT_TRUE(with_providers(lines, {"B"}).has_errors());
}

}  // namespace
}  // namespace twinlog::mirror
