#include "mirror/pipeline/send_window.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/unit/support/batches.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;
using testing::range;
using Values = std::vector<std::int64_t>;

class Window : public ::testing::Test {
 protected:
  void push(std::int64_t first, std::int64_t end, std::shared_ptr<const void> memory = {}) {
    const std::vector<SourceSpan> spans{{SourceOffset{first}, end - first}};
    window.push({testing::batch_at(range(first, end), {.transactional = true}), spans, std::move(memory)},
                now);
  }
  Values send_and_count() {
    Values counts;
    for (const records::Batch& batch : send_all()) counts.push_back(batch.header().record_count);
    return counts;
  }
  // Leaves record 1 unanswered for so long.
  void keep_waiting(Duration time) {
    push(0, 1);
    window.send(now);
    window.accepted(TargetOffset{0}, now);
    push(1, 2);
    window.send(now);
    now += time;
  }
  // Opens the pipeline with record 0, and queues three batches of eight after it.
  void open() {
    push(0, 1);
    window.send(now);
    window.accepted(TargetOffset{0}, now);
    now += SendWindow::steady_for;
    for (const std::int64_t first : {1, 9, 17}) push(first, first + 8);
  }
  std::vector<records::Batch> send_all() {
    std::vector<records::Batch> sent;
    while (const records::Batch* batch = window.send(now)) sent.push_back(*batch);
    return sent;
  }
  // Answers as a broker that holds our sequence, until the window is empty or has ended.
  Values serve(const std::function<ErrorCode(const records::Batch&)>& judge) {
    Values stored{0};
    for (auto sent = send_all(); !sent.empty(); sent = send_all()) {
      for (const records::Batch& batch : sent) {
        const bool in_turn = batch.header().producer.sequence.value == std::ssize(stored);
        const ErrorCode code = in_turn ? judge(batch) : ErrorCode::out_of_order_sequence_number;
        if (code != ErrorCode::none) {
          window.refused(code, {});
          continue;
        }
        window.accepted(TargetOffset{std::ssize(stored)}, now);
        std::ranges::copy(testing::values_of(batch), std::back_inserter(stored));
      }
    }
    return stored;
  }
  [[nodiscard]] LinkStop stop() const { return window.ended().value_or(LinkStop{.reason = "still running"}); }

  Instant now;
  SendWindow window{{ProducerId{7}, ProducerEpoch{1}, Sequence{0}}};
};

TEST_F(Window, ManyTinyBatchesClogItUntilOneIsAcknowledged) {
  for (std::int64_t offset = 0; offset < far_behind; ++offset) {
    EXPECT_FALSE(window.is_clogged());
    push(offset, offset + 1);
  }
  window.send(now);
  EXPECT_TRUE(window.is_clogged());
  window.accepted(TargetOffset{0}, now);
  EXPECT_FALSE(window.is_clogged());
  push(far_behind, far_behind + 2000);
  EXPECT_FALSE(window.is_clogged());
}

TEST_F(Window, TinyBatchesWaitForALateTargetAndGoAsOne) {
  keep_waiting(SendWindow::least_late_after + Duration{1});
  auto share = std::make_shared<int>();
  const std::weak_ptr<int> memory = share;
  push(2, 3, std::move(share));
  push(5, 7);
  EXPECT_EQ(send_and_count(), Values{});
  window.accepted(TargetOffset{1}, now);
  EXPECT_EQ(send_and_count(), Values{3});
  EXPECT_FALSE(memory.expired());
  EXPECT_EQ(window.accepted(TargetOffset{2}, now),
            (std::vector<mirror::Run>{{SourceOffset{2}, TargetOffset{2}, 1},
                                      {SourceOffset{5}, TargetOffset{3}, 2}}));
  EXPECT_TRUE(memory.expired());
  EXPECT_EQ(window.bytes(), 0);
}

TEST_F(Window, ABurstInASteadyStreamGoesAsOneAndAtOnce) {
  keep_waiting({});
  window.accepted(TargetOffset{1}, now);
  for (const std::int64_t first : {2, 3, 4}) push(first, first + 1);
  EXPECT_EQ(send_and_count(), Values{3});
  window.accepted(TargetOffset{2}, now);
  now += SendWindow::steady_for;
  for (const std::int64_t first : {5, 6}) push(first, first + 1);
  EXPECT_EQ(send_and_count(), (Values{1, 1}));
}

TEST_F(Window, ADistantTargetIsNotLate) {
  window = SendWindow{{ProducerId{7}, ProducerEpoch{1}, Sequence{0}}, false, Duration{100}};
  keep_waiting(Duration{200});
  push(2, 3);
  push(3, 4);
  EXPECT_EQ(send_and_count(), (Values{1, 1}));
}

