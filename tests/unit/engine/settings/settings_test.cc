#include "engine/settings/settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/settings/environment.h"
#include "engine/settings/keys.h"
#include "engine/settings/layers.h"

namespace twinlog::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Settings valid(const Properties& properties) {
  std::vector<Problem> errors;
  Settings settings = read_settings(properties, errors);
  for (const Problem& problem : errors) ADD_FAILURE() << problem.key << ": " << problem.message;
  return settings;
}

TEST(Settings, NoKeyIsNeeded) {
  const Settings settings = valid({});
  ASSERT_EQ(settings.listeners.size(), 1);
  EXPECT_EQ(settings.listeners[0].bound, (Address{"", 9092}));
  EXPECT_EQ(settings.node_id, BrokerId{1});
  EXPECT_EQ(settings.properties.at("log.dirs"), "twinlog-data");
}

TEST(Settings, KafkasOwnSampleOpensOnlyItsClientListener) {
  const Settings settings =
      valid({{"process.roles", "broker,controller"},
             {"node.id", "7"},
             {"controller.quorum.bootstrap.servers", "localhost:9093"},
             {"listeners", "PLAINTEXT://:9092,CONTROLLER://:9093"},
             {"advertised.listeners", "PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093"},
             {"controller.listener.names", "CONTROLLER"},
             {"num.io.threads", "8"},
             {"ssl.keystore.location", "/nowhere"},
             {"log.retention.hours", "168"}});
  ASSERT_EQ(settings.listeners.size(), 1);
  EXPECT_EQ(settings.listeners[0].advertised, (Address{"localhost", 9092}));
  EXPECT_EQ(settings.node_id, BrokerId{7});
  EXPECT_THAT(settings.ignored_keys,
              ElementsAre("controller.quorum.bootstrap.servers", "num.io.threads", "ssl.keystore.location"));
}

TEST(Settings, TheOlderKeysStillWork) {
  const Settings settings = valid({{"broker.id", "0"},
                                   {"host.name", "10.0.0.1"},
                                   {"port", "9000"},
                                   {"advertised.host.name", "kafka"},
                                   {"log.dir", "/d"}});
  EXPECT_EQ(settings.node_id, BrokerId{0});
  EXPECT_EQ(settings.listeners[0].bound, (Address{"10.0.0.1", 9000}));
  EXPECT_EQ(settings.listeners[0].advertised, (Address{"kafka", 9000}));
  EXPECT_EQ(settings.properties.at("log.dirs"), "/d");
  EXPECT_THAT(settings.ignored_keys, ElementsAre());
}

TEST(Settings, NamedListenersTakeTheirProtocolFromTheMapInAnyCase) {
  const Settings settings = valid({{"listeners", "inside://0.0.0.0:1, OUTSIDE://[::1]:2,SSL://:3"},
                                   {"listener.security.protocol.map", "INSIDE:PLAINTEXT, outside:sasl_ssl"}});
  ASSERT_EQ(settings.listeners.size(), 3);
  EXPECT_FALSE(settings.listeners[0].tls || settings.listeners[0].sasl);
  EXPECT_EQ(settings.listeners[0].advertised.host, "");
  EXPECT_TRUE(settings.listeners[1].tls && settings.listeners[1].sasl);
  EXPECT_TRUE(settings.listeners[2].tls && !settings.listeners[2].sasl);
}

TEST(Settings, EachMistakeIsNamedWithItsKeyAndReason) {
  struct Mistake {
    std::string key, value, reason;
  };
  const std::vector<Mistake> mistakes{
      {"node.id", "one", "whole number"},
      {"num.partitions", "0", "at least 1"},
      {"num.partitions", "3000000000", "32 bits"},
      {"log.retention.hours", "7d", "no unit"},
      {"log.cleanup.policy", "compress", "delete, compact"},
      {"log.cleaner.min.cleanable.ratio", "nan", "number"},
      {"compression.type", "none", "uncompressed"},
      {"auto.create.topics.enable", "yes", "true or false"},
      {"listeners", "localhost:9092", "NAME://host:port"},
      {"listeners", "PLAINTEXT://:99999", "NAME://host:port"},
      {"listeners", "INSIDE://:9092", "listener.security.protocol.map"},
      {"listeners", "PLAINTEXT://:1,PLAINTEXT://:2", "two listeners"},
      {"listeners", "PLAINTEXT://:1,SSL://:1", "both use port 1"},
      {"listeners", ",", "no listener"},
      {"advertised.listeners", "SSL://a:1", "not in listeners"},
      {"advertised.listeners", "PLAINTEXT://0.0.0.0:1", "cannot connect"},
      {"listener.security.protocol.map", "A:TLS", "SASL_SSL"},
      {"port", "http", "0 to 65535"},
      {"log.dirs", "", "empty"},
      {"log.dirs", "/data # fast disk", "comment"},
      {"log.dirs", "~/data", "plain paths"},
      {"cluster.id", "my cluster", "letters"},
      {"controller.quorum.voters", "a:1,2@b:1", "id@host:port"},
      {"controller.quorum.voters", "2@a:1,2@b:1", "twice"},
      {"controller.quorum.bootstrap.servers", "a:1,b:1", "controller.quorum.voters"},
      {"zookeeper.connect", "a:1/x,b:1/x", "at most one path"},
      {"process.roles", "controller", "broker"},
      {"authorizer.class.name", "com.example.Ranger", "StandardAuthorizer"},
      {"group.min.session.timeout.ms", "9999999", "group.max.session.timeout.ms"},
  };
  for (const auto& [key, value, reason] : mistakes) {
    std::vector<Problem> errors;
    read_settings({{key, value}}, errors);
    ASSERT_EQ(errors.size(), 1) << key << '=' << value;
    EXPECT_EQ(errors[0].key, key);
    EXPECT_THAT(errors[0].message, HasSubstr(reason));
  }
}

