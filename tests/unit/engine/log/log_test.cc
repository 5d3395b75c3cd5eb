#include "log_rig.h"
#include "tests/unit/support/errors.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

struct LogTest : testing::Test, LogRig {
  std::vector<std::int64_t> bases() {
    std::vector<std::int64_t> offsets;
    for (const SegmentSummary& segment : log->segments()) offsets.push_back(segment.base_offset.value);
    return offsets;
  }
};

TEST_F(LogTest, RollsWhenASegmentIsFull) {
  fill(25);
  EXPECT_THAT(bases(), ElementsAre(0, 10, 20));
  EXPECT_EQ(disk.open("/t-0/00000000000000000010.log")->size(), 10 * batch_size);
}

TEST_F(LogTest, RollsByTheTimesOfItsRecords) {
  config.segment_time = 2ms;
  open();
  fill(7);
  EXPECT_THAT(bases(), ElementsAre(0, 3, 6));
}

TEST_F(LogTest, ReadsWholeBatchesAndAlwaysTheFirst) {
  fill(12);
  EXPECT_THAT(read(3, (3 * batch_size) - 1), ElementsAre(3, 4));
  EXPECT_THAT(read(3, 1), ElementsAre(3));
  EXPECT_THAT(read(8), ElementsAre(8, 9));
  EXPECT_THAT(read(12), IsEmpty());
  EXPECT_EQ(log->read({Offset{3}, Offset{12}, 1, false}).size, 0);
  EXPECT_EQ(log->read({Offset{3}, Offset{5}}).size, 2 * batch_size);
}

TEST_F(LogTest, IndexesHaveKafkasLayout) {
  fill(4);
  log->sync(Log::Sync::checkpoint);
  using namespace std::string_literals;
  EXPECT_EQ(read_file(disk, files(0).offset_index), "\0\0\0\3\0\0\x01\xfe"s);        // Offset 3, byte 510.
  EXPECT_EQ(read_file(disk, files(0).time_index), "\0\0\0\0\0\0\x03\xeb\0\0\0\3"s);  // Time 1003, offset 3.
}

TEST_F(LogTest, AppendsAtGivenOffsetsWithGapsOfAnySize) {
  constexpr std::int64_t far = std::int64_t{1} << 40;
  for (const std::int64_t offset : {std::int64_t{5}, std::int64_t{100}, far}) {
    log->append(batch_at(Offset{offset}, 2, "v", at(1)), at(0));
  }
  EXPECT_THROW(log->append(batch_at(Offset{far + 1}, 1, "v", at(1)), at(0)), Error);
  open(true);
  EXPECT_THAT(read(0), ElementsAre(5, 100));
  EXPECT_THAT(read(102), ElementsAre(far));
}

TEST_F(LogTest, RetentionByTimeCanEmptyTheLogAndKeepsItsEnd) {
  config.retention_time = 100ms;
  open();
  fill(25);
  log->expire(at(1110), log->end_offset());
  EXPECT_EQ(log->start_offset(), Offset{10});
  log->expire(at(5000), Offset{24});
  EXPECT_EQ(log->start_offset(), Offset{20});
  log->expire(at(5000), log->end_offset());
  log->sync(Log::Sync::checkpoint);
  open();
  EXPECT_THAT(bases(), ElementsAre(25));
  EXPECT_FALSE(disk.exists(files(20).log));
}

TEST_F(LogTest, RetentionBySizeKeepsAtLeastThatMuch) {
  config.retention_bytes = 6 * batch_size;
  open();
  fill(25);
  log->expire(at(0), log->end_offset());
  EXPECT_THAT(bases(), ElementsAre(10, 20));
}

TEST_F(LogTest, RetentionSparesATopicThatIsOnlyCompacted) {
  config.cleanup_policy = {.remove = false, .compact = true};
  config.retention_bytes = 0;
  open();
  fill(25);
  log->expire(at(1'000'000'000'000), log->end_offset());
  EXPECT_EQ(log->start_offset(), Offset{0});
}

TEST_F(LogTest, AFullDiskRefusesAppendsServesReadsAndIsFreedByRetention) {
  config.retention_bytes = 10 * batch_size;
  open();
  fill(25);
  disk.set_capacity(disk.used_bytes() + 50);
  EXPECT_THAT([&] { fill(1); }, throws(ErrorKind::disk));
  EXPECT_EQ(disk.open(files(20).log)->size(), 5 * batch_size);
  EXPECT_THAT(read(23), ElementsAre(23, 24));

  log->expire(at(0), log->end_offset());
  EXPECT_THAT([&] { log->sync(Log::Sync::checkpoint); }, throws(ErrorKind::disk));
  fill(1);
  open();
  EXPECT_EQ(log->start_offset(), Offset{10});
  EXPECT_THAT(read(23), ElementsAre(23, 24, 25));
}

TEST_F(LogTest, TheNewestRecordIsNotAHiddenOne) {
  log->append(batch_at(Offset{0}, 1, "v", at(9000)), at(0));
  fill(3);
  EXPECT_EQ(log->find_newest()->offset, Offset{0});
  log->advance_start(Offset{1});
  EXPECT_EQ(log->find_newest()->offset, Offset{3});
}

TEST(LeaderEpochs, TellsWhereEachEpochEnded) {
  LeaderEpochs epochs;
  epochs.note(LeaderEpoch{1}, Offset{0});
  epochs.note(LeaderEpoch{1}, Offset{4});
  epochs.note(LeaderEpoch{2}, Offset{10});  // It wrote nothing.
  epochs.note(LeaderEpoch{4}, Offset{10});
  const Offset end{15};
  EXPECT_EQ(epochs.end_of(LeaderEpoch{0}, end), (EpochEnd{LeaderEpoch{0}, Offset{0}}));
  EXPECT_EQ(epochs.end_of(LeaderEpoch{3}, end), (EpochEnd{LeaderEpoch{1}, Offset{10}}));
  EXPECT_EQ(epochs.end_of(LeaderEpoch{4}, end), (EpochEnd{LeaderEpoch{4}, end}));
  EXPECT_EQ(epochs.end_of(LeaderEpoch{5}, end), EpochEnd{});
  EXPECT_EQ(epochs.at(Offset{9}), LeaderEpoch{1});
  EXPECT_EQ(epochs.at(Offset{10}), LeaderEpoch{4});
}

}  // namespace
}  // namespace twinlog::engine
