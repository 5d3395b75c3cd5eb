// How links share a transaction, a rate and a fetch.

#include <gmock/gmock.h>

#include "common/base/throttle.h"
#include "mirror/pipeline/fetch_order.h"
#include "mirror/pipeline/transaction.h"

namespace twinlog::mirror {
namespace {

using namespace std::chrono_literals;

const TopicPartition orders{"orders", 0};

TEST(Transaction, LendsAPartitionsSequenceToOneLinkOnceItHoldsThePartition) {
  Transaction transaction;
  EXPECT_FALSE(transaction.borrow(orders));
  transaction.begin({"name", ProducerId{7}, ProducerEpoch{2}});
  EXPECT_FALSE(transaction.borrow(orders));
  transaction.added(std::set{transaction.wanted()});
  EXPECT_TRUE(transaction.borrow(orders));
  EXPECT_FALSE(transaction.borrow(orders));

  transaction.close_to_writes();
  EXPECT_FALSE(transaction.is_drained());
  transaction.give_back(orders, Sequence{10});
  EXPECT_TRUE(transaction.is_drained());
  EXPECT_FALSE(transaction.borrow(orders));

  transaction.committed();
  EXPECT_FALSE(transaction.borrow(orders));
  transaction.added({orders});
  EXPECT_EQ(transaction.borrow(orders).value_or(records::ProducerStamp{}).sequence, Sequence{10});
}

TEST(Transaction, StaysAbortableUntilItBeginsAgain) {
  Transaction transaction;
  transaction.begin({});
  transaction.mark_abortable("first");
  transaction.mark_abortable("second");
  transaction.committed();
  EXPECT_FALSE(transaction.takes_writes());
  EXPECT_EQ(transaction.abort_reason(), "first");
}

TEST(Throttle, KeepsTheRateAndSavesUpOnlyHalfASecond) {
  const Instant start = Instant{} + 1h;
  Throttle throttle;
  throttle.set_rate(1000, start - 1min);
  for (int count = 0; count < 100; ++count) throttle.charge(100, std::max(start, throttle.due()));
  EXPECT_EQ(throttle.due() - start, 9500ms);
}

TEST(Throttle, ADebtIsPaidAtTheNewRate) {
  const Instant start = Instant{} + 1h;
  Throttle throttle;
  throttle.set_rate(10, start);
  throttle.charge(1000, start);
  throttle.set_rate(1000, start);
  EXPECT_EQ(throttle.due() - start, 1s);
  throttle.set_rate(0, start);
  EXPECT_LE(throttle.due(), start);
}

TEST(FetchOrder, ATopicWithOnePartitionIsServedAsOftenAsOneWithMany) {
  FetchOrder turns;
  const auto add = [&turns](const TopicPartition& source) {
    turns.add(std::make_shared<BatchLink>(BatchLink{.assignment = {.source = source},
                                                    .rules = {RecordEditor{{}, source.topic}},
                                                    .window = SendWindow{{}}}));
  };
  for (std::int32_t partition = 0; partition < 10; ++partition) add({"wide", partition});
  add(orders);
  std::map<TopicPartition, int> served;
  for (int fetch = 0; fetch < 40; ++fetch) {
    const TopicPartition first = turns.topics().front().front()->assignment.source;
    ++served[first];
    turns.served({first});
  }
  EXPECT_EQ(served[orders], 20);
  for (std::int32_t partition = 0; partition < 10; ++partition) EXPECT_EQ((served[{"wide", partition}]), 2);
}

}  // namespace
}  // namespace twinlog::mirror
