#pragma once

// The Stream over one of Asio's sockets. For this library's sources only.

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <asio/buffer.hpp>
#include <asio/error.hpp>
#include <asio/socket_base.hpp>
#include <climits>
#include "common/io/fiber.h"
#include "common/io/stream.h"

namespace twinlog::io {

inline constexpr std::size_t most_awaited = 1 << 20;

inline void drop_front(std::span<iovec>& pieces, std::size_t bytes) {
  while (!pieces.empty() && pieces.front().iov_len <= bytes) {
    bytes -= pieces.front().iov_len;
    pieces = pieces.subspan(1);
  }
  if (bytes == 0) return;
  pieces.front() = {static_cast<char*>(pieces.front().iov_base) + bytes, pieces.front().iov_len - bytes};
}

inline void throw_if(const std::error_code& error) {
  if (error == asio::error::eof) throw Error(ErrorKind::connection, "the peer closed the connection");
  if (error) throw Error(ErrorKind::connection, "{}", error.message());
}

// The handler for one of Asio's operations. It stores the results, and ends the caller's `co_await suspend`.
template <class... Results>
auto resume_with(Results&... results) {
  return [&results..., fiber = Fiber::current()](Results... values) {
    if (fiber->has_ended()) return;
    ((results = std::move(values)), ...);
    fiber->resume();
  };
}

template <class Socket>
class SocketStream final : public Stream {
 public:
  SocketStream(Socket socket, Address peer)
      : socket_(std::make_shared<Socket>(std::move(socket))), peer_(std::move(peer)) {
    std::error_code already_reset;  // The first read reports that.
    socket_->native_non_blocking(true, already_reset);
  }

  Task<std::size_t> read_some(std::span<char> into) override {
    std::error_code error;
    std::size_t size = 0;
    PendingRead pending{socket_};
    socket_->async_read_some(asio::buffer(into.data(), into.size()), resume_with(error, size));
    co_await suspend;
    pending.socket.reset();
    throw_if(error);
    co_return size;
  }

  void expect(std::size_t bytes) override {
    const auto mark = static_cast<int>(std::clamp<std::size_t>(bytes, 1, most_awaited));
    if (std::exchange(low_water_mark_, mark) == mark) return;
    std::error_code already_closed;
    socket_->set_option(asio::socket_base::receive_low_watermark{mark}, already_closed);
  }

  Task<> write(const Frame& frame) override {
    std::vector<iovec> gathered;
    for (const Chunk& chunk : frame) {
      if (const auto* bytes = std::get_if<Bytes>(&chunk)) {
        gathered.push_back({bytes->data(), bytes->size()});
        continue;
      }
      const auto& range = std::get<FileRange>(chunk);
      co_await write_gathered(gathered, range.size > 0 ? MSG_MORE : 0);
      gathered.clear();
      co_await write_file(range);
    }
    co_await write_gathered(gathered, 0);
  }

  void close() override {
    std::error_code already_closed;
    socket_->close(already_closed);
  }

  [[nodiscard]] Address peer() const override { return peer_; }

 private:
  // Closes the socket if the reader is cancelled, so that nothing is written to the reader's buffer.
  struct PendingRead {
    std::weak_ptr<Socket> socket;

    ~PendingRead() {
      std::error_code already_closed;
      if (const auto open = socket.lock()) open->close(already_closed);
    }
  };

  // Asio's own writes take 16 pieces at a time, which multiplies the calls and packets for small batches.
  Task<> write_gathered(std::span<iovec> pieces, int flags) {
    while (!pieces.empty()) {
      const msghdr message{.msg_iov = pieces.data(),
                           .msg_iovlen = std::min<std::size_t>(pieces.size(), IOV_MAX)};
      const ssize_t sent = ::sendmsg(socket_->native_handle(), &message, flags | MSG_NOSIGNAL);
      if (sent >= 0) {
        drop_front(pieces, static_cast<std::size_t>(sent));
      } else {
        co_await await_room(errno);
      }
    }
  }

  // After a write that failed with this code. Throws unless it is worth another try.
  Task<> await_room(int code) {
    std::error_code error{code, std::generic_category()};
    if (error == std::errc::resource_unavailable_try_again) {
      socket_->async_wait(Socket::wait_write, resume_with(error));
      co_await suspend;
    }
    if (error != std::errc::interrupted) throw_if(error);
  }

  Task<> write_file(const FileRange& range) {
    off_t position = range.offset;
    const off_t end = position + static_cast<off_t>(range.size);
    while (position < end) {
      const auto left = static_cast<std::size_t>(end - position);
      const ssize_t sent = ::sendfile(socket_->native_handle(), range.descriptor, &position, left);
      if (sent > 0) continue;
      if (sent == 0) throw Error(ErrorKind::connection, "a file was truncated while it was being sent");
      co_await await_room(errno);
    }
  }

  std::shared_ptr<Socket> socket_;
  Address peer_;
  int low_water_mark_ = 1;
};

}  // namespace twinlog::io
