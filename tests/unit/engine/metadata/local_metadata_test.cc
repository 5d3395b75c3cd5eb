#include "engine/metadata/local_metadata.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/binary.h"
#include "common/records/crc32c.h"
#include "engine/metadata/controller.h"
#include "tests/unit/support/memory_disk.h"
#include "tests/unit/support/tasks.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Standalone : testing::Test {
  Standalone() {
    for (const Path& directory : directories) disk.make_directory(directory);
    disk.sync_directory("/");
    restart();
  }
  void restart() {
    metadata.reset();
    NodeDirectories own{disk, directories, settings};
    store = await(open_local_metadata(own));
    metadata = std::make_unique<Metadata>(settings, *store);
    io::run_to_end(metadata->catch_up());
  }
  ErrorCode create(const std::string& name) { return await(metadata->ensure_topic(name)).error; }
  [[nodiscard]] bool has(const std::string& name) const {
    return metadata->image().find_topic(name) != nullptr;
  }
  ErrorCode set_default(const std::string& key, const std::string& value) {
    const std::vector<ConfigEdit> edits{{key, value}};
    const Metadata::Decide alter = [&](const Controller& controller) {
      return controller.alter_configs({protocol::ConfigResourceType::broker, ""}, edits, OtherKeys::kept);
    };
    return await(metadata->change(alter)).error;
  }
  void expect_refusal(const std::string& words) {
    EXPECT_THAT([&] { restart(); }, ThrowsMessage<Error>(HasSubstr(words)));
  }

  const Path log_file = "/a/metadata.log";
  MemoryDisk disk;
  std::vector<Path> directories{"/a", "/b"};
  Settings settings;
  std::unique_ptr<MetadataStore> store;
  std::unique_ptr<Metadata> metadata;
};

TEST_F(Standalone, ASeenEntryThatALossOfPowerHasCutShortIsUnknown) {
  NodeDirectories own{disk, directories, settings};
  own.note_seen_entry({MetadataOffset{137}, 5});
  ASSERT_EQ(own.seen_entry().offset, MetadataOffset{137});
  const std::shared_ptr<File> file = disk.open("/a/twinlog.seen");
  file->truncate(file->size() - 2);
  EXPECT_EQ(own.seen_entry().offset, MetadataEntryId{}.offset);
}

TEST_F(Standalone, WhatWasAcknowledgedSurvivesALossOfPowerAtAnyStep) {
  std::vector<std::string> acknowledged;
  const std::string cluster = metadata->cluster_id();
  for (int seed = 0; seed < 400; ++seed) {
    disk.fail_after(seed % 13);
    set_default("filler",
                std::string(30'000, static_cast<char>('a' + (seed % 26))));  // Brings compaction on.
    if (const std::string name = std::to_string(seed); create(name) == ErrorCode::none)
      acknowledged.push_back(name);
    disk.lose_power_partly(static_cast<std::uint64_t>(seed));
    restart();
    for (const std::string& name : acknowledged) ASSERT_TRUE(has(name)) << name << " after seed " << seed;
  }
  EXPECT_GT(acknowledged.size(), 200);
  EXPECT_EQ(metadata->cluster_id(), cluster);
  EXPECT_LT(disk.open(log_file)->size(), 2 << 20);
}

TEST_F(Standalone, AFullDiskRefusesChangesUntilThereIsRoom) {
  disk.set_capacity(disk.used_bytes() + 20);
  EXPECT_EQ(create(std::string(100, 'x')), ErrorCode::kafka_storage_error);
  EXPECT_FALSE(await(metadata->next_producer_id()).known());
  disk.set_capacity({});
  EXPECT_EQ(create("t"), ErrorCode::none);
  restart();
  EXPECT_EQ(metadata->image().topics().size(), 1);
}

TEST_F(Standalone, AnEntryWhoseSyncFailedLeavesNoHoleAfterARestart) {
  disk.fail_next_sync("metadata.log", false);
  EXPECT_EQ(create("refused"), ErrorCode::kafka_storage_error);
  restart();
  EXPECT_EQ(create("later"), ErrorCode::none);
  disk.lose_power();
  restart();
  EXPECT_TRUE(has("later"));
  EXPECT_FALSE(has("refused"));
}

TEST_F(Standalone, ATornTailIsCut) {
  create("kept");
  create("torn");
  const auto file = disk.open(log_file);
  file->truncate(file->size() - 3);
  restart();
  create("later");
  restart();
  EXPECT_TRUE(has("kept") && has("later"));
  EXPECT_FALSE(has("torn"));
}

TEST_F(Standalone, DamageToAnyByteBeforeTheLastEntryIsRefusedAndLeftAlone) {
  create("first");
  const std::string guarded = read_file(disk, log_file);
  create("last");
  const std::string whole = read_file(disk, log_file);
  for (std::size_t position = 0; position < guarded.size(); ++position) {
    std::string damaged = whole;
    damaged[position] ^= 0x40;
    replace_file(disk, log_file, damaged);
    expect_refusal(position >= 8 && position < 12 ? "run a newer release" : "is damaged at byte");
    EXPECT_EQ(read_file(disk, log_file), damaged);
  }
}

TEST_F(Standalone, AFileOfFormat1IsRefusedAndLeftAlone) {
  std::string file = read_file(disk, log_file);
  file[11] = 1;
  replace_file(disk, log_file, file);
  expect_refusal("is in format 1, which no release of Twinlog wrote");
  EXPECT_EQ(read_file(disk, log_file), file);
}

TEST_F(Standalone, ARunIsIntactUnlessTheMachineRestartedBeforeItClosed) {
  NodeDirectories own{disk, directories, settings};
  EXPECT_FALSE(own.last_run().intact);
  own.note_run(BrokerEpoch{5}, 0, false);
  EXPECT_TRUE(own.last_run().intact);
  disk.lose_power();
  EXPECT_FALSE(own.last_run().intact);
  own.note_run(BrokerEpoch{6}, 0, true);
  disk.lose_power();
  EXPECT_TRUE(own.last_run().intact);
  EXPECT_EQ(own.last_run().epoch, BrokerEpoch{6});
  EXPECT_FALSE((NodeDirectories{disk, {"/a"}, settings}.last_run().intact));
}

TEST_F(Standalone, ProducerIdsAreNeverGivenTwice) {
  ProducerId last;
  for (int i = 0; i < producer_id_block + 5; ++i) {
    if (i == producer_id_block + 2) restart();
    const ProducerId next = await(metadata->next_producer_id());
    ASSERT_GT(next, last);
    last = next;
  }
}

TEST_F(Standalone, TheDirectoriesMayBeReorderedButNotLostOrMixed) {
  create("t");
  directories = {"/b", "/a"};
  restart();
  EXPECT_TRUE(has("t"));

  directories = {"/b"};
  expect_refusal("no directory of log.dirs holds metadata.log");
  directories = {"/a"};
  settings.node_id = BrokerId{2};
  expect_refusal("set node.id=1");
  settings = {.cluster_id = "other"};
  expect_refusal("not other");
}

TEST_F(Standalone, ListenersHearOfNewTopicsAndOfDefaultsThatReachThem) {
  std::vector<std::string> heartbeat;
  metadata->subscribe([&](const Topic* before, const Topic* after) {
    heartbeat.push_back(fmt::format("{} {}", before == nullptr ? "new" : "changed",
                                    metadata->config_of(*after).max_message_bytes));
  });
  create("t");
  set_default("message.max.bytes", "77");
  EXPECT_THAT(heartbeat, testing::ElementsAre("new 1048588", "changed 77"));
}

}  // namespace
}  // namespace twinlog::engine
