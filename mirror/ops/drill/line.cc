#include "mirror/ops/drill/line.h"

#include <array>
#include <deque>

#include "common/io/event.h"
#include "common/io/loop.h"

namespace twinlog::mirror {

struct Line::Passage {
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

Line::Line(Address destination)
    : destination_(std::move(destination)), listener_(io::Loop::current(), {"127.0.0.1", 0}) {}

void Line::cut() {
  is_cut_ = true;
  for (const std::weak_ptr<Passage>& weak : passages_) {
    if (const auto passage = weak.lock()) passage->close();
  }
}

void Line::heal() {
  is_cut_ = false;
  delay_ = Duration{0};
}

Task<> Line::accept() {
  while (true) {
    const auto passage = std::make_shared<Passage>();
    passage->sides[0].stream = co_await listener_.accept();
    if (is_cut_) continue;
    std::erase_if(passages_, [](const std::weak_ptr<Passage>& weak) { return weak.expired(); });
    passages_.push_back(passage);
    tasks_.spawn(relay(passage));
  }
}

Task<> Line::relay(std::shared_ptr<Passage> passage) {
  constexpr Duration connect_limit{5000};
  try {
    passage->sides[1].stream = co_await io::connect(destination_, connect_limit);
  } catch (const Error&) {
    co_return;
  }
  for (const std::size_t side : {0U, 1U}) {
    tasks_.spawn(read(passage, side));
    tasks_.spawn(write(passage, side));
  }
}

Task<> Line::read(std::shared_ptr<Passage> passage, std::size_t side) const {
  constexpr std::size_t most_pieces = 256;
  std::string buffer(std::size_t{64} << 10, '\0');
  auto& queue = passage->sides.at(1 - side).for_it;
  try {
    while (passage->is_open) {
      if (queue.size() >= most_pieces) {
        co_await passage->changed.wait();
        continue;
      }
      const std::size_t size = co_await passage->sides.at(side).stream->read_some(buffer);
      queue.emplace_back(steady_now() + delay_, Bytes{buffer.substr(0, size)});
      passage->changed.notify();
    }
  } catch (const Error&) {
    passage->close();
  }
}

Task<> Line::write(std::shared_ptr<Passage> passage, std::size_t side) {
  auto& [stream, queue] = passage->sides.at(side);
  try {
    while (passage->is_open) {
      if (queue.empty() || queue.front().first > steady_now()) {
        co_await passage->changed.wait_until(queue.empty() ? Instant::max() : queue.front().first);
        continue;
      }
      const Frame frame{queue.front().second};
      queue.pop_front();
      passage->changed.notify();
      co_await stream->write(frame);
    }
  } catch (const Error&) {
    passage->close();
  }
}

}  // namespace twinlog::mirror
