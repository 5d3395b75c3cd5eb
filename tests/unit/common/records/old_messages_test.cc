#include "common/records/old_messages.h"

#include <gtest/gtest.h>

#include "tests/unit/support/batches.h"
#include "tests/unit/support/errors.h"
#include "tests/unit/support/old_messages.h"

namespace twinlog::records {
namespace {

using testing::old_message;
using testing::old_wrapper;
using OffsetsAndTimes = std::vector<std::pair<std::int64_t, std::int64_t>>;

OffsetsAndTimes converted(const std::string& messages, std::int64_t from = 0, std::size_t limit = 1 << 20) {
  OffsetsAndTimes found;
  BatchSplitter splitter{without_old_messages(Bytes{messages}, Offset{from}, limit)};
  while (const auto batch = splitter.next()) {
    EXPECT_TRUE(batch->crc_matches());
    RecordReader reader{*batch};
    while (const Record* record = reader.next()) {
      EXPECT_EQ(record->value, std::to_string(record->offset.value));
      found.emplace_back(record->offset.value, epoch_ms(record->timestamp));
    }
  }
  return found;
}

TEST(OldMessages, WrappersKeepTheirCodecOffsetsAndTimes) {
  for (const Codec codec : {Codec::gzip, Codec::snappy, Codec::lz4}) {
    EXPECT_EQ(converted(old_wrapper(0, codec, {5, 6, 9})), (OffsetsAndTimes{{5, -1}, {6, -1}, {9, -1}}));
    const std::string wrapper = old_wrapper(1, codec, {5, 6, 9});
    EXPECT_EQ(converted(wrapper, 6), (OffsetsAndTimes{{6, 1006}, {9, 1009}}));
    EXPECT_EQ(read_header(without_old_messages(Bytes{wrapper}, Offset{0}, 1).view()).codec, codec);
  }
}

TEST(OldMessages, TheWrappersAppendTimeCountsForAll) {
  EXPECT_EQ(converted(old_wrapper(1, Codec::gzip, {1, 2}, 0x08)), (OffsetsAndTimes{{1, 777}, {2, 777}}));
}

TEST(OldMessages, FormatsMayMixAndTheLastMayBeCutShort) {
  const std::string mixed = old_message(0, 0, "0") + old_message(1, 1, "1") +
                            std::string{testing::batch_at({2}).bytes().view()} +
                            old_message(1, 3, "3", 0, 5) + old_message(1, 4, "4").substr(0, 25);
  EXPECT_EQ(converted(mixed), (OffsetsAndTimes{{0, -1}, {1, 0}, {2, 1002}, {3, 5}}));
}

TEST(OldMessages, AllBeforeDamageIsRead) {
  const std::string messages = old_message(0, 0, "0") + old_message(0, 1, "1") + old_message(0, 2, "2");
  std::string damaged = messages;
  damaged.back() = '7';
  EXPECT_EQ(converted(damaged).size(), 2);
  EXPECT_THAT([&] { converted(damaged, 2); }, throws(ErrorKind::malformed));
  EXPECT_THAT([&] { converted(old_wrapper(1, Codec::gzip, {3, 3}), 4); }, throws(ErrorKind::malformed));
}

TEST(OldMessages, ALargeWrapperIsConvertedUpToTheLimit) {
  const std::string wrapper = old_wrapper(1, Codec::lz4, testing::range(0, 70'000));
  EXPECT_EQ(converted(wrapper, 0, 1 << 30).size(), 70'000);
  EXPECT_LT(converted(wrapper, 0, 1).size(), 35'000);
  EXPECT_EQ(converted(wrapper, 69'999, 1), (OffsetsAndTimes{{69'999, 70'999}}));
}

}  // namespace
}  // namespace twinlog::records
