#pragma once

#include <array>

#include "common/io/stream.h"

namespace twinlog::io {

// Reads frames that each start with their size as a 32-bit integer. It reads a little ahead, so that
// small frames cost one system call or less; large ones land directly in their own buffer.
class FrameReader {
 public:
  explicit FrameReader(Stream& stream) : stream_(&stream) {}

  // Throws ErrorKind::malformed for a size above `limit`, before any memory is taken for it.
  // `sure_to_come` counts bytes from this frame's start on. The read may wait for them, to wake less often.
  Task<std::size_t> read_size(std::size_t limit, std::size_t sure_to_come = 0);
  Task<Bytes> read_body(std::size_t size);
  Task<Bytes> read(std::size_t limit);
  // Of the body that is being read, or was read last.
  [[nodiscard]] std::size_t body_bytes_read() const { return filled_; }

 private:
  Stream* stream_;
  std::array<char, 2048> ahead_{};
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace twinlog::io
