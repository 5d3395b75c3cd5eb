#include "engine/metadata/controller.h"

#include <gtest/gtest.h>

namespace twinlog::engine {
namespace {

using protocol::ConfigOperation;
using protocol::ConfigResourceType;
using enum protocol::ErrorCode;

struct ControllerTest : testing::Test {
  protocol::ErrorCode apply(const Decision& decision) {
    EXPECT_TRUE(decision.outcome.ok() || decision.records.empty());
    for (const MetadataRecord& record : decode_records(Bytes{encode_records(decision.records)}))
      image.apply(record);
    return decision.outcome.error;
  }
  protocol::ErrorCode create(const NewTopic& topic) { return apply(controller.create_topic(topic)); }
  protocol::ErrorCode alter(const ConfigResource& resource, const std::vector<ConfigEdit>& edits,
                            OtherKeys others = OtherKeys::kept) {
    return apply(controller.alter_configs(resource, edits, others));
  }

  const ConfigResource topic_t{ConfigResourceType::topic, "t"};
  const ConfigResource all_brokers{ConfigResourceType::broker, ""};
  MetadataImage image;
  Settings settings;
  BrokerConfig config{.num_partitions = 3};
  std::uint8_t ids = 0;
  Controller controller{image, settings, config, [this] { return Uuid{{++ids}}; }};
};

TEST_F(ControllerTest, DecidingChangesNothing) {
  const Decision decision = controller.create_topic({"t"});
  EXPECT_EQ(image.find_topic("t"), nullptr);
  apply(decision);
  EXPECT_EQ(image.find_topic("t")->partitions.size(), 3);
}

TEST_F(ControllerTest, RefusesTopicsWithKafkasCodes) {
  ASSERT_EQ(create({"a.b"}), none);
  EXPECT_EQ(create({"a.b"}), topic_already_exists);
  for (const std::string& name :
       std::vector<std::string>{"a_b", "", "..", "../x", "a b", std::string(250, 'x')}) {
    EXPECT_EQ(create({name}), invalid_topic_exception) << name;
  }
  EXPECT_EQ(create({.name = "t", .partitions = 0}), invalid_partitions);
  EXPECT_EQ(create({.name = "t", .partitions = 2'000'000'000}), policy_violation);
  EXPECT_EQ(create({.name = "t", .replication_factor = 2}), invalid_replication_factor);
  EXPECT_EQ(create({.name = "t", .assignments = {{BrokerId{2}}}}), invalid_replica_assignment);
  EXPECT_EQ(create({.name = "t", .partitions = 1, .assignments = {{BrokerId{1}}}}), invalid_request);
  EXPECT_EQ(create({.name = "t", .configs = {{"retention.days", "1"}}}), invalid_config);
  EXPECT_EQ(create({.name = "t", .configs = {{"retention.ms", "soon"}}}), invalid_config);
  EXPECT_EQ(create({.name = "t", .configs = {{"remote.storage.enable", "true"}}}), invalid_config);
  EXPECT_EQ(image.topics().size(), 1);
}

TEST_F(ControllerTest, TheTotalOfPartitionsIsLimitedAndDeletingFreesIt) {
  for (int i = 0; i < max_partitions / max_new_partitions; ++i) {
    ASSERT_EQ(create({.name = std::to_string(i), .partitions = max_new_partitions}), none);
  }
  EXPECT_EQ(create({"t"}), policy_violation);
  apply(controller.remove_topic("0"));
  EXPECT_EQ(create({"t"}), none);
}

TEST_F(ControllerTest, PartitionsOnlyGrow) {
  create({"t"});
  EXPECT_EQ(apply(controller.add_partitions("t", 3, {})), invalid_partitions);
  EXPECT_EQ(apply(controller.add_partitions("t", 5, std::vector<Replicas>{{BrokerId{1}}})),
            invalid_replica_assignment);
  EXPECT_EQ(apply(controller.add_partitions("u", 5, {})), unknown_topic_or_partition);
  EXPECT_EQ(apply(controller.add_partitions("t", 5, {})), none);
  EXPECT_EQ(image.find_topic("t")->partitions.size(), 5);
}

TEST_F(ControllerTest, ARecreatedTopicHasANewIdAndNoOldSettings) {
  create({.name = "t", .configs = {{"retention.ms", "1"}}});
  const Uuid first = image.find_topic("t")->id;
  apply(controller.remove_topic("t"));
  create({"t"});
  EXPECT_EQ(image.find_topic(first), nullptr);
  EXPECT_TRUE(image.find_topic("t")->overrides.empty());
}

TEST_F(ControllerTest, InternalTopicsCannotBeDeletedOrGrown) {
  const std::string name{offsets_topic};
  create(controller.default_topic(name));
  EXPECT_EQ(apply(controller.remove_topic(name)), invalid_request);
  EXPECT_EQ(apply(controller.add_partitions(name, 9, {})), invalid_request);
}

TEST_F(ControllerTest, ListsAreEditedFromTheValueInForce) {
  create({"t"});
  EXPECT_EQ(alter(topic_t, {{"cleanup.policy", "compact", ConfigOperation::append}}), none);
  EXPECT_EQ(image.overrides(topic_t).at("cleanup.policy"), "delete,compact");
  EXPECT_EQ(alter(topic_t, {{"cleanup.policy", "delete", ConfigOperation::subtract}}), none);
  EXPECT_EQ(image.overrides(topic_t).at("cleanup.policy"), "compact");
  EXPECT_EQ(alter(topic_t, {{"retention.ms", "1", ConfigOperation::append}}), invalid_config);
}

TEST_F(ControllerTest, OneBadEditRefusesAllAndReplacingDropsTheRest) {
  create({.name = "t", .configs = {{"retention.ms", "1"}}});
  EXPECT_EQ(alter(topic_t, {{"segment.ms", "5"}, {"flush.ms", "-5"}}), invalid_config);
  EXPECT_EQ(alter(topic_t, {{"min.compaction.lag.ms", "5"}, {"max.compaction.lag.ms", "4"}}), invalid_config);
  EXPECT_EQ(alter(topic_t, {{"segment.ms", "5"}, {"segment.ms", "6"}}), invalid_request);
  EXPECT_EQ(image.overrides(topic_t), (Properties{{"retention.ms", "1"}}));
  EXPECT_EQ(alter(topic_t, {{"segment.ms", "5"}}, OtherKeys::removed), none);
  EXPECT_EQ(image.overrides(topic_t), (Properties{{"segment.ms", "5"}}));
}

TEST_F(ControllerTest, BrokerKeysThatAreReadAtTheStartCannotChange) {
  EXPECT_EQ(alter(all_brokers, {{"log.retention.ms", "5"}}), none);
  for (const char* key :
       {"log.dirs", "listeners", "super.users", "ssl.keystore.location", "log.retention.hours"}) {
    EXPECT_EQ(alter(all_brokers, {{key, "1"}}), invalid_request) << key;
  }
  EXPECT_EQ(alter({ConfigResourceType::broker, "2"}, {{"log.retention.ms", "5"}}), invalid_request);
}

TEST_F(ControllerTest, ASnapshotRebuildsEverything) {
  create({.name = "t", .configs = {{"retention.ms", "1"}}});
  alter(all_brokers, {{"log.retention.ms", "5"}});
  apply(controller.reserve_producer_ids(ProducerId{0}));
  image.apply(AclChanged{{.principal = "User:a"}, true});
  image.apply(CredentialChanged{{"a", 1}, ScramKeys{.salt = "s"}});

  MetadataImage rebuilt;
  for (const MetadataRecord& record : decode_records(Bytes{encode_records(image.snapshot())}))
    rebuilt.apply(record);
  EXPECT_EQ(rebuilt.find_topic(image.find_topic("t")->id)->partitions.size(), 3);
  EXPECT_EQ(rebuilt.overrides(topic_t), image.overrides(topic_t));
  EXPECT_EQ(rebuilt.overrides(all_brokers), image.overrides(all_brokers));
  EXPECT_EQ(rebuilt.acls(), image.acls());
  EXPECT_EQ(rebuilt.credentials().at({"a", 1}).salt, "s");
  EXPECT_EQ(rebuilt.reserved_producer_ids(), ProducerId{producer_id_block});
}

}  // namespace
}  // namespace twinlog::engine
