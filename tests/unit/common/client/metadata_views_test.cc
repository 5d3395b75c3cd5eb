#include "common/client/metadata_views.h"

#include <gtest/gtest.h>

namespace twinlog::client {
namespace {

using protocol::ErrorCode;
using Topic = protocol::MetadataResponse::Topic;

Address broker_at(int id) { return {"broker", static_cast<std::uint16_t>(id)}; }

// Each pair is a partition's leader and epoch.
Topic topic(std::string name, const std::vector<std::pair<int, int>>& leaders, std::uint8_t id = 1) {
  Topic made{.name = std::move(name), .topic_id = {{id}}};
  for (const auto& [leader, epoch] : leaders) {
    made.partitions.push_back({.partition_index = static_cast<std::int32_t>(made.partitions.size()),
                               .leader_id = BrokerId{leader},
                               .leader_epoch = LeaderEpoch{epoch}});
  }
  return made;
}

MetadataView view(int from, const std::vector<int>& brokers, std::vector<Topic> topics) {
  MetadataView made{broker_at(from), {.cluster_id = "one", .topics = std::move(topics)}};
  for (const int id : brokers) made.response.brokers.push_back({BrokerId{id}, "broker", id});
  return made;
}

std::string leaders_in(const MetadataView& merged) {
  std::string text;
  for (const Topic& each : merged.response.topics) {
    text += each.name.value_or("");
    for (const auto& partition : each.partitions) text += std::to_string(partition.leader_id.value);
  }
  return text;
}

TEST(MetadataViews, EachPartitionHasItsHighestEpoch) {
  const MetadataView one = view(1, {1, 2}, {topic("a", {{1, 5}, {1, 0}})});
  const MetadataView two = view(2, {1, 2}, {topic("a", {{2, 4}, {2, 1}})});
  EXPECT_EQ(leaders_in(merge_views({one, two})), "a12");
  EXPECT_EQ(leaders_in(merge_views({two, one})), "a12");
}

TEST(MetadataViews, AFencedBrokerHidesNothingAndRevivesNothing) {
  const MetadataView current = view(
      1, {1, 3}, {topic("grown", {{1, 0}, {3, 0}}), topic("new", {{3, 0}}), topic("recreated", {{1, 0}}, 2)});
  MetadataView fenced = view(
      2, {1, 2, 3}, {topic("deleted", {{2, 0}}), topic("grown", {{1, 0}}), topic("recreated", {{2, 9}})});
  for (const Address& reached_as : {broker_at(2), Address{"bootstrap", 9092}}) {
    fenced.from = reached_as;
    for (const MetadataView& merged : {merge_views({fenced, current}), merge_views({current, fenced})}) {
      EXPECT_EQ(leaders_in(merged), "grown13new3recreated1");
      EXPECT_EQ(merged.from, current.from);
    }
  }
}

TEST(MetadataViews, AFencedBrokerThatLacksANewOneIsNotNewer) {
  const MetadataView merged = merge_views({view(3, {1, 3}, {}), view(2, {1, 2}, {})});
  EXPECT_EQ(merged.from, broker_at(3));
}

TEST(MetadataViews, WhatAnyEqualKnowsExists) {
  const MetadataView first =
      view(1, {1, 2}, {topic("a", {{1, 0}}), {ErrorCode::unknown_topic_or_partition, "b"}});
  const MetadataView merged = merge_views(
      {first, view(2, {1, 2}, {topic("c", {{2, 0}}), topic("b", {{2, 0}}), topic("a", {{1, 0}, {2, 0}})})});
  EXPECT_EQ(leaders_in(merged), "a12b2c2");
  EXPECT_EQ(merged.from, first.from);
}

TEST(MetadataViews, AnotherClusterCountsForNothing) {
  MetadataView stranger = view(2, {2}, {topic("a", {{2, 7}})});
  stranger.response.cluster_id = "other";
  EXPECT_EQ(leaders_in(merge_views({view(1, {1, 2}, {topic("a", {{1, 0}})}), stranger})), "a1");
}

TEST(MetadataViews, NeighboursAreInDifferentRacks) {
  std::vector<protocol::MetadataResponse::Broker> brokers;
  for (const int id : {1, 2, 3, 4, 5})
    brokers.push_back({BrokerId{id}, "broker", id, id <= 3 ? "east" : "west"});
  EXPECT_EQ(across_racks(brokers),
            (std::vector{broker_at(1), broker_at(4), broker_at(2), broker_at(5), broker_at(3)}));
}

}  // namespace
}  // namespace twinlog::client
