#include <random>

#include "partition_rig.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct CompactedRig : PartitionRig {
  CompactedRig() {
    spec.config.cleanup_policy = {.remove = false, .compact = true};
    spec.config.segment_bytes = 400;
    spec.config.index_interval_bytes = 100;
    spec.config.max_compaction_lag = 1ms;
    spec.config.delete_retention = 1h;
    start();
  }

  void clean(Duration later = 1s, std::int64_t memory_bytes = 1 << 20) {
    now += later;
    io::run_to_end(partition->clean(now, memory_bytes));
  }

  int markers() {
    int count = 0;
    partition->replay([&](const records::Batch& batch) { count += read_marker(batch) ? 1 : 0; });
    return count;
  }
};

struct Compaction : testing::Test, CompactedRig {};

TEST_F(Compaction, KeepsEachKeysLastRecordAtItsOffsetAndCodec) {
  codec = records::Codec::zstd;
  write({"a=1", "b=1", "c=1"});
  write({"a=2", "c=2", "a=3"});
  clean();
  EXPECT_THAT(read(), ElementsAre("b=1", "c=2", "a=3"));
  EXPECT_EQ(partition->find_offset(now - 1h, {}).listed.offset, Offset{1});
  partition->replay(
      [](const records::Batch& batch) { EXPECT_EQ(batch.header().codec, records::Codec::zstd); });
}

TEST_F(Compaction, ATombstoneStaysForItsRetentionAndThenGoesUnprompted) {
  write({"a=1", "b=1"});
  write({"a"});
  clean();
  clean(59min);
  EXPECT_THAT(read(), ElementsAre("b=1", "a"));
  start();
  clean(2min);
  EXPECT_THAT(read(), ElementsAre("b=1"));
  EXPECT_EQ(partition->end_offset(), Offset{3});
}

TEST_F(Compaction, WaitsForTheMinimumLag) {
  spec.config.min_compaction_lag = 1min;
  start();
  write({"a=1", "a=2"});
  clean(59s);
  EXPECT_THAT(read(), ElementsAre("a=1", "a=2"));
  clean(1s);
  EXPECT_THAT(read(), ElementsAre("a=2"));
}

TEST_F(Compaction, NeitherAnOpenNorAnAbortedRecordReplacesACommittedOne) {
  spec.config.segment_bytes = 1000;
  start();
  write({"a=1"}, stamp(1, 0, 0), true);
  mark(1, 0, true);
  write({"a=2"}, stamp(1, 0, 1), true);
  clean();
  mark(1, 0, false);
  write({"b=1"}, stamp(1, 0, 2), true);
  mark(1, 0, true);
  clean();
  EXPECT_EQ(markers(), 3);
  clean(2h);
  EXPECT_EQ(markers(), 2);
  EXPECT_THAT(read(), ElementsAre("a=1", "b=1"));
}

TEST_F(Compaction, KeepsNoEmptyBatchAtTheEndOfASegmentAndTakesTheGapForNoDamage) {
  Texts expected;
  for (int number = 0; number < 40; ++number) {
    const bool stays = number % 10 == 0 || number == 39;
    write({number % 10 == 0 ? fmt::format("k{}=1", number) : "same=1"});
    if (stays) expected.push_back(number == 39 ? "same=1" : fmt::format("k{}=1", number));
  }
  clean();
  partition->replay([](const records::Batch& batch) { EXPECT_GT(batch.header().record_count, 0); });
  EXPECT_EQ(read(1), expected);
  disk.remove("/data/t-0/twinlog.checkpoint");
  disk.sync_directory("/data/t-0");
  disk.lose_power();
  start();
  EXPECT_EQ(read(1), expected);

  disk.open("/data/t-0/00000000000000000000.log")->truncate(0);
  start();
  EXPECT_EQ(partition->fetch(Offset{0}, {}, 1000, true).error, ErrorCode::corrupt_message);
}