TEST(Settings, ANodeOfAClusterNeedsItsIdAndRoleToFitTheVoters) {
  const Properties node{{"node.id", "2"},
                        {"process.roles", " Controller , broker"},
                        {"controller.quorum.voters", "1@a:9093, 2@b:9093 ,"},
                        {"controller.listener.names", "CONTROLLER"},
                        {"listeners", "CONTROLLER://:9093,PLAINTEXT://b:9092"}};
  const Settings settings = valid(node);
  EXPECT_EQ(settings.cluster.voters.at(BrokerId{2}), (Address{"b", 9093}));
  EXPECT_TRUE(settings.listeners.at(1).of_controller);

  const std::vector<std::array<std::string, 3>> mistakes{
      {"node.id", "3", "must name this controller"},
      {"process.roles", "broker", "is a controller's id"},
      {"process.roles", "controller", "no broker"},
      {"listeners", "PLAINTEXT://:1", "must hold CONTROLLER"},
      {"zookeeper.connect", "z:2181", "cannot go with"}};
  for (const auto& [key, value, reason] : mistakes) {
    Properties changed = node;
    changed[key] = value;
    std::vector<Problem> errors;
    read_settings(changed, errors);
    ASSERT_EQ(errors.size(), 1) << key << '=' << value;
    EXPECT_THAT(errors[0].message, HasSubstr(reason));
  }
}

TEST(Layers, TheNearestLayerAndTheFinestUnitWin) {
  const Properties file{
      {"log.retention.hours", "1"}, {"log.retention.minutes", "5"}, {"message.max.bytes", "100"}};
  const Properties all{{"message.max.bytes", "200"}, {"log.roll.ms", "7"}};
  const Properties own{{"message.max.bytes", "300"}};
  const Properties topic{{"segment.ms", "9"}};

  const TopicConfig config = resolve_topic({&topic, &own, &all, &file});
  EXPECT_EQ(config.retention_time, std::chrono::minutes{5});
  EXPECT_EQ(config.max_message_bytes, 300);
  EXPECT_EQ(config.segment_time, Duration{9});
  EXPECT_EQ(resolve_topic({.all_brokers = &all, .started_with = &file}).max_message_bytes, 200);
}

TEST(Layers, MinusOneHourMeansNoLimit) {
  const Properties file{{"log.retention.hours", "-1"}};
  EXPECT_EQ(resolve_topic({.started_with = &file}).retention_time, Duration{-1});
}

TEST(Layers, EveryDefaultPassesItsOwnCheck) {
  AllTopicConfig topic;
  for (const Key& key : topic_keys(topic))
    EXPECT_EQ(check_topic_value(key.name, key.text()), std::nullopt) << key.name;
  BrokerConfig broker;
  for (const Key& key : broker_keys(broker))
    EXPECT_EQ(check_broker_value(key.name, key.text()), std::nullopt) << key.name;
}

TEST(Layers, SecretsAndStrangeKeysAreNeverDescribed) {
  const Properties file{{"ssl.key.password", "hush"},
                        {"listener.name.a.plain.sasl.jaas.config", "hush"},
                        {"ssl.keystore.key", "hush"},
                        {"admin.pin", "hush"}};
  for (const Description& setting : describe_broker({.started_with = &file})) {
    EXPECT_NE(setting.value, "hush");
    for (const auto& origin : setting.origins) EXPECT_NE(origin.value, "hush");
  }
}

TEST(Environment, VariablesFollowTheContainerImagesRules) {
  EXPECT_EQ(key_of_variable("KAFKA_LOG_DIRS"), "log.dirs");
  EXPECT_EQ(key_of_variable("KAFKA_LISTENER_NAME_SASL__SSL_SCRAM___SHA___256_X"),
            "listener.name.sasl_ssl.scram-sha-256.x");
  EXPECT_EQ(key_of_variable("CLUSTER_ID"), "cluster.id");
  for (const char* other :
       {"PATH", "KAFKA_", "KAFKA_OPTS", "KAFKA_HEAP_OPTS", "KAFKA_JMX_PORT", "KAFKA_LOG4J_LOGGERS"}) {
    EXPECT_EQ(key_of_variable(other), std::nullopt) << other;
  }
}

}  // namespace
}  // namespace twinlog::engine
