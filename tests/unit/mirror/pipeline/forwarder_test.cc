#include "mirror/pipeline/forwarder.h"

#include <gmock/gmock.h>

#include "tests/unit/support/batches.h"
#include "tests/unit/support/old_messages.h"

namespace twinlog::mirror {
namespace {

using records::Codec;
using testing::batch_at;
using testing::fetched;
using testing::marker_at;
using testing::values_of;
using Values = std::vector<std::int64_t>;

ForwardRules plain_rules() { return {RecordEditor{{}, "t"}}; }

Values values_in(const Forwarded& forwarded) {
  Values values;
  for (const PendingBatch& pending : forwarded.pending_batches)
    std::ranges::copy(values_of(pending.batch), std::back_inserter(values));
  return values;
}

TEST(Forward, AWholeBatchIsASliceOfTheFetch) {
  const auto response = fetched({batch_at({5, 6, 7}, {.codec = Codec::zstd})});
  const Forwarded forwarded = forward(response, SourceOffset{5}, plain_rules());
  EXPECT_EQ(forwarded.pending_batches.at(0).batch.bytes().data(), response.records.bytes.data());
  EXPECT_EQ(forwarded.next, SourceOffset{8});
}

TEST(Forward, TinyBatchesAreJoinedOnlyFarBehindAndInOneCodec) {
  auto response = fetched({batch_at({0}, {.codec = Codec::lz4}), batch_at({1}, {.codec = Codec::lz4}),
                           batch_at({5}, {.codec = Codec::lz4}), batch_at({6, 7}, {.codec = Codec::lz4}),
                           batch_at({8}, {.codec = Codec::zstd}), batch_at({9, 10}), batch_at({11})});
  ForwardRules rules = plain_rules();
  rules.joins_tiny = true;
  const auto counts = [&](std::int64_t behind, std::int64_t waiting = 0) {
    response.high_watermark = Offset{behind};
    const Forwarded forwarded = forward(response, SourceOffset{0}, rules, waiting);
    EXPECT_EQ(values_in(forwarded), (Values{0, 1, 5, 6, 7, 8, 9, 10, 11}));
    Values found;
    for (const PendingBatch& pending : forwarded.pending_batches) found.push_back(pending.count());
    return found;
  };
  EXPECT_EQ(counts(far_behind - 1), (Values{1, 1, 1, 2, 1, 2, 1}));
  EXPECT_EQ(counts(12, far_behind - 12), (Values{3, 2, 1, 3}));
  EXPECT_EQ(counts(far_behind), (Values{3, 2, 1, 3}));
  EXPECT_EQ(forward(response, SourceOffset{0}, rules).pending_batches.at(0).spans,
            (std::vector<SourceSpan>{{SourceOffset{0}, 2}, {SourceOffset{5}, 1}}));
  rules.keeps_offsets = true;
  EXPECT_EQ(counts(far_behind), (Values{2, 1, 2, 1, 3}));
}

TEST(Forward, UncompressedBatchesOfAProducersDefaultSizeAreJoinedOnlyForADistantTarget) {
  auto response = fetched({batch_at(testing::range(0, 1000)), batch_at(testing::range(1000, 2000))});
  response.high_watermark = Offset{2000};
  ForwardRules rules = plain_rules();
  rules.joins_tiny = true;
  EXPECT_EQ(forward(response, SourceOffset{0}, rules).pending_batches.size(), 2);
  rules.tiny_bytes = distant_tiny_bytes;
  const Forwarded joined = forward(response, SourceOffset{0}, rules);
  EXPECT_EQ(joined.pending_batches.size(), 1);
  EXPECT_EQ(values_in(joined), testing::range(0, 2000));
}

TEST(Forward, ABatchThatNoTransformChangesIsASliceOfTheFetch) {
  records::BatchBuilder marked{{.base_offset = Offset{2}, .codec = Codec::lz4}};
  marked.add({.value = "2"});
  marked.add({.value = "3", .headers = {{"secret", "1"}}});
  const auto response = fetched({batch_at({0, 1}, {.codec = Codec::lz4}), marked.finish()});
  const auto forward_with = [&](const Transform& transform) {
    const std::vector chain{transform};
    return forward(response, SourceOffset{0}, {RecordEditor{chain, "t"}});
  };
  const auto is_slice = [&](const Forwarded& forwarded) {
    return forwarded.pending_batches.at(0).batch.bytes().data() == response.records.bytes.data();
  };

  const Forwarded filtered = forward_with({DropRecord{}, HasHeaderKey{"secret"}});
  EXPECT_TRUE(is_slice(filtered));
  EXPECT_EQ(values_in(filtered), (Values{0, 1, 2}));
  const Forwarded stripped = forward_with({DropHeaders{{"secret"}}, Always{}});
  EXPECT_TRUE(is_slice(stripped));
  records::RecordReader reader{stripped.pending_batches.at(1).batch};
  while (const records::Record* record = reader.next()) EXPECT_TRUE(record->headers.empty());
  EXPECT_EQ(values_in(forward_with({DropRecord{}, HasHeaderKey{"secret"}, true})), Values{3});
  EXPECT_FALSE(is_slice(forward_with({InsertHeader{"origin", "east"}, Always{}})));
}

TEST(Forward, GapsAndEarlyRecordsAreReEncodedInTheSameCodec) {
  const auto response = fetched({batch_at({3, 4, 5, 9}, {.codec = Codec::lz4, .last_offset_delta = 8})});
  const Forwarded forwarded = forward(response, SourceOffset{4}, plain_rules());
  const PendingBatch& pending = forwarded.pending_batches.at(0);
  EXPECT_EQ(values_of(pending.batch), (Values{4, 5, 9}));
  EXPECT_EQ(pending.batch.header().last_offset_delta, 2);
  EXPECT_EQ(pending.batch.header().codec, Codec::lz4);
  EXPECT_EQ(pending.spans, (std::vector<SourceSpan>{{SourceOffset{4}, 2}, {SourceOffset{9}, 1}}));
  EXPECT_EQ(forwarded.next, SourceOffset{12});
}

TEST(Forward, DropsAnAbortedTransactionAndKeepsTheProducersNext) {
  const ProducerId id{9};
  const records::BatchHeader in_transaction{.transactional = true, .producer = {id}};
  auto response = fetched({batch_at({0}, in_transaction), marker_at(1, id, true),
                           batch_at({2, 3}, in_transaction), batch_at({4}), marker_at(5, id, false),
                           batch_at({6}, in_transaction), marker_at(7, id, true)});
  response.aborted_transactions = {{id, Offset{2}}};
  const Forwarded forwarded = forward(response, SourceOffset{0}, plain_rules());
  EXPECT_EQ(values_in(forwarded), (Values{0, 4, 6}));
  EXPECT_EQ(forwarded.next, SourceOffset{8});
}

TEST(Forward, AppendTimesAreWrittenOutUnlessTheTargetStampsItsOwn) {
  const Timestamp appended{Duration{777}};
  const auto response = fetched({batch_at({0, 1}, {.log_append_time = true, .max_timestamp = appended})});
  ForwardRules rules = plain_rules();
  const records::BatchHeader written =
      forward(response, SourceOffset{0}, rules).pending_batches.at(0).batch.header();
  EXPECT_EQ(std::pair(written.base_timestamp, written.max_timestamp), std::pair(appended, appended));

  rules.target_stamps_time = true;
  EXPECT_EQ(forward(response, SourceOffset{0}, rules).pending_batches.at(0).batch.bytes().data(),
            response.records.bytes.data());
}

TEST(Forward, ADamagedBatchStopsTheLinkBeforeItEvenIfItLooksLikeAMarker) {
  const records::Batch damaged = batch_at({2, 3});
  damaged.bytes().data()[22] |= 0x20;
  const Forwarded forwarded =
      forward(fetched({batch_at({0, 1}), damaged, batch_at({4})}), SourceOffset{0}, plain_rules());
  EXPECT_EQ(values_in(forwarded), (Values{0, 1}));
  EXPECT_EQ(forwarded.next, SourceOffset{2});
  EXPECT_EQ(forwarded.stop.value_or(LinkStop{}).cause, StopCause::blocked);
}

TEST(Forward, OldMessagesGoAsBatches) {
  const std::string messages =
      testing::old_wrapper(0, Codec::lz4, {0, 1, 4}) + testing::old_message(1, 5, "5");
  const Forwarded forwarded = forward({.records = {Bytes{messages}}}, SourceOffset{1}, plain_rules());
  EXPECT_EQ(values_in(forwarded), (Values{1, 4, 5}));
  EXPECT_EQ(forwarded.pending_batches.at(0).batch.header().last_offset_delta, 1);
  EXPECT_EQ(forwarded.next, SourceOffset{6});
  EXPECT_FALSE(forwarded.stop);
}

TEST(Forward, StopsAtItsLimitInsideABatchAndGoesOnFromThere) {
  const auto response = fetched({batch_at(testing::range(0, 900), {.codec = Codec::zstd}),
                                 batch_at(testing::range(900, 1000), {.codec = Codec::zstd})});
  ForwardRules rules = plain_rules();
  rules.codecs.wanted = Codec::none;
  rules.batch_bytes = 500;
  EXPECT_TRUE(cost_of(response, SourceOffset{0}, rules).may_grow);
  EXPECT_FALSE(cost_of(response, SourceOffset{0}, plain_rules()).may_grow);
  Values values;
  for (SourceOffset from{0}; from < SourceOffset{1000};) {
    EncodingLimit limit{2000};
    const Forwarded forwarded = forward(response, from, rules, 0, limit);
    ASSERT_GT(forwarded.next, from);
    EXPECT_LT(memory_of(forwarded.pending_batches), 3500);
    for (const PendingBatch& pending : forwarded.pending_batches) EXPECT_LE(pending.batch.header().size, 500);
    EXPECT_EQ(forwarded.is_cut_short, forwarded.next < SourceOffset{1000});
    std::ranges::copy(values_in(forwarded), std::back_inserter(values));
    from = forwarded.next;
  }
  EXPECT_EQ(values, testing::range(0, 1000));
}

TEST(CodecChoice, FallsBackToGzipAndThenToNone) {
  CodecChoice choice{.refused = {Codec::zstd}};
  EXPECT_EQ(choice.for_batch(Codec::lz4), Codec::lz4);
  EXPECT_EQ(choice.for_batch(Codec::zstd), Codec::gzip);
  choice.refused.insert(Codec::gzip);
  EXPECT_EQ(choice.for_batch(Codec::zstd), Codec::none);
}

}  // namespace
}  // namespace twinlog::mirror
