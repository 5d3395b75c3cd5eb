// A broker that is cut off from its cluster, and goes on describing the site as it was.

#include "common/client/cluster.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

Task<BrokerId> leader_of_orders(client::SiteSettings site) {
  client::Cluster cluster{std::move(site)};
  const client::TopicLayout layout = co_await cluster.describe_topic("orders");
  co_return layout.leaders.at(0);
}

using DeposedBrokers = Script;

TEST_F(DeposedBrokers, AreNotBelievedWhenEachOtherDropsAConnection) {
  scenario.sites.front().brokers = 3;
  start_sites();
  const client::SiteSettings settings = world().client_settings("A");
  const BrokerId deposed = run(leader_of_orders(settings));
  const std::vector<Broker*> nodes = world().site("A").nodes();
  const auto is_deposed = [&](const Broker* node) {
    return node->host.name == fmt::format("A{}", deposed.value);
  };
  const Host& host = (*std::ranges::find_if(nodes, is_deposed))->host;
  std::vector<std::shared_ptr<void>> blocks;
  for (const Broker* other : nodes) {
    if (&other->host != &host) blocks.push_back(world().network.block(host, other->host));
  }
  wait(seconds{8});

  std::set<const Host*> dropped;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (message.is<protocol::MetadataRequest>() && message.contains("orders") && &message.server != &host)
      message.resets_connection = dropped.insert(&message.server).second;
  });
  EXPECT_NE(run(leader_of_orders(settings)), deposed);
  EXPECT_EQ(dropped.size(), 2U);
}

}  // namespace
}  // namespace twinlog::simulation
