#include "partition_rig.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

struct PartitionTest : testing::Test, PartitionRig {
  PartitionTest() { start(); }
  ErrorCode committed(const Appended& appended) {
    return await(partition->committed(appended, Instant::max()));
  }
};

TEST_F(PartitionTest, TheLastFiveBatchesAreKnownAgainAfterAKillOrACleanStop) {
  for (int sequence = 0; sequence < 6; ++sequence) write({"k=v"}, stamp(1, 0, sequence));
  for (const bool clean : {false, true}) {
    if (clean) partitions->close();
    start();
    const Appended repeated = write({"k=v"}, stamp(1, 0, 1));
    EXPECT_TRUE(repeated.is_duplicate);
    EXPECT_EQ(repeated.base_offset, Offset{1});
    EXPECT_EQ(write({"k=v"}, stamp(1, 0, 0)).error, ErrorCode::out_of_order_sequence_number);
    EXPECT_EQ(write({"k=v"}, stamp(1, 0, 7)).error, ErrorCode::out_of_order_sequence_number);
    EXPECT_EQ(partition->end_offset(), Offset{6});
  }
}

TEST_F(PartitionTest, AProducerExpiresByTheClockAndNotByItsRecords) {
  write({"k=v"}, stamp(1, 0, 0));
  write({"k=v"}, stamp(2, 0, 0), true);
  partition->sweep(now + 1000h, 24h);
  EXPECT_EQ(partition->producers().all().size(), 2);
  partition->sweep(now + 1024h, 24h);
  EXPECT_THAT(partition->producers().all(), ElementsAre(testing::Key(ProducerId{2})));
}

TEST_F(PartitionTest, AnOpenTransactionHoldsReadersBackAndAnAbortedOneIsHidden) {
  write({"a=1"});
  write({"b=aborted"}, stamp(1, 0, 0), true);
  write({"c=1"}, stamp(2, 0, 0), true);
  mark(2, 0, true);
  EXPECT_EQ(partition->high_watermark(), Offset{4});
  EXPECT_EQ(partition->last_stable_offset(), Offset{1});
  EXPECT_EQ(write({"x=1"}, stamp(1, 0, 1)).error, ErrorCode::invalid_txn_state);

  partitions->close();
  start();
  EXPECT_THAT(read(), ElementsAre("a=1"));
  mark(1, 1, false);
  EXPECT_EQ(write({"x=1"}, stamp(1, 0, 1), true).error, ErrorCode::invalid_producer_epoch);
  start();
  EXPECT_THAT(read(), ElementsAre("a=1", "c=1"));
  EXPECT_THAT(read(1), ElementsAre("a=1", "c=1"));
}

TEST_F(PartitionTest, ATransactionIsUnstableOnAFollowerAndANewLeaderUntilItsMarkerIsCommitted) {
  write({"a=1"}, stamp(1, 0, 0), true);
  spec.registration = {.leader = BrokerId{2},
                       .leader_epoch = LeaderEpoch{1},
                       .replicas = {BrokerId{1}, BrokerId{2}},
                       .isr = {BrokerId{1}, BrokerId{2}}};
  partition->configure(spec);
  records::Batch marker = records::marker_batch({ProducerId{1}, ProducerEpoch{0}, true}, now);
  records::BatchHeader header = marker.header();
  header.base_offset = Offset{1};
  header.leader_epoch = LeaderEpoch{1};
  marker.rewrite_header(header);
  partition->append_as_follower(marker.bytes(), Offset{0}, Offset{1});
  EXPECT_EQ(partition->last_stable_offset(), Offset{0});

  spec.registration.leader = BrokerId{1};
  spec.registration.leader_epoch = LeaderEpoch{2};
  partition->configure(spec);
  EXPECT_EQ(partition->last_stable_offset(), Offset{0});

  spec.registration.isr = {BrokerId{1}};
  partition->configure(spec);
  EXPECT_EQ(partition->last_stable_offset(), Offset{2});
}

