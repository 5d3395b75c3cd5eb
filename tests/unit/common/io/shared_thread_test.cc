#include "common/io/shared_thread.h"

#include <gtest/gtest.h>

#include <future>
#include <set>

namespace twinlog::io {
namespace {

// A loop on the current one, with how it has ended.
struct HostedLoop {
  Task<> await_end() {
    while (!has_ended) co_await ended.wait();
  }

  bool has_ended = false;
  std::exception_ptr failure;
  Event ended;
  Loop loop{Loop::current(), [this](std::exception_ptr thrown) {
              has_ended = true;
              failure = std::move(thrown);
              ended.notify();
            }};
};

Task<> count_rounds(int& count) {
  while (true) {
    ++count;
    co_await yield();
  }
}

Task<> fail_soon() {
  co_await yield();
  throw Error("failed");
}

Task<> fail_one_of_two_loops() {
  int failing_rounds = 0;
  int other_rounds = 0;
  HostedLoop failing;
  HostedLoop other;
  failing.loop.spawn(count_rounds(failing_rounds));
  failing.loop.spawn(fail_soon());
  other.loop.spawn(count_rounds(other_rounds));
  co_await failing.await_end();
  EXPECT_TRUE(failing.failure);
  const int at_end = failing_rounds;
  const int other_at_end = other_rounds;
  for (int round = 0; round < 10; ++round) co_await yield();
  EXPECT_GT(other_rounds, other_at_end);
  EXPECT_EQ(failing_rounds, at_end);
  EXPECT_FALSE(other.has_ended);
}

TEST(HostedLoop, AFailureEndsItsOwnTasksAlone) { run_to_end(fail_one_of_two_loops()); }

Task<> stop_during_blocking_work() {
  std::promise<void> release;
  const std::function<void()> work = [&release] { release.get_future().wait(); };
  HostedLoop hosted;
  hosted.loop.spawn(offload(work));
  hosted.loop.post([] { Loop::current().stop(); });
  co_await sleep_for(Duration{20});
  EXPECT_FALSE(hosted.has_ended);
  release.set_value();
  co_await hosted.await_end();
  EXPECT_FALSE(hosted.failure);
}

TEST(HostedLoop, EndsAfterItsOffloadedWorkWithoutBlockingTheHost) { run_to_end(stop_during_blocking_work()); }

TEST(SharedThread, ThreadsFollowTheCoresAndNotTheHolders) {
  std::multiset<std::shared_ptr<SharedThread>> held;
  const std::size_t threads = std::max(std::thread::hardware_concurrency(), 4U);
  for (std::size_t index = 0; index < 3 * threads; ++index) held.insert(SharedThread::take(false));
  for (const auto& thread : held) EXPECT_EQ(held.count(thread), 3);
  const std::shared_ptr<SharedThread> light = SharedThread::take(true);
  EXPECT_FALSE(held.contains(light));
  EXPECT_EQ(SharedThread::take(true), light);
}

}  // namespace
}  // namespace twinlog::io
