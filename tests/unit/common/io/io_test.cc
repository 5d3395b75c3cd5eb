#include <gtest/gtest.h>

#include <thread>

#include "common/base/binary.h"
#include "common/io/event.h"
#include "common/io/frame_reader.h"
#include "common/io/loop.h"
#include "common/io/mutex.h"
#include "common/io/tcp.h"
#include "tests/unit/support/errors.h"

namespace twinlog::io {
namespace {

// Hands out its bytes a few at a time.
class Trickle final : public Stream {
 public:
  Trickle(std::string bytes, std::size_t step) : bytes_(std::move(bytes)), step_(step) {}

  Task<std::size_t> read_some(std::span<char> into) override {
    if (bytes_.empty()) throw Error(ErrorKind::connection, "ended");
    EXPECT_LE(expected_, std::min(bytes_.size(), into.size())) << "this read could wait for ever";
    const std::size_t size = bytes_.copy(into.data(), std::min(step_, into.size()));
    bytes_.erase(0, size);
    co_return size;
  }
  void expect(std::size_t bytes) override { expected_ = bytes; }
  Task<> write(const Frame& /*frame*/) override { co_return; }
  void close() override {}
  [[nodiscard]] Address peer() const override { return {}; }

 private:
  std::string bytes_;
  std::size_t step_;
  std::size_t expected_ = 0;
};

Task<> read_frames(Stream& stream, std::size_t limit, std::vector<std::string>& frames) {
  FrameReader reader{stream};
  while (true) {
    const Bytes frame = co_await reader.read(limit);
    frames.emplace_back(frame.view());
  }
}

TEST(FrameReader, FindsTheSameFramesHoweverBytesArrive) {
  const std::string large(5000, 'x');
  const std::string bytes =
      std::string{"\0\0\0\2ab\0\0\0\0\0\0\x13\x88", 14} + large + std::string{"\0\0\0\1c", 5};
  for (const std::size_t step : {1U, 3U, 2047U, 10000U}) {
    Trickle stream{bytes, step};
    std::vector<std::string> frames;
    EXPECT_THAT([&] { run_to_end(read_frames(stream, 5000, frames)); }, throws(ErrorKind::connection));
    EXPECT_EQ(frames, (std::vector<std::string>{"ab", "", large, "c"})) << step;
  }
}

Task<> read_two_sure_frames(Stream& stream, std::vector<std::string>& frames) {
  FrameReader reader{stream};
  for (const std::size_t sure_to_come : {11U, 5U}) {
    const std::size_t size = co_await reader.read_size(10, sure_to_come);
    const Bytes body = co_await reader.read_body(size);
    frames.emplace_back(body.view());
  }
}

TEST(FrameReader, NeverWaitsForMoreThanIsStillToCome) {
  for (const std::size_t step : {1U, 3U, 7U, 100U}) {
    Trickle stream{std::string{"\0\0\0\2ab\0\0\0\1c", 11}, step};
    std::vector<std::string> frames;
    run_to_end(read_two_sure_frames(stream, frames));
    EXPECT_EQ(frames, (std::vector<std::string>{"ab", "c"})) << step;
  }
}

TEST(FrameReader, RefusesASizeAboveItsLimit) {
  Trickle stream{"GET / HTTP/1.1", 100};
  std::vector<std::string> frames;
  EXPECT_THAT([&] { run_to_end(read_frames(stream, 1 << 20, frames)); }, throws(ErrorKind::malformed));
}

Task<> write_frames_in_pieces(Stream& stream, const std::vector<std::string>& frames) {
  constexpr std::size_t piece = 1000;
  for (const std::string& body : frames) {
    std::string prefix;
    append_big_endian(prefix, static_cast<std::uint32_t>(body.size()));
    Frame frame{Bytes{prefix}, Bytes{}};
    for (std::size_t start = 0; start < body.size(); start += piece)
      frame.emplace_back(Bytes{body.substr(start, piece)});
    co_await stream.write(frame);
  }
}

Task<> read_some_frames(Stream& stream, std::size_t count, std::vector<std::string>& frames) {
  FrameReader reader{stream};
  while (frames.size() < count) {
    const Bytes frame = co_await reader.read(1 << 30);
    frames.emplace_back(frame.view());
  }
}

Task<> pass_over_loopback(const std::vector<std::string>& sent, std::vector<std::string>& received) {
  Address address{"127.0.0.1", 0};
  Listener listener{Loop::current(), address};
  address.port = listener.port();
  const auto near_end = co_await connect(address, Duration{60'000});
  const auto far_end = co_await listener.accept();
  std::vector<Task<>> tasks;
  tasks.push_back(write_frames_in_pieces(*near_end, sent));
  tasks.push_back(read_some_frames(*far_end, sent.size(), received));
  co_await all_of(std::move(tasks));
}

TEST(Tcp, CarriesFramesOfMorePiecesAndBytesThanOneCallTakes) {
  std::vector<std::string> sent;
  for (const std::size_t size : {20'000'003U, 0U, 256U << 10, (256U << 10) + 2044, 1U}) {
    std::string& body = sent.emplace_back(size, ' ');
    for (std::size_t at = 0; at < size; ++at) body[at] = static_cast<char>(at % 251);
  }
  std::vector<std::string> received;
  run_to_end(pass_over_loopback(sent, received));
  EXPECT_TRUE(received == sent);
}

Task<> wait_then_note(Event& event, std::string& notes, char note) {
  co_await event.wait();
  notes += note;
}

Task<> notify_then_fail(Event& event, std::string& notes) {
  notes += '!';
  event.notify();
  throw Error("failed");
  co_return;
}

TEST(AllOf, WaitsForEveryTaskBeforeRethrowing) {
  Event event;
  std::string notes;
  std::vector<Task<>> tasks;
  tasks.push_back(wait_then_note(event, notes, 'a'));
  tasks.push_back(wait_then_note(event, notes, 'b'));
  tasks.push_back(notify_then_fail(event, notes));
  EXPECT_THROW(run_to_end(all_of(std::move(tasks))), Error);
  EXPECT_EQ(notes, "!ab");
}

Task<> hold_forever(std::shared_ptr<int> held, Event& event) {
  ++*held;
  Loop::current().stop();
  co_await event.wait();
}

TEST(Loop, AbandonDestroysSuspendedTasks) {
  const auto held = std::make_shared<int>(0);
  Loop loop;
  Event event;
  loop.spawn(hold_forever(held, event));
  loop.run();
  EXPECT_EQ(held.use_count(), 2);
  loop.abandon();
  EXPECT_EQ(held.use_count(), 1);
}

Task<> hold_in_a_child(std::shared_ptr<int> held, Event& event) {
  const auto wait = [&event](std::shared_ptr<int> copy) -> Task<> {
    co_await event.wait();
    ++*copy;
  };
  std::vector<Task<>> children;
  children.push_back(wait(std::move(held)));
  co_await all_of(std::move(children));
}

TEST(Scope, CancelsItsTasksAndTheirChildrenEvenOnceWoken) {
  const auto held = std::make_shared<int>(0);
  const auto test = [&]() -> Task<> {
    Event event;
    Scope scope;
    scope.spawn(hold_in_a_child(held, event));
    event.notify();
    scope.cancel();
    EXPECT_EQ(held.use_count(), 1);
    co_await sleep_for(Duration{1});
    EXPECT_EQ(*held, 0);
    scope.spawn(hold_in_a_child(held, event));
    event.notify();
    co_await scope.join();
    EXPECT_EQ(*held, 1);
  };
  run_to_end(test());
}

TEST(Scope, ACancelledWaiterGivesUpItsPlaceAtAMutex) {
  const auto test = []() -> Task<> {
    Mutex mutex;
    const auto take = [&]() -> Task<> { co_await mutex.lock(); };
    auto lock = co_await mutex.lock();
    Scope scope;
    scope.spawn(take());
    scope.cancel();
    lock.reset();
    EXPECT_FALSE(mutex.is_locked());
  };
  run_to_end(test());
}

TEST(Scope, CancellingWaitsForOffloadedWork) {
  bool has_ended = false;
  const auto test = [&]() -> Task<> {
    Scope scope;
    scope.spawn(offload([&] {
      std::this_thread::sleep_for(Duration{20});
      has_ended = true;
    }));
    scope.cancel();
    EXPECT_TRUE(has_ended);
    co_await sleep_for(Duration{1});
  };
  run_to_end(test());
}

TEST(Scope, ACancelledReadLeavesItsBufferAlone) {
  std::string buffer = "kept";
  const auto test = [&]() -> Task<> {
    const Address any_port{"127.0.0.1", 0};
    Listener listener{Loop::current(), any_port};
    const Address address{"127.0.0.1", listener.port()};
    const auto client = co_await connect(address, Duration{5000});
    const auto server = co_await listener.accept();
    const auto read = [&]() -> Task<> { co_await server->read_some(buffer); };
    Scope scope;
    scope.spawn(read());
    scope.cancel();
    const Frame frame{Bytes{"late"}};
    co_await error_of(client->write(frame));
    co_await sleep_for(Duration{20});
  };
  run_to_end(test());
  EXPECT_EQ(buffer, "kept");
}

TEST(SingleFlight, WaitersShareTheFailureAndLaterCallersTryAgain) {
  int runs = 0;
  const auto fail = [&]() -> Task<> {
    ++runs;
    co_await yield();
    throw Error("down");
  };
  const auto test = [&]() -> Task<> {
    SingleFlight flight;
    int failures = 0;
    const auto ask = [&](std::size_t /*index*/) -> Task<> {
      const std::optional<Error> failure = co_await error_of(flight.run(fail()));
      failures += failure ? 1 : 0;
    };
    co_await for_each_index(3, 3, ask);
    EXPECT_EQ(runs, 1);
    co_await ask(0);
    EXPECT_EQ(runs, 2);
    EXPECT_EQ(failures, 4);
  };
  run_to_end(test());
}

TEST(Task, AwaitsThatEndAtOnceDoNotGrowTheStack) {
  const auto one = []() -> Task<int> { co_return 1; };
  const auto count = [&]() -> Task<int> {
    int total = 0;
    while (total < 1'000'000) {
      const int more = co_await one();
      total += more;
    }
    co_return total;
  };
  EXPECT_EQ(run_to_end(count()), 1'000'000);
}

TEST(Offload, RunsElsewhereAndCarriesFailuresBack) {
  std::thread::id worker;
  EXPECT_THROW(run_to_end(offload([&worker] {
                 worker = std::this_thread::get_id();
                 throw Error("disk");
               })),
               Error);
  EXPECT_NE(worker, std::this_thread::get_id());
  EXPECT_NE(worker, std::thread::id{});
}

}  // namespace
}  // namespace twinlog::io
