#include "gateway/fetched_records.h"

#include <gmock/gmock.h>

#include "tests/unit/support/batches.h"

namespace twinlog::gateway {
namespace {

using testing::batch_at;
using testing::range;
using Fetched = protocol::FetchResponse::Partition;

// The site's 0 to 2 are the clients' 10 to 12, 4 and 5 are 20 and 21, and 6 and on are 30 and on.
class FetchedRecords : public ::testing::Test {
 protected:
  // The clients' offset of each record, with the site's. A marker has -1 for that.
  using Seen = std::map<std::int64_t, std::int64_t>;

  Seen translate(Fetched& fetched, std::int64_t asked) const {
    translate_fetched(fetched, offsets, era, Offset{asked});
    Seen seen;
    records::BatchSplitter splitter{fetched.records.bytes};
    while (const std::optional<records::Batch> batch = splitter.next()) {
      records::RecordReader reader{*batch};
      while (const records::Record* record = reader.next()) {
        seen[record->offset.value] =
            batch->header().control ? -1 : std::stoll(std::string{record->value.value_or("")});
      }
    }
    return seen;
  }

  Era era{{mirror::EraNumber{1}}, {}};
  ClientOffsets offsets{{{mirror::SourceOffset{10}, mirror::TargetOffset{0}, 3},
                         {mirror::SourceOffset{20}, mirror::TargetOffset{4}, 2}},
                        Offset{6},
                        Offset{30}};
};

TEST_F(FetchedRecords, NewBatchesAreChangedWhereTheyLie) {
  Fetched fetched = testing::fetched({batch_at(range(6, 8))});
  fetched.high_watermark = Offset{8};
  fetched.log_start_offset = Offset{1};
  fetched.aborted_transactions = {{{ProducerId{5}, Offset{7}}}};
  const char* port_index = fetched.records.bytes.view().data();
  EXPECT_EQ(translate(fetched, 30), (Seen{{30, 6}, {31, 7}}));
  EXPECT_EQ(fetched.records.bytes.view().data(), port_index);
  EXPECT_EQ(fetched.high_watermark, Offset{32});
  EXPECT_EQ(fetched.log_start_offset, Offset{11});
  EXPECT_EQ(fetched.aborted_transactions.value().at(0).first_offset, Offset{31});
}

TEST_F(FetchedRecords, ABatchAcrossAGapLosesOnlyWhatHasNoOffset) {
  Fetched fetched = testing::fetched({batch_at(range(1, 7))});
  EXPECT_EQ(translate(fetched, 11), (Seen{{11, 1}, {12, 2}, {20, 4}, {21, 5}, {30, 6}}));
}

TEST_F(FetchedRecords, AReaderInTheLastGapIsTakenToTheEnd) {
  Fetched fetched = testing::fetched({});
  EXPECT_EQ(translate(fetched, 22), (Seen{{29, -1}}));
  fetched = testing::fetched({});
  EXPECT_EQ(translate(fetched, 30), Seen{});
}

TEST_F(FetchedRecords, AnAbortedTransactionFromBeforeTheSwitchIsLeftOut) {
  const ProducerId producer{5};
  Fetched fetched = testing::fetched({batch_at(range(0, 3), {.transactional = true, .producer = {producer}}),
                                      testing::marker_at(3, producer, false), batch_at(range(4, 5))});
  fetched.aborted_transactions = {{{producer, Offset{0}}}};
  EXPECT_EQ(translate(fetched, 10), (Seen{{20, 4}}));
  EXPECT_TRUE(fetched.aborted_transactions.value().empty());
}

}  // namespace
}  // namespace twinlog::gateway
