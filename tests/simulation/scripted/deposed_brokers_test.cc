// A broker that is cut off from its cluster, and goes on describing the site as it was.

#include "common/client/cluster.h"
#include "common/protocol/messages/api_versions.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

Task<BrokerId> leader_of_orders(client::SiteSettings site) {
  client::Cluster cluster{std::move(site)};
  const client::TopicLayout layout = co_await cluster.describe_topic("orders");
  co_return layout.leaders.at(0);
}

class DeposedBrokers : public Script {
 protected:
  DeposedBrokers() { scenario.sites.front().brokers = 3; }

  // Cuts the leader of `orders` off from the other brokers, and waits until they have replaced it.
  void depose_leader() {
    deposed = run(leader_of_orders(world().client_settings("A")));
    const std::vector<Broker*> nodes = world().site("A").nodes();
    const auto is_deposed = [&](const Broker* node) {
      return node->host.name == fmt::format("A{}", deposed.value);
    };
    host = &(*std::ranges::find_if(nodes, is_deposed))->host;
    cut_off_from_others(*host);
    wait(seconds{8});
  }

  void cut_off_from_others(const Host& one) {
    for (const Broker* other : world().site("A").nodes()) {
      if (&other->host != host) blocks.push_back(world().network.block(one, other->host));
    }
  }

  BrokerId deposed;
  const Host* host = nullptr;
  std::vector<std::shared_ptr<void>> blocks;
};

TEST_F(DeposedBrokers, AreNotBelievedWhenEachOtherDropsAConnection) {
  start_sites();
  depose_leader();
  std::set<const Host*> dropped;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (message.is<protocol::MetadataRequest>() && message.contains("orders") && &message.server != host)
      message.resets_connection = dropped.insert(&message.server).second;
  });
  EXPECT_NE(run(leader_of_orders(world().client_settings("A"))), deposed);
  EXPECT_EQ(dropped.size(), 2U);
}

TEST_F(DeposedBrokers, AreNotSuspectedWhereTheOthersAreSlowToConnect) {
  start_copying();
  const auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client == &world().operator_host && message.server.name.starts_with('A') &&
        message.is<protocol::ApiVersionsRequest>())
      message.delay = Duration{1200};
  });
  EXPECT_EQ(verdict_on(run(run_verify(world(), seconds{20})).value()), mirror::Verdict::identical);
}

TEST_F(DeposedBrokers, ProveNothingToACommandThatReachesNoOther) {
  start_copying();
  worker().kill();
  depose_leader();
  append(orders, 1);
  cut_off_from_others(world().operator_host);
  EXPECT_EQ(verdict_on(run(run_verify(world(), seconds{20})).value()), mirror::Verdict::unfinished);
  EXPECT_EQ(status().links.at(0).lag, std::nullopt);
}

}  // namespace
}  // namespace twinlog::simulation
