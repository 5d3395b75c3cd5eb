#include "engine/groups/group_coordinator.h"

#include <gtest/gtest.h>

#include "engine/metadata/controller.h"
#include "engine/metadata/local_metadata.h"
#include "engine/replica/partitions.h"
#include "tests/unit/support/memory_disk.h"
#include "tests/unit/support/tasks.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

Task<> create_topics(Metadata& metadata) {
  co_await metadata.catch_up();
  co_await metadata.ensure_topic("orders");
  co_await metadata.ensure_topic(std::string{offsets_topic});
}

// A coordinator on real partitions, on a disk in memory.
class GroupCoordinatorTest : public testing::Test {
 protected:
  GroupCoordinatorTest() {
    DataDirectory::open_all(disk, {"/data"});
    NodeDirectories directories{disk, {"/data"}, {}};
    store = await(open_local_metadata(directories));
    metadata = std::make_unique<Metadata>(Settings{}, *store);
    io::run_to_end(create_topics(*metadata));
    crash();
  }

  void crash() {
    coordinator.reset();
    partitions.reset();
    partitions.emplace(disk, DataDirectory::open_all(disk, {"/data"}), metadata->config().storage,
                       Partitions::WasRemoved{});
    const Topic& topic = *metadata->image().find_topic(offsets_topic);
    partitions->open({stored_in, topic.id, metadata->config_of(topic), metadata->node_id(), topic.at(0)});
    partitions->finish_opening();
    io::run_to_end(partitions->recover());
    coordinator.emplace(*metadata, *partitions);
  }

  ErrorCode commit(std::int64_t offset, records::ProducerStamp producer = {},
                   const std::string& group = "g") {
    const GroupCoordinator::Change decide = [&](GroupShard& groups, Step& step) {
      groups.commit(group, {}, {{{"orders", 0}, {.offset = Offset{offset}}}}, step);
    };
    return await(coordinator->change(group, decide, producer));
  }

  void look(const GroupCoordinator::Query& query) {
    EXPECT_EQ(await(coordinator->query("g", query)), ErrorCode::none);
  }

  std::int64_t offset() {
    Offset found;
    look([&](const GroupShard& groups, const Step& step) {
      for (const auto& topic : groups.fetch({.group_id = "g"}, false, step).topics) {
        found = topic.partitions.at(0).committed_offset;
      }
    });
    return found.value;
  }

  ErrorCode join(const std::string& member, std::vector<std::string> topics = {"orders"}) {
    const protocol::ConsumerGroupHeartbeatRequest request{.group_id = "g",
                                                          .member_id = member,
                                                          .rebalance_timeout_ms = 1000,
                                                          .subscribed_topic_names = std::move(topics)};
    const GroupCoordinator::Change decide = [&](GroupShard& groups, Step& step) {
      groups.heartbeat(request, {}, step);
    };
    return await(coordinator->change("g", decide));
  }

  std::size_t member_count() {
    std::size_t count = 0;
    look([&](const GroupShard& groups, const Step& step) {
      count = groups.find<ConsumerGroup>("g")->describe(step).members.size();
    });
    return count;
  }

  const TopicPartition stored_in{std::string{offsets_topic}, 0};
  MemoryDisk disk;
  std::unique_ptr<MetadataStore> store;
  std::unique_ptr<Metadata> metadata;
  std::optional<Partitions> partitions;
  std::optional<GroupCoordinator> coordinator;
};

TEST_F(GroupCoordinatorTest, FullDiskRefusesCommitsButServesOffsetsAndRecovers) {
  commit(5);
  disk.set_capacity(disk.used_bytes() + 10);
  EXPECT_EQ(commit(6), ErrorCode::not_coordinator);
  EXPECT_EQ(offset(), 5);
  disk.set_capacity(std::nullopt);
  EXPECT_EQ(commit(7), ErrorCode::none);
  crash();
  EXPECT_EQ(offset(), 7);
}

TEST_F(GroupCoordinatorTest, MemberThatCannotBeStoredIsForgotten) {
  commit(5);
  join("a");
  disk.set_capacity(disk.used_bytes());
  EXPECT_EQ(join("b"), ErrorCode::coordinator_not_available);
  EXPECT_EQ(member_count(), 1U);
  EXPECT_EQ(offset(), 5);
}

TEST_F(GroupCoordinatorTest, MembersMayTakeMoreRoomThanAProducersBatch) {
  std::vector<std::string> topics;
  for (int number = 0; number < 10'000; ++number)
    topics.push_back(std::string(200, 't') + std::to_string(number));
  EXPECT_EQ(join("a", topics), ErrorCode::none);
  crash();
  EXPECT_EQ(member_count(), 1U);
}

TEST_F(GroupCoordinatorTest, IdTooLongToStoreIsRefused) {
  EXPECT_EQ(commit(5, {}, std::string(40'000, 'g')), ErrorCode::invalid_commit_offset_size);
  EXPECT_EQ(commit(6), ErrorCode::none);
}

TEST_F(GroupCoordinatorTest, MarkersDecideOffsetsBothLiveAndInAReplay) {
  const records::ProducerStamp producer{ProducerId{3}, ProducerEpoch{0}};
  for (const bool committed : {true, false}) {
    commit(committed ? 5 : 9, producer);
    crash();
    EXPECT_EQ(offset(), committed ? -1 : 5);
    partitions->append_marker(stored_in, {producer.id, producer.epoch, committed}, wall_now());
    EXPECT_EQ(offset(), 5);
    crash();
    EXPECT_EQ(offset(), 5);
  }
}

TEST_F(GroupCoordinatorTest, ALargePartitionLoadsOffTheLoopAndMissesNoMarker) {
  const records::ProducerStamp producer{ProducerId{3}, ProducerEpoch{0}};
  for (const char letter : {'a', 'b', 'c'}) commit(1, {}, std::string(30'000, letter));
  commit(5, producer);
  PartitionSpec spec = partitions->find(stored_in)->spec();
  ++spec.registration.leader_epoch.value;
  partitions->open(spec);

  const std::string group = "g";
  const GroupCoordinator::Query nothing = [](const GroupShard&, const Step&) {};
  const auto load = [&]() -> Task<> {
    ErrorCode error = co_await coordinator->query(group, nothing);
    co_await io::yield();
    EXPECT_EQ(error, ErrorCode::coordinator_load_in_progress);
    partitions->append_marker(stored_in, {producer.id, producer.epoch, true}, wall_now());
    while (error == ErrorCode::coordinator_load_in_progress) {
      co_await io::yield();
      error = co_await coordinator->query(group, nothing);
    }
  };
  io::run_to_end(load());
  EXPECT_EQ(offset(), 5);
}

TEST_F(GroupCoordinatorTest, GroupHasItsOwnSessionTimeout) {
  const auto set = [&](const std::string& milliseconds) {
    const std::vector<ConfigEdit> edits{{"consumer.session.timeout.ms", milliseconds}};
    return metadata->controller().alter_configs({protocol::ConfigResourceType::group, "g"}, edits,
                                                OtherKeys::kept);
  };
  EXPECT_EQ(set("5000").outcome.error, ErrorCode::invalid_config);  // No longer than between heartbeats.
  const Metadata::Decide lengthen = [&](const Controller&) { return set("86400000"); };
  const auto apply = [&]() -> Task<> { co_await metadata->change(lengthen); };
  io::run_to_end(apply());
  join("a");
  crash();
  look([](const GroupShard& groups, const Step& step) {
    EXPECT_GT(groups.next_tick(), step.now + std::chrono::hours{23});
  });
}

}  // namespace
}  // namespace twinlog::engine
