#include "engine/metadata/metadata.h"
#include "partition_rig.h"

namespace twinlog::engine {
namespace {

using testing::ElementsAre;

struct FailedSync : testing::Test, PartitionRig {
  FailedSync() {
    spec.config.flush_messages = 1;
    start();
    EXPECT_EQ(produce("a=1"), ErrorCode::none);
  }

  ErrorCode produce(const std::string& text) {
    return await(partition->committed(write({text}), Instant::max()));
  }

  Texts read_after_power_loss() {
    disk.lose_power();
    start();
    await(partition->sync(Log::Sync::data));
    return read();
  }
};

TEST_F(FailedSync, TheDataIsWrittenAgainBeforeAnythingIsAcknowledged) {
  disk.fail_next_sync(".log", false);
  EXPECT_EQ(produce("b=1"), ErrorCode::kafka_storage_error);
  EXPECT_EQ(produce("c=1"), ErrorCode::none);
  EXPECT_THAT(read_after_power_loss(), ElementsAre("a=1", "b=1", "c=1"));
}

TEST_F(FailedSync, ARestartedProcessWritesItAgainToo) {
  disk.fail_next_sync(".log", false);
  EXPECT_EQ(produce("b=1"), ErrorCode::kafka_storage_error);
  start();
  EXPECT_TRUE(partitions->has_lost_records());
  EXPECT_EQ(produce("c=1"), ErrorCode::none);
  EXPECT_THAT(read_after_power_loss(), ElementsAre("a=1", "b=1", "c=1"));
  EXPECT_FALSE(partitions->has_lost_records());
}

TEST_F(FailedSync, EverySegmentSinceTheLastGoodSyncIsCovered) {
  spec.config = {.segment_bytes = 200};
  start();
  for (const char* text : {"b=1", "c=1", "d=1", "e=1", "f=1"}) write({text});
  disk.fail_next_sync("2.log", false);
  EXPECT_FALSE(await(partition->sync(Log::Sync::checkpoint)));
  EXPECT_TRUE(partition->refuses_writes());
  EXPECT_TRUE(await(partition->sync(Log::Sync::checkpoint)));
  EXPECT_THAT(read_after_power_loss(), ElementsAre("a=1", "b=1", "c=1", "d=1", "e=1", "f=1"));
}

TEST_F(FailedSync, DataThatThePageCacheHasDroppedStopsTheBrokerAndIsTruncated) {
  disk.fail_next_sync(".log", true);
  EXPECT_EQ(produce("b=1"), ErrorCode::kafka_storage_error);
  EXPECT_EQ(produce("c=1"), ErrorCode::kafka_storage_error);
  EXPECT_THAT([&] { io::run_to_end(partitions->run_flusher()); },
              testing::ThrowsMessage<FatalError>(testing::HasSubstr("has lost records from offset 1")));
  EXPECT_FALSE(partitions->close());
  start();
  EXPECT_TRUE(partitions->has_lost_records());
  EXPECT_EQ(produce("d=1"), ErrorCode::none);
  EXPECT_THAT(read_after_power_loss(), ElementsAre("a=1", "d=1"));
}

}  // namespace
}  // namespace twinlog::engine
