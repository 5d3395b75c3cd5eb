#include "engine/transactions/transitions.h"

#include <gtest/gtest.h>

#include "common/base/error.h"
#include "tests/unit/support/errors.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;
using protocol::ErrorCode;

const TopicPartition orders{"orders", 0};
constexpr bool commit = true;
constexpr bool bump = true;

Producer producer(std::int64_t id, int epoch) {
  return {ProducerId{id}, ProducerEpoch{static_cast<std::int16_t>(epoch)}};
}

// One transactional id. Each new state passes through its stored form, as after a restart.
struct Transitions : testing::Test {
  [[nodiscard]] TransitionInput input() const {
    return {stored ? &*stored : nullptr, now, ProducerId{spare}};
  }

  Transition apply(Transition transition) {
    if (!transition.next) return transition;
    EXPECT_EQ(transition.error, ErrorCode::none);
    stored = decode_transaction(encode_transaction(*transition.next));
    EXPECT_EQ(stored, transition.next);
    if (transition.producer.id.value == spare) ++spare;
    if (markers_arrive && stored->prepared()) stored = completed(*stored, now);
    return transition;
  }

  Transition init(Producer held = {}) {
    const Transition first = apply(initialize(input(), held, 1min));
    return first.decide_again ? apply(initialize(input(), held, 1min)) : first;
  }
  ErrorCode add(Producer who) { return apply(add_partitions(input(), who, {&orders, 1})).error; }
  Transition finish(Producer who, bool committing, bool bumping) {
    return apply(end(input(), who, committing, bumping));
  }
  ErrorCode may_write(Producer who) { return verify(input().current, who, orders); }

  std::optional<Transaction> stored;
  Timestamp now{1000s};
  std::int64_t spare = 7;
  bool markers_arrive = true;
};

TEST_F(Transitions, WritesAreAllowedOnlyInsideTheTransaction) {
  EXPECT_EQ(may_write(producer(7, 0)), ErrorCode::invalid_producer_id_mapping);
  const Producer first = init().producer;
  EXPECT_EQ(first, producer(7, 0));
  EXPECT_EQ(may_write(first), ErrorCode::transaction_abortable);
  EXPECT_EQ(add(first), ErrorCode::none);
  EXPECT_EQ(may_write(first), ErrorCode::none);
  EXPECT_EQ(finish(first, commit, !bump).producer, first);
  EXPECT_EQ(may_write(first), ErrorCode::transaction_abortable);
}

TEST_F(Transitions, ANewOwnerAbortsAndFencesTheOldOne) {
  const Producer old = init().producer;
  add(old);
  markers_arrive = false;
  EXPECT_EQ(init().error, ErrorCode::concurrent_transactions);
  EXPECT_EQ(stored->state, TransactionState::prepare_abort);
  stored = completed(*stored, now);
  EXPECT_EQ(init(old).error, ErrorCode::producer_fenced);
  EXPECT_EQ(init().producer, producer(7, 2));
  EXPECT_EQ(add(old), ErrorCode::producer_fenced);
  EXPECT_EQ(finish(old, commit, bump).error, ErrorCode::producer_fenced);
}

TEST_F(Transitions, AStaleOwnerCannotAbortItsSuccessor) {
  const Producer old = init().producer;
  add(init().producer);
  EXPECT_EQ(init(old).error, ErrorCode::producer_fenced);
  EXPECT_EQ(stored->state, TransactionState::ongoing);
}

TEST_F(Transitions, ARepeatedBumpGetsTheSameEpoch) {
  const Producer first = init().producer;
  EXPECT_EQ(init(first).producer, producer(7, 1));
  EXPECT_EQ(init(first).producer, producer(7, 1));
}

TEST_F(Transitions, ARepeatedEndGetsTheSameAnswerAndTheOppositeIsRefused) {
  Producer current = init().producer;
  for (const bool bumping : {false, true}) {
    add(current);
    const Producer next = finish(current, commit, bumping).producer;
    const Transition repeated = finish(current, commit, bumping);
    EXPECT_EQ(repeated.producer, next);
    EXPECT_FALSE(repeated.next);
    EXPECT_EQ(finish(current, !commit, bumping).error, ErrorCode::invalid_txn_state);
    current = next;
  }
  EXPECT_EQ(current, producer(7, 1));
}

TEST_F(Transitions, NothingLateReachesTheNextTransaction) {
  const Producer first = init().producer;
  add(first);
  const Producer second = finish(first, !commit, bump).producer;
  EXPECT_EQ(add(first), ErrorCode::producer_fenced);
  add(second);
  EXPECT_EQ(may_write(first), ErrorCode::producer_fenced);
  EXPECT_EQ(finish(first, !commit, bump).error, ErrorCode::producer_fenced);
  EXPECT_EQ(stored->state, TransactionState::ongoing);
}

TEST_F(Transitions, WithNothingOpenOnlyABumpingAbortPasses) {
  const Producer first = init().producer;
  EXPECT_EQ(finish(first, commit, bump).error, ErrorCode::invalid_txn_state);
  EXPECT_EQ(finish(first, !commit, !bump).error, ErrorCode::invalid_txn_state);
  EXPECT_EQ(finish(first, !commit, bump).producer, producer(7, 1));
}

TEST_F(Transitions, ADecisionStandsWhileItsMarkersAreLate) {
  const Producer first = init().producer;
  add(first);
  markers_arrive = false;
  finish(first, commit, !bump);
  now += 1h;
  EXPECT_FALSE(time_out(input()).next);
  EXPECT_EQ(add(first), ErrorCode::concurrent_transactions);
  EXPECT_EQ(finish(first, commit, !bump).error, ErrorCode::concurrent_transactions);
  EXPECT_EQ(finish(first, !commit, !bump).error, ErrorCode::invalid_txn_state);
  EXPECT_FALSE(expired(*stored, now, 1s));
}

TEST_F(Transitions, ATimeoutAbortsAndLetsTheOwnerRecover) {
  const Producer first = init().producer;
  add(first);
  now += 1min;
  EXPECT_FALSE(time_out(input()).next);
  now += 1ms;
  apply(time_out(input()));
  EXPECT_EQ(stored->state, TransactionState::complete_abort);
  EXPECT_EQ(finish(first, commit, !bump).error, ErrorCode::producer_fenced);
  EXPECT_EQ(finish(first, commit, bump).error, ErrorCode::invalid_txn_state);
  EXPECT_EQ(init(first).producer, producer(7, 1));
}

TEST_F(Transitions, TheLastEpochLeadsToANewProducerId) {
  init();
  const Producer last = stored->producer = producer(7, 32766);
  add(last);
  const Transition ended = finish(last, commit, bump);
  EXPECT_EQ(ended.next->producer, producer(7, 32767));  // For the markers.
  EXPECT_EQ(ended.producer, producer(8, 0));
  EXPECT_EQ(finish(last, commit, bump).producer, producer(8, 0));

  const Producer last_again = stored->producer = producer(8, 32766);
  EXPECT_EQ(init(last_again).producer, producer(9, 0));
  EXPECT_EQ(init(last_again).producer, producer(9, 0));
}

TEST(TransactionRecords, ANewerVersionIsRefused) {
  std::string value = encode_transaction({});
  value[1] = 2;
  EXPECT_THAT([&] { decode_transaction(value); }, throws(ErrorKind::malformed));
}

}  // namespace
}  // namespace twinlog::engine
