#pragma once

// The Stream over one of Asio's sockets. For this library's sources only.

#include <sys/sendfile.h>

#include "common/io/stream.h"
// Asio needs what the header above includes first.
#include <asio/redirect_error.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>

namespace twinlog::io {

// Linux sets the largest piece of one call; Asio's default of 64 KiB would multiply the calls.
inline std::size_t transfer_whole(const std::error_code& error, std::size_t /*so_far*/) {
  return error ? 0 : std::numeric_limits<std::int32_t>::max();
}

inline void throw_if(const std::error_code& error) {
  if (error == asio::error::eof) throw ConnectionError("the peer closed the connection");
  if (error) throw ConnectionError("{}", error.message());
}

template <class Socket>
class SocketStream final : public Stream {
 public:
  SocketStream(Socket socket, Address peer) : socket_(std::move(socket)), peer_(std::move(peer)) {
    std::error_code already_reset;  // The first read reports that.
    socket_.native_non_blocking(true, already_reset);
  }

  Task<std::size_t> read_some(std::span<char> into) override {
    std::error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    const std::size_t size = co_await socket_.async_read_some(asio::buffer(into.data(), into.size()), token);
    throw_if(error);
    co_return size;
  }

  Task<> write(const Frame& frame) override {
    std::vector<asio::const_buffer> gathered;
    for (const Chunk& chunk : frame) {
      if (const auto* bytes = std::get_if<Bytes>(&chunk)) {
        gathered.emplace_back(bytes->data(), bytes->size());
        continue;
      }
      co_await write_gathered(gathered);
      co_await write_file(std::get<FileRange>(chunk));
    }
    co_await write_gathered(gathered);
  }

  void close() override {
    std::error_code already_closed;
    socket_.close(already_closed);
  }

  [[nodiscard]] Address peer() const override { return peer_; }

 private:
  Task<> write_gathered(std::vector<asio::const_buffer>& buffers) {
    if (buffers.empty()) co_return;
    std::error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    co_await asio::async_write(socket_, buffers, &transfer_whole, token);
    throw_if(error);
    buffers.clear();
  }

  Task<> write_file(const FileRange& range) {
    off_t position = range.offset;
    const off_t end = position + static_cast<off_t>(range.size);
    while (position < end) {
      const auto left = static_cast<std::size_t>(end - position);
      const ssize_t sent = ::sendfile(socket_.native_handle(), range.descriptor, &position, left);
      if (sent > 0) continue;
      if (sent == 0) throw ConnectionError("a file was truncated while it was being sent");
      std::error_code error{errno, std::generic_category()};
      if (error == std::errc::resource_unavailable_try_again) {
        auto token = asio::redirect_error(asio::use_awaitable, error);
        co_await socket_.async_wait(Socket::wait_write, token);
      }
      if (error != std::errc::interrupted) throw_if(error);
    }
  }

  Socket socket_;
  Address peer_;
};

}  // namespace twinlog::io
