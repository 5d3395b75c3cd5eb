#include "mirror/pipeline/fetch_plan.h"

#include <gtest/gtest.h>

#include <random>

#include "mirror/pipeline/fetch_pace.h"
#include "tests/unit/support/batches.h"

namespace twinlog::mirror {
namespace {

// A partition as the extents of its batches, which responds to fetches as a broker does.
struct BatchLog {
  void add(std::int64_t count, std::int64_t records, std::size_t bytes, std::int64_t gap = 0) {
    for (; count > 0; --count) batches.push_back({end() + gap, end() + gap + records, 1, bytes});
  }
  [[nodiscard]] SourceOffset end() const { return batches.empty() ? SourceOffset{0} : batches.back().end; }

  FetchedExtent fetch(SourceOffset from, std::size_t max_bytes) {
    auto batch = std::ranges::upper_bound(batches, from, {}, &FetchedExtent::end);
    FetchedExtent extent = *batch;
    for (++batch; batch != batches.end() && extent.bytes + batch->bytes <= max_bytes; ++batch)
      extent = {extent.first, batch->end, extent.batches + 1, extent.bytes + batch->bytes};
    sent_bytes += batch == batches.end() ? extent.bytes : std::max(extent.bytes, max_bytes);
    return extent;
  }

  std::vector<FetchedExtent> batches;
  std::size_t sent_bytes = 0;
};

struct PlanCost {
  int round_trips = 0;
  double share_sent = 0;  // Of the log's size.
};

// Reads the log with up to 64 responses under way or held, which come in any order.
PlanCost read_by_plan(BatchLog log) {
  constexpr std::size_t most_held = 64;
  std::mt19937 random{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  const FetchedExtent sample = log.fetch(SourceOffset{0}, distant_fetch_bytes);
  FetchPlan plan{sample};
  const auto held = std::make_shared<int>();
  SourceOffset next = sample.end;
  PlanCost cost;
  for (bool has_sent = true; has_sent; ++cost.round_trips) {
    std::vector<std::pair<FetchPlan::Fetch, MemoryBudget::Share>> sent;
    while (const auto fetch = plan.next_fetch(next, log.end(), distant_fetch_bytes)) {
      if (!fetch->is_first && std::cmp_greater(held.use_count(), most_held)) break;
      plan.note_sent(fetch->from);
      sent.emplace_back(*fetch, held);
    }
    has_sent = !sent.empty();
    std::ranges::shuffle(sent, random);
    for (auto& [fetch, share] : sent) {
      plan.note_response(fetch.from, {{}, log.fetch(fetch.from, fetch.max_bytes), std::move(share)});
      while (const auto response = plan.take(next)) {
        EXPECT_LE(response->extent.first,
                  std::ranges::upper_bound(log.batches, next, {}, &FetchedExtent::end)->first)
            << "a batch was passed over";
        EXPECT_GT(response->extent.end, next);
        next = response->extent.end;
      }
    }
  }
  EXPECT_TRUE(plan.empty());
  EXPECT_LE(plan.bytes_in(log.end() - next), 2 * distant_fetch_bytes)
      << "more is left than a fetcher should get";
  std::size_t bytes = 0;
  for (const FetchedExtent& batch : log.batches) bytes += batch.bytes;
  cost.share_sent = static_cast<double>(log.sent_bytes) / static_cast<double>(bytes);
  return cost;
}

TEST(FetchPlan, ReadsEvenBatchesOfAnySizeWithLittleWaste) {
  for (const std::int64_t records : {1, 16, 40, 60, 256, 1000}) {
    BatchLog log;
    log.add(200'000 / records, records, static_cast<std::size_t>(records) * 1000);
    const PlanCost cost = read_by_plan(log);
    EXPECT_LT(cost.share_sent, records == 40 ? 1.25 : 1.12) << records;
    EXPECT_LT(cost.round_trips, records == 60 ? 60 : 20) << records;
  }
}

TEST(FetchPlan, PassesOverNoBatchWhateverTheSizesAndGaps) {
  std::mt19937 random{2};  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  const auto up_to = [&](std::int64_t most) {
    return std::uniform_int_distribution<std::int64_t>{1, most}(random);
  };
  for (int trial = 0; trial < 30; ++trial) {
    BatchLog log;
    for (int stretch = 0; stretch < 40; ++stretch)
      log.add(up_to(100), up_to(500), std::size_t{100} << up_to(12), up_to(4) == 1 ? up_to(5000) : 0);
    log.add(100, 16, 16'000);
    read_by_plan(log);
  }
}

TEST(FetchPlan, StaysParallelWhenRecordsGrowAHundredfold) {
  BatchLog log;
  log.add(2000, 1600, 16'000);
  log.add(12'000, 16, 16'000);
  EXPECT_LT(read_by_plan(log).round_trips, 40);
}

TEST(FetchedExtent, CountsWholeBatchesOnly) {
  const records::Batch last = testing::batch_at({9});
  const Bytes bytes =
      testing::fetched({testing::batch_at({3, 4}), testing::batch_at({7}), last}).records.bytes;
  const FetchedExtent extent = FetchedExtent::of(bytes.slice(0, bytes.size() - 1)).value_or(FetchedExtent{});
  EXPECT_EQ(std::tuple(extent.first, extent.end, extent.batches, extent.bytes),
            std::tuple(SourceOffset{3}, SourceOffset{8}, 2, bytes.size() - last.header().size));
  EXPECT_FALSE(FetchedExtent::of(bytes.slice(0, 30)));
}

TEST(FetchSize, GrowsOnlyWhileAResponseTakesOneRoundTrip) {
  const Duration round_trip{100};
  FetchSize size{1000, 2000};
  size.note_response(1000, Duration{200}, round_trip);
  size.note_response(100, Duration{100}, round_trip);
  EXPECT_EQ(size.bytes(), 1000);
  size.note_response(1000, Duration{110}, round_trip);
  EXPECT_EQ(size.bytes(), 1500);
  size.note_response(1500, Duration{110}, round_trip);
  EXPECT_EQ(size.bytes(), 2000);
  for (int slow = 0; slow < 20; ++slow) size.note_response(size.bytes(), Duration{900}, round_trip);
  EXPECT_EQ(size.bytes(), 1000);
}

TEST(FetchesInFlight, RiseToTheLimitAndFallWhenResponsesQueue) {
  FetchesInFlight fetches;
  const auto after = [&](int responses, Duration took) {
    for (; responses > 0; --responses) fetches.note_response(distant_fetch_bytes, took, Duration{100}, 50);
    return fetches.allowed();
  };
  EXPECT_EQ(after(8, Duration{200}), 16);
  EXPECT_EQ(after(100, Duration{200}), 50);
  EXPECT_EQ(after(10, Duration{2000}), 40);
  EXPECT_EQ(after(100, Duration{2000}), 2);
}

}  // namespace
}  // namespace twinlog::mirror
