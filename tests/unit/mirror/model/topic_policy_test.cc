#include "mirror/model/topic_policy.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using records::Header;
using ::testing::ElementsAre;

TopicPolicy copying(std::string pattern, Naming naming = {.source = "A", .target = "B"}) {
  return {{.naming = std::move(naming), .filter = {{std::move(pattern)}, {}}}};
}

TEST(TopicPolicy, NeverCopiesATopicBackToASiteThatItPassed) {
  const TopicPolicy policy = copying(".*");
  for (const char* topic : {"B.t", "C.B.t", "B.heartbeats"})
    EXPECT_EQ(policy.judge(topic), TopicVerdict::cycle);
  for (const char* topic : {"t.B", "B", "B..", "BB.t"}) EXPECT_EQ(policy.judge(topic), TopicVerdict::copied);
  EXPECT_EQ(policy.target_topic("C.t"), "A.C.t");
}

TEST(TopicPolicy, NoPatternLetsInternalTopicsThrough) {
  const TopicPolicy policy = copying(".*");
  for (const char* topic : {"__x", "mm2x.internal", "x.checkpoints.internal"}) {
    EXPECT_EQ(policy.judge(topic), TopicVerdict::internal) << topic;
  }
  for (const char* topic : {"billing.internal", "x-internal", ".x", "mm2-orders"})
    EXPECT_EQ(policy.judge(topic), TopicVerdict::copied);
}

TEST(TopicPolicy, HeartbeatsPassTheFilterUnlessSwitchedOff) {
  TopicPolicy policy = copying("orders");
  EXPECT_EQ(policy.judge("C.heartbeats"), TopicVerdict::copied);
  EXPECT_EQ(policy.judge("app-heartbeats"), TopicVerdict::filtered_out);
  policy.copies_heartbeats = false;
  EXPECT_EQ(policy.judge("heartbeats"), TopicVerdict::filtered_out);
}

TEST(TopicPolicy, AnExclusionHoldsForHeartbeatsAndForWhatAFailbackGains) {
  const TopicOverrides overrides{.gained = {{".*"}, {}}, .failed_over = {{".*"}, {}}};
  const TopicPolicy policy{
      {.naming = {.source = "A", .target = "B"}, .filter = {{}, {"secret", ".*heartbeats"}}}, &overrides};
  EXPECT_TRUE(policy.covers("orders"));
  for (const char* topic : {"secret", "heartbeats", "C.heartbeats"})
    EXPECT_FALSE(policy.covers(topic)) << topic;
}

TEST(TopicPolicy, EvidenceBeatsTheLookOfAName) {
  TopicPolicy policy = copying(".*", {.policy = NamingPolicy::identity, .source = "A", .target = "B"});
  for (const char* topic : {"app.heartbeats", "job.checkpoints.internal"})
    policy.evidence.contents[topic].is_users = true;
  for (const char* topic : {"app.heartbeats", "app-heartbeats", "job.checkpoints.internal"}) {
    EXPECT_TRUE(policy.covers(topic)) << topic;
    EXPECT_EQ(policy.target_topic(topic), topic);
  }
  EXPECT_EQ(policy.target_topic("C.heartbeats"), "A.C.heartbeats");
  policy.evidence.old_names = {"app-heartbeats"};
  EXPECT_EQ(policy.target_topic("app-heartbeats"), "A.app-heartbeats");
  policy.filter = {{"orders"}, {}};
  EXPECT_FALSE(policy.covers("app.heartbeats"));
}

TEST(Naming, IdentityKeepsEveryNameButThoseOfHeartbeats) {
  const Naming naming{.policy = NamingPolicy::identity, .source = "A", .target = "B"};
  EXPECT_EQ(naming.remote_topic("orders"), "orders");
  EXPECT_EQ(naming.remote_topic("app-heartbeats"), "A.app-heartbeats");
  EXPECT_FALSE(naming.is_cycle("B.orders"));
  EXPECT_TRUE(naming.is_cycle("B.heartbeats"));
}

TEST(Naming, InternalTopicsFollowTheSeparatorUnlessToldNotTo) {
  Naming naming{.source = "A", .target = "B", .separator = "_"};
  EXPECT_EQ(naming.checkpoints_topic(), "A_checkpoints_internal");
  EXPECT_EQ(naming.offset_syncs_topic(false), "mm2-offset-syncs_B_internal");
  EXPECT_TRUE(naming.is_internal("mm2-offset-syncs_B_internal"));
  EXPECT_TRUE(naming.is_internal("mm2-offsets.B.internal"));
  naming.separator_in_internal_topics = false;
  EXPECT_EQ(naming.checkpoints_topic(), "A.checkpoints.internal");
  EXPECT_EQ(naming.offset_syncs_topic(true), "mm2-offset-syncs.A.internal");
}

TEST(Naming, AnEmptySeparatorAndAliasKeepNamesAndHideNoTopic) {
  const TopicPolicy policy = copying("B.*", {.target = "B", .separator = ""});
  EXPECT_EQ(policy.judge("Billing"), TopicVerdict::copied);
  EXPECT_EQ(policy.target_topic("Billing"), "Billing");
  EXPECT_EQ(policy.judge("heartbeats"), TopicVerdict::filtered_out);
}

TEST(Transforms, RoutingLeavesBatchesClosedAndHeartbeatsAlone) {
  TopicPolicy policy = copying(".*");
  policy.transforms = {{.action = RegexRouter{Pattern{R"(A\.(.*s))"}, "dr_$1"}}};
  EXPECT_EQ(policy.target_topic("orders"), "dr_orders");
  EXPECT_EQ(policy.target_topic("stock"), "A.stock");
  EXPECT_EQ(policy.target_topic("heartbeats"), "A.heartbeats");
  EXPECT_FALSE(policy.transforms_records("orders"));
}

TEST(Transforms, APredicateSeesTheNameThatEarlierStepsGave) {
  TopicPolicy policy = copying(".*");
  policy.transforms = {
      {.action = RegexRouter{Pattern{"A.orders"}, "sales"}},
      {.action = DropRecord{}, .predicate = TopicNameMatches{Pattern{"sales"}}, .negate = true}};
  records::Record record;
  EXPECT_FALSE(policy.transforms_records("orders"));
  EXPECT_TRUE(policy.transforms_records("stock"));
  EXPECT_FALSE(policy.editor("stock").apply(record));
}

TEST(Transforms, HeadersAreEditedInOrder) {
  TopicPolicy policy = copying(".*");
  policy.transforms = {
      {.action = DropHeaders{{"trace"}}},
      {.action = InsertHeader{"via", "A"}, .predicate = HasHeaderKey{"via"}, .negate = true}};
  records::Record record{.headers = {{"trace", "1"}, {"kept", std::nullopt}, {"trace", "2"}}};
  for (int pass = 0; pass < 2; ++pass) {
    ASSERT_TRUE(policy.editor("t").apply(record));
    EXPECT_THAT(record.headers, ElementsAre(Header{"kept", std::nullopt}, Header{"via", "A"}));
  }
}

TEST(Transforms, AnEmptyValueIsNoTombstone) {
  TopicPolicy policy = copying(".*");
  policy.transforms = {{.action = DropRecord{}, .predicate = RecordIsTombstone{}}};
  records::Record tombstone;
  records::Record empty{.value = ""};
  EXPECT_FALSE(policy.editor("t").apply(tombstone));
  EXPECT_TRUE(policy.editor("t").apply(empty));
}

}  // namespace
}  // namespace twinlog::mirror