TEST_F(Window, ALargeBatchNeverWaitsBehindTinyOnes) {
  keep_waiting(Duration{1000});
  push(2, 3);
  push(3, 4);
  push(4, 2004);
  push(2004, 2005);
  EXPECT_EQ(send_and_count(), (Values{2, 2000}));
}

TEST_F(Window, WaitingBatchesAreNotJoinedOverAGapWhenOffsetsAreKept) {
  window = SendWindow{{ProducerId{7}, ProducerEpoch{1}, Sequence{0}}, true};
  keep_waiting(Duration{1000});
  for (const std::int64_t first : {2, 3, 5}) push(first, first + 1);
  window.accepted(TargetOffset{1}, now);
  EXPECT_EQ(send_and_count(), (Values{2, 1}));
}

TEST_F(Window, TheFirstBatchGoesAloneAndThenThePipelineOpens) {
  for (const std::int64_t first : {40, 42, 44}) push(first, first + 2);
  const std::vector<records::Batch> first = send_all();
  ASSERT_EQ(first.size(), 1);
  EXPECT_EQ(first[0].header().base_offset, Offset{0});
  EXPECT_FALSE(first[0].header().transactional);
  EXPECT_TRUE(first[0].crc_matches());
  EXPECT_EQ(window.accepted(TargetOffset{5}, now),
            (std::vector<mirror::Run>{{SourceOffset{40}, TargetOffset{5}, 2}}));

  const std::vector<records::Batch> rest = send_all();
  ASSERT_EQ(rest.size(), 2);
  EXPECT_EQ(rest[1].header().producer,
            (records::ProducerStamp{ProducerId{7}, ProducerEpoch{1}, Sequence{4}}));
}

TEST_F(Window, ABatchGoesAloneAgainAfterALongSilence) {
  open();
  now += SendWindow::trusted_silence;
  EXPECT_EQ(send_all().size(), 1);
}

TEST_F(Window, WithoutAProducerIdEveryBatchGoesAlone) {
  window = SendWindow{{}};
  open();
  EXPECT_EQ(send_all().size(), 1);
}

TEST_F(Window, BatchesThatAreTooLargeArriveInParts) {
  open();
  const auto limit = [](const records::Batch& batch) {
    return batch.header().record_count > 3 ? ErrorCode::message_too_large : ErrorCode::none;
  };
  EXPECT_EQ(serve(limit), range(0, 25));
  EXPECT_EQ(window.bytes(), 0);
  EXPECT_FALSE(window.ended());
}

TEST_F(Window, ItStopsAtExactlyTheRefusedRecord) {
  open();
  const auto dislikes_14 = [](const records::Batch& batch) {
    return std::ranges::count(testing::values_of(batch), 14) > 0 ? ErrorCode::invalid_record
                                                                 : ErrorCode::none;
  };
  EXPECT_EQ(serve(dislikes_14), range(0, 14));
  EXPECT_EQ(stop().cause, StopCause::refused);
  EXPECT_EQ(stop().offset, SourceOffset{14});
  EXPECT_TRUE(stop().resolved);
}

TEST_F(Window, ASuccessAfterARefusalCountsForNothingAndBlamesNoRecord) {
  open();
  ASSERT_EQ(send_all().size(), 3);
  window.refused(ErrorCode::invalid_record, {});
  EXPECT_TRUE(window.accepted(TargetOffset{1}, now).empty());
  EXPECT_FALSE(window.ended());
  EXPECT_TRUE(window.accepted(TargetOffset{9}, now).empty());
  EXPECT_EQ(stop().cause, StopCause::transient);
  EXPECT_FALSE(stop().resolved);
}

TEST_F(Window, ALostAnswerIsNeverFollowedByABlindResend) {
  open();
  for (std::size_t count = send_all().size(); count > 0; --count)
    window.fail_without_response({StopCause::transient});
  EXPECT_TRUE(send_all().empty());
  EXPECT_FALSE(stop().resolved);
}

TEST_F(Window, AFaultOnTheSourceLetsQueuedBatchesArriveFirst) {
  open();
  window.end_after_queued({StopCause::blocked});
  EXPECT_FALSE(window.ended());
  EXPECT_EQ(serve([](const records::Batch&) { return ErrorCode::none; }), range(0, 25));
  EXPECT_EQ(stop().cause, StopCause::blocked);
}

TEST_F(Window, AStopWaitsOnlyForWhatIsInFlight) {
  open();
  window.send(now);
  window.end_now({});
  EXPECT_TRUE(send_all().empty());
  EXPECT_FALSE(window.ended());
  window.accepted(TargetOffset{1}, now);
  EXPECT_EQ(stop().reason, "");
}

}  // namespace
}  // namespace twinlog::mirror