TEST_F(PartitionTest, WhatTheFlushSettingsCoverSurvivesALossOfPower) {
  spec.config.flush_messages = 2;
  start();
  EXPECT_EQ(committed(write({"a=1"})), ErrorCode::none);
  const Appended second = write({"b=1"});
  EXPECT_EQ(partition->high_watermark(), Offset{1});
  EXPECT_EQ(committed(second), ErrorCode::none);
  EXPECT_EQ(committed(write({"c=1"})), ErrorCode::none);
  disk.lose_power();
  start();
  EXPECT_THAT(read(), ElementsAre("a=1", "b=1"));
}

TEST_F(PartitionTest, FlushMsMakesASyncDue) {
  spec.config.flush_time = 1s;
  start();
  write({"a=1"});
  EXPECT_EQ(partition->sync_due(now + 999ms, false), std::nullopt);
  EXPECT_EQ(partition->sync_due(now + 1s, false), Log::Sync::data);
}

TEST_F(PartitionTest, AFailedSyncIsNotAcknowledged) {
  spec.config.flush_messages = 1;
  start();
  const Appended appended = write({"a=1"});
  disk.fail_after(0);
  EXPECT_EQ(committed(appended), ErrorCode::kafka_storage_error);
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(PartitionTest, AFullDiskRefusesWritesServesReadsAndRecovers) {
  write({"a=1"}, stamp(1, 0, 0));
  disk.set_capacity(disk.used_bytes() + 10);
  EXPECT_EQ(write({"b=1"}, stamp(1, 0, 1)).error, ErrorCode::kafka_storage_error);
  partitions->close();
  start();
  EXPECT_THAT(read(), ElementsAre("a=1"));
  disk.set_capacity(std::nullopt);
  EXPECT_FALSE(write({"b=1"}, stamp(1, 0, 1)).is_duplicate);
  EXPECT_THAT(read(), ElementsAre("a=1", "b=1"));
}

TEST_F(PartitionTest, DeletingRecordsIsDurableAndWorksOnAFullDisk) {
  spec.config.segment_bytes = 2000;
  spec.config.retention_time = -1ms;
  start();
  for (const char* key : {"a", "b", "c"})
    write({key + ("=" + std::string(1500, 'x'))}, stamp(1, 0, *key - 'a'));
  disk.set_capacity(disk.used_bytes());
  EXPECT_EQ(await(partition->delete_records_before(Offset{4}, Instant::max())),
            ErrorCode::offset_out_of_range);
  EXPECT_EQ(await(partition->delete_records_before(Offset{3}, Instant::max())), ErrorCode::none);
  disk.lose_power();
  start();
  EXPECT_EQ(partition->fetch(Offset{2}, {}, 1, true).error, ErrorCode::offset_out_of_range);
  EXPECT_EQ(write({"d=1"}, stamp(1, 0, 9)).error, ErrorCode::out_of_order_sequence_number);
}

TEST_F(PartitionTest, ATopicThatIsMadeAgainStartsEmpty) {
  write({"a=1"});
  deleted_topics = {spec.topic_id};
  partitions->remove(spec.name);
  EXPECT_EQ(write({"b=1"}).error, ErrorCode::not_leader_or_follower);
  spec.topic_id = {{2}};
  partitions->open(spec);
  partition = partitions->find(spec.name);
  EXPECT_EQ(write({"c=1"}).base_offset, Offset{0});

  spec.topic_id = {{3}};  // This time a crash came before the removal.
  start();
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_TRUE(disk.exists("/data/t-0.1-stray/00000000000000000000.log"));
}

TEST_F(PartitionTest, NewPartitionsGoToTheEmptiestDirectoryAndOldOnesStay) {
  write({"a=1"});
  directories = {"/more", "/data"};
  start();
  partitions->open({.name = {"t", 1}});
  EXPECT_THAT(read(), ElementsAre("a=1"));
  EXPECT_EQ(partitions->find({"t", 1})->directory(), "/more/t-1");
}

}  // namespace
}  // namespace twinlog::engine
