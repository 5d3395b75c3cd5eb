#include <random>

#include "tests/unit/engine/groups/shard_fixture.h"

namespace twinlog::engine {
namespace {

// Members of both protocols, static and dynamic, send requests in any order, with ids that may be stale.
class AnyRequestsTest : public ShardTest, public testing::WithParamInterface<unsigned> {
 protected:
  struct Client {
    std::optional<std::string> instance_id;
    protocol::JoinGroupResponse known;
    std::optional<RequestId> joining;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  void send_heartbeat(Client& client, std::int32_t epoch) {
    if (client.known.member_id.empty()) client.known.member_id = std::to_string(below(1000)) + "-own";
    const protocol::ConsumerGroupHeartbeatRequest request{
        .group_id = "g",
        .member_id = client.known.member_id,
        .member_epoch = epoch,
        .instance_id = client.instance_id,
        .rebalance_timeout_ms = 30'000,
        .subscribed_topic_names = std::vector<std::string>{"orders"},
        .topic_partitions = std::vector<protocol::ConsumerGroupHeartbeatRequest::Topic>{}};
    if (check_heartbeat(request, 1, settings)) return;
    run([&](Step& step) { client.known.generation_id = shard.heartbeat(request, {}, step).member_epoch; });
  }

  void act(Client& client) {
    if (client.joining && answered(*client.joining)) client.known = joined(*client.joining);
    switch (below(GetParam() % 2 == 0 ? 12 : 15)) {  // Even seeds stay classic.
      case 0: client.known = {}; [[fallthrough]];
      case 1:
      case 2:
      case 3:
        client.joining = join(joining(client.known.member_id, client.instance_id), below(2) == 0 ? 3 : 9);
        request_ids.push_back(*client.joining);
        break;
      case 4:
      case 5: request_ids.push_back(sync(client.known)); break;
      case 6: heartbeat(client.known, client.instance_id); break;
      case 7: leave({client.known.member_id, client.instance_id}); break;
      case 8: commit({"orders", 0}, 1, {client.known.member_id, {}, client.known.generation_id}); break;
      case 9: run([&](Step& step) { shard.expire(step); }); break;
      case 10: pass(seconds{below(8)}); break;
      case 11: compact(); break;
      case 12: send_heartbeat(client, 0); break;
      case 13: send_heartbeat(client, client.known.generation_id); break;
      default: send_heartbeat(client, below(2) == 0 ? -1 : -2);
    }
  }

  std::vector<RequestId> request_ids;

 private:
  std::mt19937 random_{GetParam()};
};

TEST_P(AnyRequestsTest, EveryRequestIsAnsweredAndSilenceLeavesNothingBehind) {
  settings.initial_rebalance_delay = seconds{GetParam() % 3};
  std::vector<Client> clients{{}, {}, {"host-1"}, {"host-1"}, {"host-2"}};
  for (int turn = 0; turn < 2000; ++turn) act(clients[below(clients.size())]);

  pass(std::chrono::days{8});
  EXPECT_TRUE(std::ranges::all_of(request_ids, [&](RequestId request_id) { return answered(request_id); }));
  EXPECT_EQ(shard.next_tick(), no_deadline);
  restart();
  EXPECT_THAT(state(), testing::AnyOf("Empty", "Dead"));
  pass(std::chrono::days{8});
  run([&](Step& step) { shard.expire(step); });
  compact();
  EXPECT_TRUE(log.empty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnyRequestsTest, testing::Range(0U, 30U));

}  // namespace
}  // namespace twinlog::engine
