#include "mirror/model/client_offsets.h"

#include <gmock/gmock.h>

#include <random>

namespace twinlog::mirror {
namespace {

Run run_of(std::int64_t source, std::int64_t target, std::int64_t count) {
  return {SourceOffset{source}, TargetOffset{target}, count};
}

TEST(ClientOffsetsTest, AnOffsetWithoutARecordStandsForTheNextOne) {
  const ClientOffsets offsets{{run_of(10, 0, 3), run_of(20, 5, 2)}, Offset{8}, Offset{30}};
  for (const auto& [client, site] : {std::pair{0, 0}, {11, 1}, {13, 5}, {21, 6}, {22, 8}, {30, 8}, {33, 11}})
    EXPECT_EQ(offsets.to_site(Offset{client}), Offset{site}) << client;
  for (const auto& [site, client] : {std::pair{0, 10}, {3, 20}, {6, 21}, {7, 30}, {9, 31}})
    EXPECT_EQ(offsets.to_client(Offset{site}), Offset{client}) << site;
  EXPECT_FALSE(offsets.run_at(Offset{3}));
}

TEST(ClientOffsetsTest, NegativeOffsetsStayAndTheHighestDoesNotOverflow) {
  const ClientOffsets offsets{{}, Offset{80}, Offset{30}};
  EXPECT_EQ(offsets.to_site(Offset{-2}), Offset{-2});
  EXPECT_EQ(offsets.to_client(Offset{-1}), Offset{-1});
  EXPECT_GT(offsets.to_site(Offset{INT64_MAX}), Offset{80});
}

// One partition on two sites, through switches.
class TwoLogs {
 public:
  static constexpr int marker = -1;
  using View = std::map<std::int64_t, int>;  // The record at each of the clients' offsets.

  void write(int record) { live_.push_back(record); }
  // Leaves out markers, and writes one of its own if asked.
  void copy(bool adds_marker) {
    for (; copied_ < std::ssize(live_); ++copied_) {
      if (live_[copied_] == marker) continue;
      copies_.push_back(run_of(copied_, std::ssize(standby_), 1));
      standby_.push_back(live_[copied_]);
    }
    if (adds_marker) standby_.push_back(marker);
  }
  void switch_sites() {
    const Offset base = offsets_.to_client(Offset{std::ssize(live_)});
    ClientOffsets next = hand_over(
        {offsets_, copies_, Offset{std::ssize(standby_)}, base, earlier_.runs_before(offsets_.base())});
    earlier_ = std::exchange(offsets_, std::move(next));
    std::swap(live_, standby_);
    for (Run& run : copies_) run = run_of(run.target.value, run.source.value, run.count);
    copied_ = std::ssize(live_);
  }
  [[nodiscard]] View view() const {
    View records;
    for (Offset at{0}; at.value < std::ssize(live_); at = at + 1) {
      if (live_[at.value] == marker || !offsets_.run_at(at)) continue;
      const Offset seen = offsets_.to_client(at);
      EXPECT_EQ(offsets_.to_site(seen), at);
      EXPECT_TRUE(records.empty() || seen.value > records.rbegin()->first);
      records[seen.value] = live_[at.value];
    }
    return records;
  }

 private:
  std::vector<int> live_;
  std::vector<int> standby_;
  std::vector<Run> copies_;
  std::int64_t copied_ = 0;
  ClientOffsets offsets_;
  ClientOffsets earlier_;
};

TEST(HandOver, RecordsThatWereNotCopiedHaveTheirOffsetsAgainAfterTheFailback) {
  TwoLogs logs;
  for (const int record : {1, TwoLogs::marker, 2}) logs.write(record);
  logs.copy(false);
  logs.write(3);
  logs.switch_sites();
  logs.write(4);
  EXPECT_EQ(logs.view(), (TwoLogs::View{{0, 1}, {2, 2}, {4, 4}}));
  logs.copy(false);
  logs.switch_sites();
  EXPECT_EQ(logs.view(), (TwoLogs::View{{0, 1}, {2, 2}, {3, 3}, {4, 4}}));
}

TEST(HandOver, NoOffsetEverNamesTwoRecordsAndEveryCopyKeepsItsOffset) {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    std::mt19937 random{seed};
    TwoLogs logs;
    TwoLogs::View ever;
    int next = 0;
    const auto write_some = [&] {
      for (auto count = random() % 6; count > 0; --count)
        logs.write(random() % 3 == 0 ? TwoLogs::marker : ++next);
    };
    for (int turn = 0; turn < 40; ++turn) {
      const TwoLogs::View before = logs.view();
      write_some();
      logs.copy(random() % 2 == 0);
      TwoLogs::View copied = logs.view();
      std::erase_if(copied, [&](const auto& entry) { return before.contains(entry.first); });
      if (turn % 2 == 0 && random() % 2 == 0) write_some();
      for (const auto& [offset, record] : logs.view())
        ASSERT_EQ(ever.try_emplace(offset, record).first->second, record) << "seed " << seed;
      logs.switch_sites();
      ASSERT_TRUE(std::ranges::includes(logs.view(), copied)) << "seed " << seed;
      if (turn % 2 == 1) {
        ASSERT_EQ(logs.view(), ever) << "seed " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace twinlog::mirror