TEST_F(Compaction, AFetchEndsInAnEmptyBatchOnlyIfNoRecordFollows) {
  write({"a=1"});
  for (int id = 1; id < 12; ++id) write({"b=1"}, stamp(id, 0, 0));  // Each live producer keeps a header.
  write({"b=2"});
  write({"c"});
  clean();
  clean(2h);
  for (Offset from{0}; from < partition->end_offset(); from = from + 1) {
    for (const std::int64_t max_bytes : {1, 150, 1 << 20}) {
      records::BatchSplitter splitter{partition->fetch(from, {}, max_bytes, true).batches.read()};
      std::int32_t last_count = -1;
      while (const auto batch = splitter.next()) last_count = batch->header().record_count;
      EXPECT_EQ(last_count, from <= Offset{12} ? 1 : 0) << "from " << from.value;
    }
  }
  EXPECT_THAT(read(), ElementsAre("a=1", "b=2"));
}

TEST_F(Compaction, LeavesADamagedLogAlone) {
  write({"a=1"});
  write({"a=2"});
  disk.open("/data/t-0/00000000000000000000.log")->write(100, "?");
  const std::int64_t size = partition->size();
  clean();
  EXPECT_EQ(partition->size(), size);
  start();
  EXPECT_THAT(partition->fetch(Offset{0}, {}, 1000, true).batches.end_offset, Offset{1});
}

// Writes plain and transactional records, and cleans with little memory on a disk that fails at any point.
class Trial : CompactedRig {
 public:
  explicit Trial(std::uint64_t seed) : random_(seed) {}

  void step() {
    const int choice = pick(10);
    if (choice < 6) write_some(pick(3));
    if (choice == 6 || choice == 7) end_transaction(1 + pick(2));
    if (choice == 8) clean(pick(2) == 0 ? 1s : 2h, pick(400));
    if (choice == 9) crash_while_cleaning();
  }

  void check() {
    for (const int id : {1, 2}) end_transaction(id);
    std::vector<std::string> history;
    for (const auto& [offset, text] : committed_) history.push_back(text);
    ASSERT_EQ(latest(read(1 + pick(300))), latest(history));
    for (int pass = 0; pass < 3; ++pass) clean(2h);
    const Texts left = read();
    ASSERT_EQ(latest(left), latest(history));
    ASSERT_EQ(left.size(), latest(history).size());
  }

 private:
  int pick(int choices) { return static_cast<int>(random_() % static_cast<unsigned>(choices)); }

  static std::map<char, std::string> latest(const Texts& texts) {
    std::map<char, std::string> values;
    for (const std::string& text : texts) values[text.front()] = text;
    std::erase_if(values, [](const auto& entry) { return entry.second.size() == 1; });
    return values;
  }

  void write_some(int id) {
    Texts texts(static_cast<std::size_t>(1 + pick(3)));
    for (std::string& text : texts) {
      text = static_cast<char>('a' + pick(8));
      if (pick(4) != 0) text += fmt::format("={}", pick(1000));
    }
    const Appended appended = id == 0 ? write(texts) : write(texts, stamp(id, 0, sequences_[id]), true);
    ASSERT_EQ(appended.error, ErrorCode::none);
    sequences_[id] += static_cast<int>(texts.size());
    Offset offset = appended.base_offset;
    for (const std::string& text : texts)
      (id == 0 ? committed_ : open_[id])[std::exchange(offset, offset + 1)] = text;
  }

  void end_transaction(int id) {
    const bool commit = pick(2) == 0;
    ASSERT_EQ(mark(id, 0, commit).error, ErrorCode::none);
    if (commit) committed_.merge(open_[id]);
    open_[id].clear();
  }

  void crash_while_cleaning() {
    ASSERT_TRUE(await(partition->sync(Log::Sync::data)));
    disk.fail_after(pick(60));
    clean(1h);
    disk.fail_after(std::nullopt);
    const int kind = pick(4);
    if (kind == 0) disk.lose_power();
    if (kind == 1) disk.lose_power_partly(random_());
    if (kind != 3) start();
  }

  std::mt19937_64 random_;
  std::map<Offset, std::string> committed_;
  std::map<int, std::map<Offset, std::string>> open_;
  std::map<int, int> sequences_;
};

TEST(CompactionModel, NoFailureChangesAnyKeysLastValue) {
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 1000 : 0;
  for (int seed = first; seed < first + 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Trial trial{static_cast<std::uint64_t>(seed)};
    for (int round = 0; round < 3 && !HasFailure(); ++round) {
      for (int step = 0; step < 60; ++step) trial.step();
      trial.check();
    }
  }
}

}  // namespace
}  // namespace twinlog::engine
