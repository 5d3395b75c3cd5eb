#include <random>

#include "tests/unit/engine/groups/shard_fixture.h"

namespace twinlog::engine {
namespace {

using Request = protocol::ConsumerGroupHeartbeatRequest;
using Response = protocol::ConsumerGroupHeartbeatResponse;

// A client, which takes up or gives up partitions as soon as it is told.
struct Consumer {
  std::string id;
  std::optional<std::string> instance_id;
  std::vector<std::string> topics{"orders"};
  std::optional<std::string> pattern;
  std::optional<std::string> assignor;
  std::int32_t epoch = 0;
  PartitionSet owned;
};

class ConsumerGroupTest : public ShardTest {
 protected:
  Response send(const Consumer& consumer) {
    const Request request{.group_id = "g",
                          .member_id = consumer.id,
                          .member_epoch = consumer.epoch,
                          .instance_id = consumer.instance_id,
                          .rebalance_timeout_ms = 30'000,
                          .subscribed_topic_names = consumer.topics,
                          .subscribed_topic_regex = consumer.pattern,
                          .server_assignor = consumer.assignor,
                          .topic_partitions = list_by_topic<Request::Topic>(consumer.owned)};
    if (auto refusal = check_heartbeat(request, 1, settings)) return *refusal;
    const GroupClient client{
        .may_describe = [](const std::string& topic) { return topic != "orders-secret"; }};
    Response response;
    run([&](Step& step) { response = shard.heartbeat(request, client, step); });
    return response;
  }

  ErrorCode send_heartbeat(Consumer& consumer) {
    const Response response = send(consumer);
    if (response.error_code != ErrorCode::none) return response.error_code;
    consumer.epoch = response.member_epoch;
    if (response.assignment) consumer.owned = to_partition_set(response.assignment->topic_partitions);
    return ErrorCode::none;
  }

  void converge(const std::vector<Consumer*>& consumers) {
    for (int round = 0; round < 4; ++round) {
      for (Consumer* consumer : consumers) EXPECT_EQ(send_heartbeat(*consumer), ErrorCode::none);
    }
    EXPECT_EQ(state(), "Stable");
  }

  void depart(Consumer consumer, std::int32_t epoch = -1) {
    consumer.epoch = epoch;
    EXPECT_EQ(send_heartbeat(consumer), ErrorCode::none);
  }

  std::vector<std::int32_t> classic_share(const protocol::JoinGroupResponse& member) {
    const auto assignment = read_assignment(synced(sync(member)).assignment);
    return assignment.value_or(EmbeddedAssignment{}).assigned.at(0).partitions;
  }

