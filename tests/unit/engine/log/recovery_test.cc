#include "engine/log/data_directory.h"
#include "log_rig.h"
#include "tests/unit/support/errors.h"

namespace twinlog::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Recovery : testing::Test, LogRig {
  // Opens the log, and returns what that logged.
  std::string reopen(bool after_reboot = false) {
    testing::internal::CaptureStderr();
    open(after_reboot);
    return testing::internal::GetCapturedStderr();
  }

  void expect_damage(std::int64_t offset, const char* offsets) {
    EXPECT_THAT([&] { read(offset); }, throws(ErrorKind::damaged, offsets));
  }
};

TEST_F(Recovery, ReadsOnlyWhatFollowsTheCheckpoint) {
  fill(25);
  log->sync(Log::Sync::checkpoint);
  EXPECT_EQ(reopen(), "");
  EXPECT_EQ(state.applied, 0);
  EXPECT_FALSE(log->changed());
  fill(7);
  EXPECT_EQ(reopen(), "");
  EXPECT_EQ(state.applied, 7);
  EXPECT_EQ(state.end, 32);
}

TEST_F(Recovery, CutsATailTornAtAnyByte) {
  for (std::int64_t kept = 1; kept < batch_size; ++kept) {
    fill(3 - static_cast<int>(log->end_offset().value));
    disk.open(files(0).log)->truncate((2 * batch_size) + kept);
    EXPECT_THAT(reopen(), HasSubstr("torn tail"));
    ASSERT_THAT(read(0), ElementsAre(0, 1));
    ASSERT_EQ(disk.open(files(0).log)->size(), 2 * batch_size);
  }
}

TEST_F(Recovery, ABatchInsideATornOneIsNotTakenForARecord) {
  fill(1);
  const std::string inner{batch_at(Offset{7}, 1, "inner", at(1)).bytes().view()};
  log->append(batch_at(Offset{1}, 1, inner + std::string(50, 'x'), at(1)), at(0));
  disk.open(files(0).log)->truncate(log->size() - 20);
  reopen();
  EXPECT_EQ(log->end_offset(), Offset{1});
}

TEST_F(Recovery, DamageToAnyCheckedByteIsReportedAndNeitherCutNorServed) {
  for (const bool checkpointed : {false, true}) {
    for (std::int64_t byte = 0; byte < batch_size; ++byte) {
      if (byte >= 12 && byte < 16) continue;  // The leader epoch, which nothing can check.
      SCOPED_TRACE(byte);
      // A directory each, as a warning that repeats word for word is held back.
      start_in((checkpointed ? "/synced-" : "/unsynced-") + std::to_string(byte));
      fill(6);
      if (checkpointed) log->sync(Log::Sync::checkpoint);
      flip(files(0).log, (2 * batch_size) + byte);
      EXPECT_EQ(reopen().find("offsets 2 to 2 cannot be read") != std::string::npos, !checkpointed);
      ASSERT_THAT(read(0), ElementsAre(0, 1));
      expect_damage(2, "offsets 2 to 2");
      ASSERT_THAT(read(3), ElementsAre(3, 4, 5));
      flip(files(0).log, (2 * batch_size) + byte);
      reopen();
      ASSERT_THAT(read(0), ElementsAre(0, 1, 2, 3, 4, 5));
    }
  }
}

TEST_F(Recovery, DamageAtTheEndOfAnOlderSegmentIsKept) {
  fill(12);
  flip(files(0).log, (10 * batch_size) - 1);
  EXPECT_THAT(reopen(), HasSubstr("offsets 9 to 9"));
  expect_damage(9, "offsets 9 to 9");
  EXPECT_THAT(read(10), ElementsAre(10, 11));
  EXPECT_EQ(disk.open(files(0).log)->size(), 10 * batch_size);
}

TEST_F(Recovery, SyncedDamageIsKeptEvenAfterAReboot) {
  fill(5);
  log->sync(Log::Sync::checkpoint);
  flip(files(0).log, (5 * batch_size) - 1);
  reopen(true);
  EXPECT_EQ(log->end_offset(), Offset{5});
  expect_damage(4, "offsets 4 to 4");
  EXPECT_THAT([&] { log->find_time(at(1004)); }, throws(ErrorKind::damaged));
}

