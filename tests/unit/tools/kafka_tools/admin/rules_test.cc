#include <gmock/gmock.h>

#include "tools/kafka_tools/admin/acl_rules.h"
#include "tools/kafka_tools/admin/reset_rules.h"
#include "tools/kafka_tools/admin/topics.h"

namespace twinlog::mirror::admin {
namespace {

using Kind = Destination::Kind;
using protocol::AclOperation;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Reset, APositionStaysWithinTheLog) {
  const PartitionFacts facts{.start = Offset{10}, .end = Offset{20}, .committed = Offset{15}};
  EXPECT_EQ(new_offset({Kind::offset, 3}, facts), Offset{10});
  EXPECT_EQ(new_offset({Kind::shift, -max_count}, facts), Offset{10});
  EXPECT_EQ(new_offset({Kind::shift, max_count}, facts), Offset{20});
  EXPECT_EQ(new_offset({Kind::time}, facts), Offset{20});
}

TEST(Reset, AGroupWithoutAPositionIsAtTheEndAndCannotShift) {
  const PartitionFacts facts{.start = Offset{10}, .end = Offset{20}};
  EXPECT_EQ(new_offset({Kind::current}, facts), Offset{20});
  EXPECT_EQ(new_offset({Kind::shift, 1}, facts), std::nullopt);
}

TEST(Reset, AWholeTopicCoversItsPartitions) {
  EXPECT_EQ(choose_partitions({"a:1", "a", "b:2,0"}), (PartitionChoice{{"a", {}}, {"b", {0, 2}}}));
  EXPECT_THROW(choose_partitions({"a:"}), Error);
}

TEST(Reset, APlanSurvivesExportAndAFaultNamesItsLine) {
  const OffsetPlan plan{{"a, \"b\"", {{{"t", 1}, Offset{5}}}}, {"g", {{{"t", 0}, Offset{0}}}}};
  EXPECT_EQ(parse_plan(to_csv(plan, true), "f"), plan);
  EXPECT_EQ(parse_plan("\"t\",1,5\r\n\r\n", "f"), (OffsetPlan{{"", {{{"t", 1}, Offset{5}}}}}));
  EXPECT_THAT([] { parse_plan("t,1,5\nt,1,6", "f"); }, ThrowsMessage<Error>(HasSubstr("f:2: ")));
}

TEST(TopicFilter, EachOptionFindsItsKindOfTrouble) {
  const client::TopicLayout shrunk{
      .leaders = {BrokerId{1}}, .replicas = {{BrokerId{1}, BrokerId{2}}}, .isr = {{BrokerId{1}}}};
  auto leaderless = shrunk;
  leaderless.leaders[0] = {};
  EXPECT_TRUE(TopicFilter{.under_replicated = true}.shows(shrunk, 0, 1));
  EXPECT_FALSE(TopicFilter{.unavailable = true}.shows(shrunk, 0, 1));
  EXPECT_TRUE(TopicFilter{.unavailable = true}.shows(leaderless, 0, 1));
  EXPECT_FALSE(TopicFilter{.under_min_isr = true}.shows(shrunk, 0, 1));
  EXPECT_TRUE(TopicFilter{.under_min_isr = true}.shows(leaderless, 0, 1));
}

std::vector<std::string> summary_of(const Acls& acls) {
  std::vector<std::string> lines;
  for (const report::Row& row : table_of("acls", acls).rows)
    lines.push_back(row[0].text() + ' ' + row[5].text());
  return lines;
}

TEST(AclRules, RolesGrantWhatKafkasToolGrants) {
  const AclOptions options{.topics = {"t"},
                           .groups = {"g"},
                           .transactional_ids = {"x"},
                           .allowed = {"User:a"},
                           .producer = true,
                           .consumer = true,
                           .idempotent = true};
  EXPECT_THAT(summary_of(acls_to_add(options)),
              ElementsAre("Topic Read", "Topic Write", "Topic Create", "Topic Describe", "Group Read",
                          "Cluster IdempotentWrite", "TransactionalId Write", "TransactionalId Describe"));
}

TEST(AclRules, RemovalIsNeverWiderThanAsked) {
  EXPECT_EQ(filters_to_remove({.topics = {"t"}}).begin()->operation, AclOperation::any);
  EXPECT_EQ(filters_to_remove({.topics = {"t"}, .operations = {"Read"}}).begin()->operation,
            AclOperation::read);
  EXPECT_EQ(filters_to_remove({.topics = {"t"}, .allowed = {"User:a"}}).begin()->operation,
            AclOperation::all);
  EXPECT_THROW(filters_to_remove({}), Error);
  EXPECT_THROW(filters_to_remove({.topics = {""}}), Error);
  EXPECT_THROW(filters_to_remove({.topics = {"t"}, .allowed_hosts = {"h"}}), Error);
}

TEST(AclRules, WhatNoBrokerChecksIsNotAdded) {
  EXPECT_THROW(acls_to_add({.groups = {"g"}, .operations = {"Write"}, .allowed = {"User:a"}}), Error);
  EXPECT_THROW(acls_to_add({.topics = {"t"}, .pattern_type = "match", .allowed = {"User:a"}}), Error);
  EXPECT_THROW(acls_to_add({.topics = {"t"}}), Error);
}

}  // namespace
}  // namespace twinlog::mirror::admin
