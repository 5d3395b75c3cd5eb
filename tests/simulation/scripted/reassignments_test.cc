// Moving replicas in a cluster of the engine.

#include "common/client/topics.h"
#include "common/io/loop.h"
#include "common/protocol/messages/alter_partition_reassignments.h"
#include "common/protocol/messages/incremental_alter_configs.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

Task<> reassign(client::SiteSettings site, TopicPartition partition, Replicas replicas) {
  client::Cluster cluster{std::move(site)};
  protocol::AlterPartitionReassignmentsRequest request;
  request.topics.push_back({partition.topic});
  request.topics.back().partitions.push_back({partition.partition, replicas});
  const auto connection = co_await cluster.any_broker();
  co_await connection->call(request);
}

Task<> throttle_followers(client::SiteSettings site, std::string topic) {
  client::Cluster cluster{std::move(site)};
  const client::ConfigChanges replicas{{"follower.replication.throttled.replicas", "*"}};
  co_await client::alter_configs(cluster, topic, replicas);
  protocol::IncrementalAlterConfigsRequest request;
  request.resources.push_back({.resource_type = protocol::ConfigResourceType::broker});
  request.resources.back().configs.push_back(
      {.name = "follower.replication.throttled.rate", .value = "1000000"});
  const auto connection = co_await cluster.any_broker();
  co_await connection->call(request);
}

Task<Replicas> isr_of(client::SiteSettings site, std::string topic) {
  client::Cluster cluster{std::move(site)};
  const client::TopicLayout layout = co_await cluster.describe_topic(topic);
  co_return layout.isr.at(0);
}

using Reassignments = Script;

TEST_F(Reassignments, AFollowerThatIsFarBelowItsThrottleJoinsAmidSteadyWrites) {
  scenario.sites.front().brokers = 3;
  start_sites();
  const client::SiteSettings site = world().client_settings("A");
  const BrokerId leader = run(isr_of(site, "orders")).front();
  run(reassign(site, orders.partition, {leader}));
  run(throttle_followers(site, "orders"));
  wait(seconds{1});
  append(orders, 1);

  run(reassign(site, orders.partition, {leader, BrokerId{(leader.value % 3) + 1}}));
  for (int writes = 0; writes < 100; ++writes) {
    append(orders, 1);
    wait(Duration{10});
  }
  EXPECT_EQ(run(isr_of(site, "orders")).size(), 2);
}

}  // namespace
}  // namespace twinlog::simulation