TEST_F(Recovery, DamageWhileRunningIsNoticedOnceTheSegmentHasRested) {
  fill(5);
  log->close_if_idle();
  log->close_if_idle();
  flip(files(0).log, batch_size + 100);
  expect_damage(1, "offsets 1 to 1");
}

TEST_F(Recovery, AMissingSegmentIsDamage) {
  fill(25);
  log->sync(Log::Sync::checkpoint);
  files(10).remove(disk);
  EXPECT_THAT(reopen(), HasSubstr("offsets 10 to 19"));
  expect_damage(12, "offsets 10 to 19");
  EXPECT_THAT(read(24), ElementsAre(24));
}

TEST_F(Recovery, ALogThatLostItsSyncedEndSaysSoAndGoesOn) {
  fill(15);
  log->sync(Log::Sync::checkpoint);
  disk.open(files(10).log)->truncate((4 * batch_size) + 9);
  EXPECT_THAT(reopen(), HasSubstr("has lost its end"));
  EXPECT_EQ(state.end, 14);
  fill(1);
  EXPECT_THAT(read(13), ElementsAre(13, 14));
}

TEST_F(Recovery, ADamagedCheckpointCostsOnlyTime) {
  fill(15);
  log->sync(Log::Sync::checkpoint);
  flip(directory / checkpoint_file, 20);
  EXPECT_THAT(reopen(true), HasSubstr("reading the whole log"));
  EXPECT_EQ(state.applied, 15);
}

TEST_F(Recovery, MissingIndexesAreRebuilt) {
  fill(15);
  log->sync(Log::Sync::checkpoint);
  const std::string offsets = read_file(disk, files(0).offset_index);
  const std::string times = read_file(disk, files(10).time_index);
  disk.remove(files(0).offset_index);
  disk.remove(files(10).time_index);
  reopen();
  EXPECT_EQ(read_file(disk, files(0).offset_index), offsets);
  EXPECT_EQ(read_file(disk, files(10).time_index), times);
}

TEST_F(Recovery, ADamagedIndexNeverChangesAnAnswer) {
  fill(10);
  log->sync(Log::Sync::checkpoint);
  for (const Path& index : {files(0).offset_index, files(0).time_index}) {
    const std::string sound = read_file(disk, index);
    for (std::int64_t byte = 0; byte < std::ssize(sound); ++byte) {
      flip(index, byte, 0x82);
      reopen();
      for (std::int64_t offset = 9; offset >= 0; --offset) {
        ASSERT_THAT(read(offset, 1), ElementsAre(offset));
        ASSERT_EQ(log->find_time(at(1000 + offset))->offset, Offset{offset});
      }
      disk.create(index)->write(0, sound);
    }
  }
}

TEST(DataDirectory, RefusesKafkasAndTouchesNothing) {
  MemoryDisk disk;
  disk.make_directory("/kafka");
  disk.create("/kafka/meta.properties");
  EXPECT_THAT([&] { DataDirectory::open_all(disk, {"/new", "/kafka"}); },
              ThrowsMessage<Error>(HasSubstr("migrate the data by mirror")));
  EXPECT_EQ(disk.list("/kafka").size(), 1);
  EXPECT_FALSE(disk.exists("/new"));
}

TEST(DataDirectory, RefusesASecondUserAndANewerFormat) {
  MemoryDisk disk;
  const auto open = [&] { return DataDirectory::open_all(disk, {"/data/"}); };
  {
    const auto first = open();
    EXPECT_THAT(open, ThrowsMessage<Error>(HasSubstr("in use")));
  }
  replace_file(disk, "/data/twinlog.format", "2\n");
  EXPECT_THAT(open, ThrowsMessage<Error>(HasSubstr("format 2")));
}

TEST(DataDirectory, KnowsARebootFromAKill) {
  MemoryDisk disk;
  DataDirectory::open_all(disk, {"/data"}).front().mark_recovered();
  EXPECT_FALSE(DataDirectory::open_all(disk, {"/data"}).front().after_reboot());
  disk.lose_power_partly(1);
  EXPECT_TRUE(DataDirectory::open_all(disk, {"/data"}).front().after_reboot());
}

}  // namespace
}  // namespace twinlog::engine
