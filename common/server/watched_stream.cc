#include "common/server/watched_stream.h"

namespace twinlog::server {

Task<bool> WatchedStream::read_ahead() {
  constexpr std::size_t most_ahead = std::size_t{64} << 10;
  if (ahead_.size() >= most_ahead) co_return true;
  std::string piece(std::size_t{4} << 10, '\0');
  bool is_open = true;
  is_reading_ahead_ = true;
  try {
    inner_->expect(0);
    const std::size_t size = co_await inner_->read_some(piece);
    ahead_.append(piece, 0, size);
  } catch (const Error&) {
    is_open = false;
    inner_->close();
  }
  is_reading_ahead_ = false;
  read_ahead_ended_.notify();
  co_return is_open;
}

Task<std::size_t> WatchedStream::read_some(std::span<char> into) {
  while (is_reading_ahead_ && ahead_.empty()) co_await read_ahead_ended_.wait();
  std::size_t size = ahead_.copy(into.data(), into.size());
  ahead_.erase(0, size);
  if (size == 0) size = co_await inner_->read_some(into);
  on_read_(size);
  co_return size;
}

}  // namespace twinlog::server
