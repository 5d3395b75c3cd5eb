#include <gtest/gtest.h>

#include "common/records/crc32c.h"
#include "common/records/partitioner.h"
#include "tests/unit/support/batches.h"
#include "tests/unit/support/errors.h"

namespace twinlog::records {
namespace {

using testing::batch_at;
using testing::range;

class EachCodec : public ::testing::TestWithParam<Codec> {};
INSTANTIATE_TEST_SUITE_P(Codecs, EachCodec,
                         ::testing::Values(Codec::gzip, Codec::snappy, Codec::lz4, Codec::zstd));

TEST_P(EachCodec, UnpacksWhatItPacked) {
  std::string plain;
  for (int number = 0; plain.size() < 300'000; ++number) plain += std::to_string(number * 7919);
  EXPECT_EQ(decompress(GetParam(), compress(GetParam(), plain).view(), plain.size()).view(), plain);
}

TEST_P(EachCodec, ALargeBatchReadsTheSameInPieces) {
  const std::vector<std::size_t> sizes{1, 1'500'000, 0, 900'000, 5'000'000, 70'000, 3};
  BatchBuilder builder{{.codec = GetParam()}};
  for (const std::size_t size : sizes)
    builder.add({.value = std::string(size, static_cast<char>(size % 251))});
  const Batch batch = builder.finish();
  RecordReader reader{batch, Unpacking::in_pieces};
  for (const std::size_t size : sizes)
    EXPECT_TRUE(reader.next()->value == std::string(size, static_cast<char>(size % 251))) << size;
  EXPECT_EQ(reader.next(), nullptr);

  RecordReader limited{batch, 5'000'000, Unpacking::in_pieces};
  for (int count = 0; count < 4; ++count) limited.next();
  EXPECT_THAT([&] { limited.next(); }, throws(ErrorKind::malformed));
}

TEST_P(EachCodec, StopsAtTheLimit) {
  EXPECT_THAT(
      [&] { decompress(GetParam(), compress(GetParam(), std::string(100'001, 'x')).view(), 100'000); },
      throws(ErrorKind::malformed));
}

TEST_P(EachCodec, RefusesAPayloadThatIsCutShort) {
  const std::string packed{compress(GetParam(), std::string(1000, 'x')).view()};
  EXPECT_THAT([&] { decompress(GetParam(), packed.substr(0, packed.size() - 1), 1000); },
              throws(ErrorKind::malformed));
}

TEST_P(EachCodec, KeepsNullApartFromEmpty) {
  const std::vector<Header> headers{{"a", std::nullopt}, {"a", ""}};
  BatchBuilder builder{{.codec = GetParam()}};
  builder.add({.timestamp = Timestamp{Duration{9}}, .key = std::nullopt, .value = "", .headers = headers});
  builder.add({.timestamp = Timestamp{Duration{3}}, .key = "", .value = std::nullopt});
  const Batch batch = builder.finish();
  EXPECT_TRUE(batch.crc_matches());
  EXPECT_EQ(epoch_ms(batch.header().max_timestamp), 9);

  RecordReader reader{batch};
  const Record first = *reader.next();
  const Record second = *reader.next();
  EXPECT_EQ(reader.next(), nullptr);
  EXPECT_EQ(std::pair(first.key, first.value), std::pair(second.value, second.key));
  EXPECT_EQ(first.key, std::nullopt);
  EXPECT_EQ(first.value, "");
  EXPECT_EQ(first.headers, headers);
  EXPECT_EQ(epoch_ms(second.timestamp), 3);
}

TEST(Snappy, ReadsARawBlockAndRefusesAFalseSize) {
  EXPECT_EQ(decompress(Codec::snappy, "\x03\x08xyz", 3).view(), "xyz");
  EXPECT_THAT([&] { decompress(Codec::snappy, "\xff\xff\xff\x7f\x08xyz", 1 << 30); },
              throws(ErrorKind::malformed));
}

TEST(Crc32c, FollowsAnEditAheadOfAnyLength) {
  for (const std::size_t rest : {0U, 1U, 255U, 256U, 65'535U, 65'536U, 0x01'02'00'ffU}) {
    const std::string tail(rest, 'x');
    EXPECT_EQ(crc32c_after_edit(crc32c("old" + tail), "old", "new", rest), crc32c("new" + tail)) << rest;
  }
}

TEST(Crc32c, MatchesTheStandardCheckValue) { EXPECT_EQ(crc32c("123456789"), 0xe3069283); }

TEST(Batch, RewritingTheHeaderKeepsAGoodCrcGoodAndABadOneBad) {
  for (const std::int64_t count : {1, 2, 37, 5000}) {
    for (const bool damaged : {false, true}) {
      Batch batch = batch_at(range(10, 10 + count), {.transactional = true});
      if (damaged) batch.bytes().data()[batch.bytes().size() - 2] ^= 1;
      BatchHeader header = batch.header();
      header.transactional = false;
      header.producer = {ProducerId{77}, ProducerEpoch{3}, Sequence{12345}};
      batch.rewrite_header(header);
      const Batch reread{batch.bytes()};
      EXPECT_EQ(reread.crc_matches(), !damaged);
      EXPECT_EQ(reread.header().producer, header.producer);
    }
  }
}

TEST(BatchSplitter, LeavesALastBatchThatIsCutShort) {
  const Bytes both = testing::fetched({batch_at({0, 1}), batch_at({2})}).records.bytes;
  BatchSplitter splitter{both.slice(0, both.size() - 1)};
  EXPECT_TRUE(splitter.next());
  EXPECT_FALSE(splitter.next());
  EXPECT_FALSE(splitter.at_old_format());
}

TEST(RecordReader, RefusesACountThatDiffersFromTheRecords) {
  for (const std::int32_t stated : {-1, 1, 3}) {
    Batch batch = batch_at({0, 1});
    BatchHeader header = batch.header();
    header.record_count = stated;
    batch.rewrite_header(header);
    EXPECT_THAT([&] { testing::values_of(batch); }, throws(ErrorKind::malformed)) << stated;
  }
}

// Where MirrorMaker 2 puts these keys.
TEST(Partitioner, AgreesWithJava) {
  EXPECT_EQ(
      partition_for_key(R"(["MirrorSourceConnector",{"cluster":"A","partition":2,"topic":"orders"}])", 25),
      7);
  EXPECT_EQ(partition_for_key(
                R"(["MirrorCheckpointConnector",{"partition":2,"topic":"A.orders","group":"g1"}])", 25),
            3);
  EXPECT_EQ(partition_for_key(
                R"(["MirrorHeartbeatConnector",{"sourceClusterAlias":"A","targetClusterAlias":"B"}])", 25),
            0);
}

}  // namespace
}  // namespace twinlog::records
