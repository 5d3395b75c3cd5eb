#include "tests/unit/engine/replica/partition_rig.h"

namespace twinlog::engine {
namespace {

struct MoveTest : testing::Test, PartitionRig {
  MoveTest() {
    directories = {"/a", "/b"};
    spec.config.segment_bytes = 200;
    start();
    for (int count = 0; count < 10; ++count) append();
  }

  void append() {
    const std::string text = fmt::format("k={}", written.size());
    const auto sequence = static_cast<std::int32_t>(written.size());
    if (write({text}, stamp(1, 0, sequence)).error == ErrorCode::none) written.push_back(text);
  }

  Task<std::int64_t> append_and_pace(int pieces_left) {
    if (pieces_left > 0) append();
    co_return 150;
  }

  // False if the disk failed.
  bool move_while_appending() {
    int pieces_left = 4;
    const Replica::MovePace pace = [&](const LogCopy&, std::int64_t) {
      return append_and_pace(pieces_left--);
    };
    try {
      return io::run_to_end(partition->move_to("/b", pace)).has_value();
    } catch (const Error&) {
      return false;
    }
  }

  Texts written;
};

TEST_F(MoveTest, KeepsRecordsAndProducersAndGoesOnInTheNewDirectory) {
  ASSERT_TRUE(move_while_appending());
  EXPECT_EQ(partition->directory(), "/b/t-0");
  EXPECT_FALSE(disk.exists("/a/t-0"));
  append();
  EXPECT_EQ(written.size(), 15);
  EXPECT_EQ(read(), written);
  start();
  EXPECT_EQ(read(), written);
  EXPECT_TRUE(write({"k=14"}, stamp(1, 0, 14)).is_duplicate);
}

TEST_F(MoveTest, ACancelledMoveLeavesNoCopy) {
  const Replica::MovePace cancel = [](const LogCopy& copy, std::int64_t) -> Task<std::int64_t> {
    co_return copy.size() > 0 ? 0 : 100;
  };
  EXPECT_EQ(io::run_to_end(partition->move_to("/b", cancel)), std::nullopt);
  EXPECT_THAT(disk.list("/b/twinlog.future"), testing::IsEmpty());
  EXPECT_EQ(read(), written);
}

TEST_F(MoveTest, APartitionThatIsNotHereYetIsCreatedWhereItWasAskedFor) {
  EXPECT_EQ(partitions->request_move(spec.name, "/c"), ErrorCode::log_dir_not_found);
  spec.name.partition = 1;
  EXPECT_EQ(partitions->request_move(spec.name, "/a"), ErrorCode::replica_not_available);
  partitions->open(spec);
  EXPECT_EQ(partitions->find(spec.name)->directory(), "/a/t-1");
}

struct MoveRun : MoveTest {
  void TestBody() override {}
};

TEST(MoveCrash, AtAnyStepAKillLosesNothingAndAPowerLossNothingThatWasSynced) {
  for (const bool loses_power : {false, true}) {
    std::set<Path> places;
    for (int step = 0;; ++step) {
      MoveRun run;
      ASSERT_TRUE(io::run_to_end(run.partition->sync(Log::Sync::checkpoint)));
      run.disk.fail_after(step);
      run.move_while_appending();
      const bool has_ended = run.partition->directory() == "/b/t-0";
      run.partition.reset();
      run.partitions.reset();
      run.disk.fail_after(std::nullopt);
      if (loses_power) run.disk.lose_power();
      run.start();
      const PartitionRig::Texts found = run.read();
      ASSERT_GE(found.size(), 10) << step;
      if (loses_power) run.written.resize(found.size());
      ASSERT_EQ(found, run.written) << step;
      places.insert(run.partition->directory());
      if (has_ended) break;
    }
    EXPECT_THAT(places, testing::ElementsAre("/a/t-0", "/b/t-0"));
  }
}

}  // namespace

}  // namespace twinlog::engine
