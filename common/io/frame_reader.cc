#include "common/io/frame_reader.h"

#include <algorithm>

#include "common/base/binary.h"

namespace twinlog::io {

Task<std::size_t> FrameReader::read_size(std::size_t limit, std::size_t sure_to_come) {
  constexpr std::size_t prefix = sizeof(std::uint32_t);
  while (end_ - begin_ < prefix) {
    std::memmove(ahead_.data(), ahead_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    stream_->expect(sure_to_come - std::min(sure_to_come, end_));
    const std::size_t received = co_await stream_->read_some(std::span{ahead_}.subspan(end_));
    end_ += received;
  }
  stream_->expect(0);
  const std::size_t size = load_big_endian<std::uint32_t>(ahead_.data() + begin_);
  begin_ += prefix;
  if (size > limit)
    throw Error(ErrorKind::malformed, "a frame of {} bytes is above the limit of {}", size, limit);
  co_return size;
}

Task<Bytes> FrameReader::read_body(std::size_t size) {
  // A peer's small send buffer delivers a large body in many pieces, and each would cost a wake-up.
  constexpr std::size_t least_awaited = 64 << 10;
  Bytes body = Bytes::uninitialized(size);
  filled_ = std::min(size, end_ - begin_);
  std::memcpy(body.data(), ahead_.data() + begin_, filled_);
  begin_ += filled_;
  while (filled_ < size) {
    stream_->expect(size - filled_ < least_awaited ? 0 : size - filled_);
    const std::size_t received =
        co_await stream_->read_some(std::span{body.data() + filled_, size - filled_});
    filled_ += received;
  }
  stream_->expect(0);
  co_return body;
}

Task<Bytes> FrameReader::read(std::size_t limit) {
  const std::size_t size = co_await read_size(limit);
  co_return co_await read_body(size);
}

}  // namespace twinlog::io
