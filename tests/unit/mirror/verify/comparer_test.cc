#include "mirror/verify/comparer.h"

#include <gmock/gmock.h>

#include "tests/unit/support/batches.h"

namespace twinlog::mirror {
namespace {

using testing::batch_at;
using testing::range;
using Batches = std::vector<records::Batch>;
using Found = std::vector<std::string>;

// Holds the source's records of these offsets, from `base` on.
records::Batch copy_at(std::int64_t base, const std::vector<std::int64_t>& offsets) {
  records::BatchBuilder builder{{.base_offset = Offset{base}}};
  const records::Batch original = batch_at(offsets);
  records::RecordReader reader{original};
  while (const records::Record* record = reader.next()) builder.add(*record);
  return builder.finish();
}

struct Case {
  explicit Case(const std::vector<std::array<std::int64_t, 3>>& runs) {
    for (const auto& [from, to, count] : runs) ledger.add({SourceOffset{from}, TargetOffset{to}, count});
    rules.target_end = ledger.progress.target;
  }

  // A batch at a time, so that the sides run dry at every point.
  Found compare(const Batches& source, const Batches& target) {
    Comparer comparer{ledger, rules};
    std::size_t from_source = 0;
    std::size_t from_target = 0;
    const auto next = [](const Batches& all, std::size_t& taken) {
      return taken < all.size() ? Batches{all[taken++]} : Batches{};
    };
    for (auto need = comparer.run(); need != Comparer::Need::nothing; need = comparer.run()) {
      const bool is_source = need == Comparer::Need::source;
      const Batches batches = is_source ? next(source, from_source) : next(target, from_target);
      if (is_source) comparer.add_source(batches, rules.source_from, batches.empty());
      if (!is_source) comparer.add_target(batches, rules.target_from, batches.empty());
    }
    tally = comparer.tally();
    Found found;
    for (const Difference& each : tally.ranges)
      found.push_back(fmt::format("{} {}-{}", name(each.kind), each.first.value, each.last.value));
    return found;
  }

  Ledger ledger;
  ComparisonRules rules{RecordEditor{{}, "t"}, SourceOffset{0}, TargetOffset{0}};
  Tally tally;
};

TEST(Comparer, MatchesWholeBatchesUnopenedAndOthersByRecord) {
  Case link{{{0, 0, 4}, {5, 4, 6}}};
  EXPECT_EQ(
      link.compare(
          {batch_at(range(0, 4)), batch_at(range(5, 9)), batch_at(range(9, 11)), batch_at(range(11, 20))},
          {copy_at(0, range(0, 4)), copy_at(4, {5, 6}), copy_at(6, {7, 8}), copy_at(8, {9, 10})}),
      Found{});
  EXPECT_EQ(link.tally.identical, 10);
  EXPECT_EQ(link.tally.unopened, 6);
}

TEST(Comparer, NamesEachKindOfDifference) {
  Case link{{{0, 0, 3}, {5, 5, 5}}};
  EXPECT_EQ(link.compare({batch_at(range(0, 10))},
                         {copy_at(0, {0, 1, 2, 70, 71}), copy_at(5, {5, 60}), copy_at(7, {7})}),
            (Found{"missing 3-4", "extra 3-4", "changed 6-6", "missing 8-9"}));
  EXPECT_EQ(link.tally.different, 7);
}

TEST(Comparer, DamageIsReportedOnceAndNotAlsoAsMissing) {
  Case link{{{0, 0, 6}}};
  const records::Batch damaged = copy_at(2, {2, 3});
  damaged.bytes().data()[damaged.bytes().size() - 2] ^= 1;
  EXPECT_EQ(link.compare({batch_at(range(0, 6))}, {copy_at(0, {0, 1}), damaged, copy_at(4, {4, 5})}),
            Found{"damaged 2-3"});
}

TEST(Comparer, RetentionExplainsOnlyWhatLiesBeforeTheLogsStart) {
  Case link{{{0, 0, 6}}};
  link.rules.target_from = TargetOffset{2};
  EXPECT_EQ(link.compare({batch_at(range(0, 6))}, {copy_at(3, {3, 4, 5})}), Found{"missing 2-2"});
  EXPECT_EQ(link.tally.accounted, 2);
}

TEST(Comparer, ATailIsExtraOnlyIfTheSourceStillHasTheStoredProgress) {
  Case link{{{0, 0, 2}}};
  link.rules.target_end = TargetOffset{5};
  link.rules.source_from = SourceOffset{2};
  EXPECT_EQ(link.compare({batch_at(range(2, 5))}, {copy_at(0, {0, 1, 70, 71, 72})}), Found{"extra 2-4"});
  link.rules.source_from = SourceOffset{3};
  EXPECT_EQ(link.compare({batch_at(range(3, 5))}, {copy_at(0, range(0, 5))}), Found{});
  EXPECT_EQ(link.tally.unchecked, 3);
}

TEST(Comparer, CompactionExplainsOnlyARecordWhoseKeyComesAgain) {
  Case link{{{0, 0, 4}}};
  link.rules.target_compacts = true;
  EXPECT_EQ(link.compare({batch_at(range(0, 4))}, {copy_at(3, {3})}), Found{});
  EXPECT_EQ(link.compare({batch_at(range(0, 4))}, {copy_at(2, {2})}), Found{"missing 3-3"});
  EXPECT_EQ(link.compare({batch_at(range(0, 4)), batch_at({4})}, {copy_at(2, {2})}), Found{});
}

TEST(Comparer, ATurnExplainsTheSourcesRecordsInsideItAlone) {
  Case link{{{0, 0, 2}, {5, 2, 1}, {7, 3, 1}}};
  link.ledger.progress.turns = {{SourceOffset{2}, SourceOffset{6}, TargetOffset{2}, TargetOffset{3}}};
  EXPECT_EQ(link.compare({batch_at(range(0, 8))}, {copy_at(0, {0, 1, 5, 7})}), Found{"missing 6-6"});
}

TEST(Comparer, CountsAllDifferencesButListsOnlyTheFirst) {
  Case link{{{0, 0, 600}}};
  Batches target;
  for (std::int64_t offset = 0; offset < 600; offset += 2) target.push_back(copy_at(offset, {offset}));
  EXPECT_EQ(link.compare({batch_at(range(0, 600))}, target).size(), Tally::most_ranges);
  EXPECT_EQ(link.tally.different, 300);
}

}  // namespace
}  // namespace twinlog::mirror
