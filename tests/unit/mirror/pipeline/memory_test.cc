#include <gtest/gtest.h>

#include <random>

#include "mirror/pipeline/fetched_parts.h"
#include "tests/unit/support/batches.h"

namespace twinlog::mirror {
namespace {

using namespace std::chrono_literals;
using enum MemoryBudget::Use;

constexpr Instant budget_start = Instant{} + 1h;

TEST(MemoryBudget, ATargetBrokerLeavesAPartToTheOthers) {
  MemoryBudget budget{1000};
  const auto slow = budget.open_account(pending_batches, {});
  const auto share = budget.take(slow, 600, budget_start);
  budget.review(budget_start);
  EXPECT_TRUE(budget.has_room(*slow));
  const auto other = budget.open_account(pending_batches, {});
  budget.review(budget_start);
  EXPECT_FALSE(budget.has_room(*slow));
  EXPECT_TRUE(budget.has_room(*other));
}

TEST(MemoryBudget, NobodyWaitsForStalledBrokers) {
  MemoryBudget budget{1000};
  const auto target = budget.open_account(pending_batches, {});
  const std::array shares{budget.take(target, 10, budget_start),
                          budget.take(budget.open_account(pending_batches, {}), 900, budget_start),
                          budget.take(budget.open_account(response, {}), 900, budget_start)};
  budget.review(budget_start + 500ms);
  EXPECT_FALSE(budget.admits(response, 1));
  budget.review(budget_start + 2s);
  EXPECT_FALSE(budget.has_room(*target));
  EXPECT_TRUE(budget.admits(response, 5000));

  target->note_progress(budget_start + 2s);
  budget.review(budget_start + 2s);
  EXPECT_TRUE(budget.has_room(*target));
  EXPECT_TRUE(budget.admits(response, 240));
  EXPECT_FALSE(budget.admits(response, 241));
}

TEST(MemoryBudget, EncodingWaitsForPendingBatchesButNotForResponses) {
  MemoryBudget budget{1000};
  const auto held = budget.take(budget.open_account(response, {}), 1000, budget_start);
  auto sent = budget.take(budget.open_account(pending_batches, {}), 1, budget_start);
  budget.review(budget_start);
  EXPECT_FALSE(budget.admits(encoding, 250));
  sent.reset();
  budget.review(budget_start);
  EXPECT_TRUE(budget.admits(encoding, 250));
}

TEST(ChargeParts, ASmallPartDoesNotKeepTheResponseAlive) {
  MemoryBudget budget{1 << 20};
  std::array targets{TargetBroker{budget.open_account(pending_batches, {})},
                     TargetBroker{budget.open_account(pending_batches, {})}};
  const std::array responses{testing::fetched({testing::batch_at(testing::range(0, 1000))}),
                             testing::fetched({testing::batch_at({0})})};
  std::vector<FetchedPart> parts;
  for (std::size_t index = 0; index < 2; ++index) {
    const auto link = std::make_shared<BatchLink>(
        BatchLink{.rules = {RecordEditor{{}, "t"}}, .window = SendWindow{{}}, .target = &targets.at(index)});
    const SourceOffset from{0};
    parts.push_back({link, &responses.at(index), from, forward(responses.at(index), from, link->rules)});
  }
  const std::size_t size = responses[0].records.bytes.size() + 500;
  charge_parts(parts, size, budget, budget_start);
  EXPECT_EQ(parts[0].forwarded.pending_batches.at(0).batch.bytes().data(), responses[0].records.bytes.data());
  EXPECT_NE(parts[1].forwarded.pending_batches.at(0).batch.bytes().data(), responses[1].records.bytes.data());
  EXPECT_GE(targets[0].memory->bytes, size);
  EXPECT_LT(targets[1].memory->bytes, 500);
  parts.erase(parts.begin());
  EXPECT_EQ(targets[0].memory->bytes, 0);
}

TEST(SendWindow, DropsTheRestOfABatchWhosePartsCompressFarWorse) {
  std::string noise(600'000, '\0');
  std::ranges::generate(noise, [random = std::minstd_rand{std::random_device{}()}]() mutable {
    return static_cast<char>(random() >> 8);
  });
  PendingBatchBuilder builder{records::Codec::zstd};
  for (std::int64_t offset = 0; offset < 20; ++offset) builder.add({.value = noise}, SourceOffset{offset});
  SendWindow window{{}};
  window.push(std::move(builder).finish(), budget_start);
  window.push({testing::batch_at({20}), {{SourceOffset{20}, 1}}}, budget_start);
  ASSERT_NE(window.send(budget_start), nullptr);
  window.refused(protocol::ErrorCode::message_too_large, {});
  EXPECT_LT(window.bytes(), 4'000'000);

  SourceOffset next{0};
  while (window.send(budget_start) != nullptr)
    next = window.accepted(TargetOffset{next.value}, budget_start).back().source_end();
  EXPECT_GT(next, SourceOffset{0});
  EXPECT_EQ(window.dropped_from(), next);
  EXPECT_EQ(window.ended().value_or(LinkStop{}).cause, StopCause::transient);
}

}  // namespace
}  // namespace twinlog::mirror