  Consumer a{"a"};
  Consumer b{"b"};
};

TEST_F(ConsumerGroupTest, PartitionMovesOnlyAfterItsOwnerHasGivenItUp) {
  send_heartbeat(a);
  EXPECT_EQ(a.owned.size(), 4U);
  send_heartbeat(b);
  send_heartbeat(a);
  EXPECT_EQ(a.owned.size(), 2U);
  EXPECT_LT(a.epoch, b.epoch);
  restart();
  send_heartbeat(b);
  EXPECT_TRUE(b.owned.empty());
  EXPECT_EQ(state(), "Reconciling");
  send_heartbeat(a);
  send_heartbeat(b);
  EXPECT_EQ(b.owned.size(), 2U);
  EXPECT_EQ(state(), "Stable");
}

TEST_F(ConsumerGroupTest, SteadyHeartbeatsStoreNothing) {
  converge({&a, &b});
  const std::size_t stored = log.size();
  topics.create("unrelated", 1);
  restart();
  converge({&a, &b});
  EXPECT_EQ(log.size(), stored);
}

TEST_F(ConsumerGroupTest, MemberThatClingsToAPartitionIsRemovedAtTheRebalanceTimeout) {
  send_heartbeat(a);
  send_heartbeat(b);
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(send(a).error_code, ErrorCode::none);
    send_heartbeat(b);
    pass(seconds{5});
  }
  EXPECT_EQ(send_heartbeat(a), ErrorCode::unknown_member_id);
  send_heartbeat(b);
  EXPECT_EQ(b.owned.size(), 4U);
}

TEST_F(ConsumerGroupTest, LostAnswerIsForgivenButOtherEpochsAreFenced) {
  send_heartbeat(a);
  topics.grow("orders", 6);
  send(a);
  EXPECT_EQ(send_heartbeat(a), ErrorCode::none);
  EXPECT_EQ(a.owned.size(), 6U);
  ++a.epoch;
  EXPECT_EQ(send_heartbeat(a), ErrorCode::fenced_member_epoch);
  a = Consumer{"a"};
  EXPECT_EQ(send_heartbeat(a), ErrorCode::none);
  EXPECT_EQ(a.owned.size(), 6U);
}

TEST_F(ConsumerGroupTest, StaticMemberKeepsItsPartitionsWhileAwayForLessThanASession) {
  a.instance_id = "host-1";
  converge({&a, &b});
  Consumer successor{"a2", "host-1"};
  EXPECT_EQ(send_heartbeat(successor), ErrorCode::unreleased_instance_id);
  depart(a, -2);
  pass(seconds{40});
  send_heartbeat(b);
  send_heartbeat(successor);
  EXPECT_EQ(successor.owned, a.owned);
  EXPECT_EQ(successor.epoch, a.epoch);
  EXPECT_EQ(send_heartbeat(a), ErrorCode::fenced_instance_id);

  depart(successor, -2);
  pass(seconds{40});
  send_heartbeat(b);
  pass(seconds{5});
  send_heartbeat(b);
  EXPECT_EQ(b.owned.size(), 4U);
}

TEST_F(ConsumerGroupTest, PatternFollowsTheTopicsThatTheMemberMaySee) {
  a.topics = {};
  a.pattern = "orders(";
  EXPECT_EQ(send_heartbeat(a), ErrorCode::invalid_regular_expression);
  a.pattern = "orders.*";
  converge({&a});
  topics.create("orders-eu", 2);
  topics.create("orders-secret", 8);
  topics.create("old-orders", 16);
  converge({&a});
  EXPECT_EQ(a.owned.size(), 6U);
  depart(a);
  run([&](Step& step) { shard.expire(step); });
  compact();
  EXPECT_TRUE(log.empty());
}

TEST_F(ConsumerGroupTest, RangeAssignorSplitsTopicsAlike) {
  a.assignor = "sticky";
  EXPECT_EQ(send_heartbeat(a), ErrorCode::unsupported_assignor);
  a.assignor = "range";
  a.topics = b.topics = {"orders", "refunds"};
  converge({&a, &b});
  const Uuid orders = topics.id("orders");
  const Uuid refunds = topics.id("refunds");
  EXPECT_EQ(a.owned, (PartitionSet{{orders, 0}, {orders, 1}, {refunds, 0}, {refunds, 1}}));
}

TEST_F(ConsumerGroupTest, EarlierEpochCommitsOnlyWhatTheMemberStillHas) {
  send_heartbeat(a);
  const Committer earlier{.member_id = "a", .generation = a.epoch};
  converge({&a, &b});
  const TopicPartition kept{"orders", a.owned.begin()->index};
  const TopicPartition lost{"orders", b.owned.begin()->index};
  EXPECT_EQ(commit(kept, 1, earlier), ErrorCode::none);
  EXPECT_EQ(commit(lost, 1, earlier), ErrorCode::stale_member_epoch);
  depart(b);
  converge({&a});
  restart();
  EXPECT_EQ(commit(lost, 1, earlier, ProducerId{7}), ErrorCode::illegal_generation);
  EXPECT_EQ(commit(kept, 1), ErrorCode::unknown_member_id);
}

TEST_F(ConsumerGroupTest, ClassicGroupIsUpgradedAndDowngradedWhileItRuns) {
  auto old = joined(join(joining()));
  const EmbeddedAssignment all{.assigned = {{"orders", {0, 1, 2, 3}}}};
  sync(old, {{old.member_id, Bytes{protocol::encode(all, {})}}});
  send_heartbeat(a);
  EXPECT_TRUE(a.owned.empty());
  EXPECT_EQ(heartbeat(old), ErrorCode::rebalance_in_progress);

  old = joined(join(joining(old.member_id, std::nullopt, {0, 1, 2, 3})));
  const std::vector<std::int32_t> kept = classic_share(old);
  EXPECT_EQ(kept.size(), 2U);
  send_heartbeat(a);
  EXPECT_TRUE(a.owned.empty());
  old = joined(join(joining(old.member_id, std::nullopt, kept)));
  EXPECT_EQ(classic_share(old), kept);
  compact();
  restart();
  send_heartbeat(a);
  EXPECT_EQ(a.owned.size(), 2U);
  EXPECT_EQ(heartbeat(old), ErrorCode::none);

  depart(a);
  EXPECT_EQ(heartbeat(old), ErrorCode::rebalance_in_progress);
  EXPECT_EQ(joined(join(joining(old.member_id))).leader, old.member_id);
}

TEST_F(ConsumerGroupTest, GroupOfAnotherProtocolTypeIsLeftAlone) {
  protocol::JoinGroupRequest worker = joining();
  worker.protocol_type = "connect";
  const auto member = joined(join(worker));
  EXPECT_EQ(send_heartbeat(a), ErrorCode::group_id_not_found);
  EXPECT_EQ(heartbeat(member), ErrorCode::none);
}

TEST_F(ConsumerGroupTest, NoPartitionEverHasTwoOwnersAndAllAreOwnedInTheEnd) {
  constexpr unsigned seed = 848;
  SCOPED_TRACE(seed);
  std::mt19937 random{seed};
  const std::vector<std::vector<std::string>> subscriptions{{"orders"}, {"refunds"}, {"orders", "refunds"}};
  std::vector<Consumer> consumers{{"0"}, {"1"}, {"2"}, {"3"}, {"4"}};
  std::int32_t orders_count = 4;
  for (int turn = 0; turn < 3000; ++turn) {
    Consumer& consumer = consumers[random() % consumers.size()];
    switch (random() % 24) {
      case 0: consumer.topics = subscriptions[random() % subscriptions.size()]; break;
      case 1: send(consumer); break;  // The response is lost.
      case 2: compact(); break;
      case 3: restart(); break;
      case 4: topics.grow("orders", orders_count = std::min(orders_count + 1, 20)); break;
      case 5:
        if (consumer.epoch > 0) depart(std::exchange(consumer, Consumer{consumer.id}));
        break;
      default:
        if (send_heartbeat(consumer) != ErrorCode::none) consumer = Consumer{consumer.id};
    }
    std::multiset<PartitionId> owned;
    for (const Consumer& each : consumers) owned.insert(each.owned.begin(), each.owned.end());
    ASSERT_EQ(std::ranges::adjacent_find(owned), owned.end()) << "turn " << turn;
  }

  std::vector<Consumer*> all;
  for (Consumer& consumer : consumers) {
    consumer.topics = subscriptions.back();
    if (send_heartbeat(consumer) != ErrorCode::none)
      consumer = Consumer{.id = consumer.id, .topics = consumer.topics};
    all.push_back(&consumer);
  }
  converge(all);
  std::size_t total = 0;
  for (const Consumer& consumer : consumers) total += consumer.owned.size();
  EXPECT_EQ(total, orders_count + 4U);
}

}  // namespace
}  // namespace twinlog::engine
