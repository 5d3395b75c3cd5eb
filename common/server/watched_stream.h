#pragma once

#include <functional>
#include "common/io/event.h"
#include "common/io/stream.h"

namespace twinlog::server {

// Reports the bytes that arrive, and can read ahead to notice that the client has disconnected.
class WatchedStream final : public io::Stream {
 public:
  WatchedStream(std::unique_ptr<io::Stream> inner, bool sees_every_piece,
                std::function<void(std::size_t)> on_read)
      : inner_(std::move(inner)), sees_every_piece_(sees_every_piece), on_read_(std::move(on_read)) {}

  // Keeps what arrives next for read_some(), unless much is kept already. False if the connection has ended.
  // It must not overlap a read.
  Task<bool> read_ahead();

  Task<std::size_t> read_some(std::span<char> into) override;
  void expect(std::size_t bytes) override {
    if (!sees_every_piece_ && ahead_.empty()) inner_->expect(bytes);
  }
  Task<> write(const Frame& frame) override { return inner_->write(frame); }
  void close() override { inner_->close(); }
  [[nodiscard]] Address peer() const override { return inner_->peer(); }

 private:
  std::unique_ptr<io::Stream> inner_;
  bool sees_every_piece_;
  std::function<void(std::size_t)> on_read_;
  std::string ahead_;
  bool is_reading_ahead_ = false;
  io::Event read_ahead_ended_;
};

}  // namespace twinlog::server
