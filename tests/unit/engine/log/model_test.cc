// Random operations, failures, kills and losses of power, checked against a list of batches.

#include <random>

#include "log_rig.h"

namespace twinlog::engine {
namespace {

using records::Batch;

class Trial : LogRig {
 public:
  explicit Trial(std::uint64_t seed) : random_(seed) {}

  void step() {
    if (pick(12) == 0) disk.fail_after(pick(12));
    try {
      operate();
      disk.fail_after(std::nullopt);
      if (pick(25) == 0) crash();
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::disk)) throw;
      disk.fail_after(std::nullopt);
      if (truncating_ || pick(2) == 0) crash();
    }
    check_read();
    check_time();
  }

 private:
  int pick(std::int64_t choices) { return static_cast<int>(random_() % static_cast<std::uint64_t>(choices)); }
  Offset any_offset() { return log->start_offset() + pick(log->end_offset() - log->start_offset() + 1); }
  [[nodiscard]] Offset end() const {
    return batches_.empty() ? Offset{0} : batches_.back().header().end_offset();
  }

  void operate() {
    switch (pick(20)) {
      case 0: return sync(Log::Sync::data);
      case 1: return sync(Log::Sync::checkpoint);
      case 2: return truncate();
      case 3: return advance_start();
      case 4: return log->close_if_idle();
      default: return append();
    }
  }

  void append() {
    const Offset base = end() + (pick(8) == 0 ? pick(5) : 0);
    const std::string value(static_cast<std::size_t>(pick(150)), static_cast<char>('a' + pick(26)));
    const Batch batch = batch_at(base, 1 + pick(4), value, at(base.value + pick(40)));
    log->append(batch, at(0));
    batches_.push_back(batch);
  }

  void sync(Log::Sync kind) {
    log->sync(kind);
    synced_end_ = end();
    if (kind == Log::Sync::checkpoint) synced_start_ = start_;
  }

  void truncate() {
    if (batches_.empty()) return;
    // Truncation goes back to the end of a batch, as a follower's does.
    const Offset wanted =
        batches_[batches_.size() - 1 - pick(std::min<std::int64_t>(std::ssize(batches_), 12))]
            .header()
            .end_offset();
    if (wanted <= start_ || wanted == end()) return;
    synced_end_ = std::min(synced_end_, wanted);
    truncating_ = true;
    log->truncate(wanted);
    truncating_ = false;
    drop_after(wanted);
    synced_end_ = wanted;
  }

  void advance_start() {
    start_ = std::min(start_ + pick(40), end());
    log->advance_start(start_);
    log->expire(at(0), end());
  }

  void drop_after(Offset offset) {
    while (end() > offset) batches_.pop_back();
  }

  void crash() {
    const int kind = pick(3);
    log.reset();
    if (kind == 1) disk.lose_power();
    if (kind == 2) disk.lose_power_partly(random_());
    disk.make_directory(directory);
    open(kind != 0);

    ASSERT_GE(log->end_offset(), kind == 0 && !truncating_ ? end() : synced_end_);
    ASSERT_GE(log->start_offset(), synced_start_);
    ASSERT_LE(log->start_offset(), start_);
    truncating_ = false;
    start_ = log->start_offset();
    drop_after(log->end_offset());
    ASSERT_EQ(log->end_offset(), end());
    if (start_ < end()) ASSERT_EQ(state.end, end().value);

    std::string found;
    log->replay([&](const Batch& batch) { found += batch.bytes().view(); });
    ASSERT_EQ(found, bytes_between(start_, end()));
  }

  [[nodiscard]] std::string bytes_between(Offset from, Offset limit) const {
    std::string bytes;
    for (const Batch& batch : batches_) {
      const Offset batch_end = batch.header().end_offset();
      if (batch_end > from && batch_end <= limit) bytes += batch.bytes().view();
    }
    return bytes;
  }

  void check_read() {
    const ReadRequest request{any_offset(), pick(2) == 0 ? any_offset() : end(), pick(1500)};
    const Slice slice = log->read(request);
    ASSERT_EQ(slice.read().view(), bytes_between(request.from, slice.end_offset));
    ASSERT_EQ(slice.size == 0, bytes_between(request.from, request.limit).empty());
    if (slice.size == 0) return;
    ASSERT_LE(slice.end_offset, request.limit);
    ASSERT_TRUE(slice.size <= request.max_bytes || bytes_between(request.from, slice.end_offset - 1).empty());
  }

  void check_time() {
    const Timestamp wanted = at(any_offset().value + pick(40));
    std::optional<Offset> expected;
    for (const Batch& batch : batches_) {
      const records::BatchHeader& header = batch.header();
      const Offset first = std::max(
          {start_, header.base_offset, header.base_offset + (wanted - header.base_timestamp).count()});
      if (!expected && first < header.end_offset()) expected = first;
    }
    const auto found = log->find_time(wanted);
    ASSERT_EQ(found ? std::optional{found->offset} : std::nullopt, expected);
  }

  std::mt19937_64 random_;
  std::vector<Batch> batches_;  // Hidden ones too, as a crash may show them again.
  Offset start_{0};
  Offset synced_start_{0};
  Offset synced_end_{0};
  bool truncating_ = false;
};

// More seeds: --gtest_repeat=N --gtest_shuffle --gtest_random_seed=S.
TEST(LogModel, KeepsWhatWasSyncedAndInventsNothing) {
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 1000 : 0;
  for (int seed = first; seed < first + 150 && !HasFailure(); ++seed) {
    Trial trial{static_cast<std::uint64_t>(seed)};
    for (int step = 0; step < 300 && !HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      ASSERT_NO_THROW(trial.step());
    }
  }
}

}  // namespace
}  // namespace twinlog::engine
