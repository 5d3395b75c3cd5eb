#include "mirror/ops/drill/wan_emulator.h"

#include <array>
#include <deque>

#include "common/io/event.h"
#include "common/io/loop.h"

namespace twinlog::mirror {

struct WanEmulator::RelayedConnection {
  struct Side {
    std::unique_ptr<io::Stream> stream;
    std::deque<std::pair<Instant, Bytes>> for_it;  // Each with when it is due.
  };

  void close() {
    is_open = false;
    for (const Side& side : sides) {
      if (side.stream) side.stream->close();
    }
    changed.notify();
  }

  std::array<Side, 2> sides;
  bool is_open = true;
  io::Event changed;
};

WanEmulator::WanEmulator(Address destination)
    : destination_(std::move(destination)), listener_(io::Loop::current(), {"127.0.0.1", 0}) {}

void WanEmulator::cut() {
  is_cut_ = true;
  for (const std::weak_ptr<RelayedConnection>& weak : connections_) {
    if (const auto connection = weak.lock()) connection->close();
  }
}

void WanEmulator::heal() {
  is_cut_ = false;
  delay_ = Duration{0};
}

Task<> WanEmulator::accept() {
  while (true) {
    const auto connection = std::make_shared<RelayedConnection>();
    connection->sides[0].stream = co_await listener_.accept();
    if (is_cut_) continue;
    std::erase_if(connections_, [](const std::weak_ptr<RelayedConnection>& weak) { return weak.expired(); });
    connections_.push_back(connection);
    tasks_.spawn(relay(connection));
  }
}

Task<> WanEmulator::relay(std::shared_ptr<RelayedConnection> connection) {
  constexpr Duration connect_limit{5000};
  try {
    connection->sides[1].stream = co_await io::connect(destination_, connect_limit);
  } catch (const Error&) {
    co_return;
  }
  for (const std::size_t side : {0U, 1U}) {
    tasks_.spawn(read(connection, side));
    tasks_.spawn(write(connection, side));
  }
}

Task<> WanEmulator::read(std::shared_ptr<RelayedConnection> connection, std::size_t side) const {
  constexpr std::size_t most_pieces = 256;
  std::string buffer(std::size_t{64} << 10, '\0');
  auto& queue = connection->sides.at(1 - side).for_it;
  try {
    while (connection->is_open) {
      if (queue.size() >= most_pieces) {
        co_await connection->changed.wait();
        continue;
      }
      const std::size_t size = co_await connection->sides.at(side).stream->read_some(buffer);
      queue.emplace_back(steady_now() + delay_, Bytes{buffer.substr(0, size)});
      connection->changed.notify();
    }
  } catch (const Error&) {
    connection->close();
  }
}

Task<> WanEmulator::write(std::shared_ptr<RelayedConnection> connection, std::size_t side) {
  auto& [stream, queue] = connection->sides.at(side);
  try {
    while (connection->is_open) {
      if (queue.empty() || queue.front().first > steady_now()) {
        co_await connection->changed.wait_until(queue.empty() ? Instant::max() : queue.front().first);
        continue;
      }
      const Frame frame{queue.front().second};
      queue.pop_front();
      connection->changed.notify();
      co_await stream->write(frame);
    }
  } catch (const Error&) {
    connection->close();
  }
}

}  // namespace twinlog::mirror
