#include <gtest/gtest.h>
#include "engine/metadata/metadata_image.h"

namespace twinlog::engine {
namespace {

// What a broker may delete, by an image that has been through a snapshot.
struct Removals : testing::Test {
  Removals() { image.apply(PartitionsAdded{"t", id, {{.replicas = {one}}}}); }

  void move_to(BrokerId broker, std::int32_t epoch) {
    image.apply(PartitionChanged{{"t", 0}, {.leader_epoch = LeaderEpoch{epoch}, .replicas = {broker}}});
  }

  bool was_removed(const Uuid& topic, std::int32_t partition, BrokerId broker, LeaderEpoch assigned_in = {}) {
    image.replace(decode_records(Bytes{encode_records(image.snapshot())}));
    return image.was_removed(topic, partition, broker, assigned_in);
  }

  const Uuid id{{1}};
  const BrokerId one{1};
  const BrokerId two{2};
  MetadataImage image;
};

TEST_F(Removals, WhatTheImageDoesNotKnowWasNotRemoved) {
  EXPECT_FALSE(was_removed(Uuid{{2}}, 0, one));
  EXPECT_FALSE(was_removed(id, 1, one));
  EXPECT_FALSE(was_removed(id, 0, two));
}

TEST_F(Removals, AMoveCountsOnlyForAReplicaThatIsOlder) {
  move_to(two, 3);
  EXPECT_TRUE(was_removed(id, 0, one));
  EXPECT_FALSE(was_removed(id, 0, one, LeaderEpoch{3}));
  move_to(one, 4);
  EXPECT_FALSE(was_removed(id, 0, one));
  EXPECT_TRUE(was_removed(id, 0, two, LeaderEpoch{3}));
}

TEST_F(Removals, OnlyTheLatestDeletionsAreRemembered) {
  image.apply(TopicRemoved{"t"});
  EXPECT_TRUE(was_removed(id, 0, one));
  for (std::size_t count = 0; count < MetadataImage::max_deleted_topics; ++count) {
    image.apply(PartitionsAdded{"u", Uuid{{2}}});
    image.apply(TopicRemoved{"u"});
  }
  EXPECT_FALSE(was_removed(id, 0, one));
}

}  // namespace
}  // namespace twinlog::engine
