#pragma once

#include <memory>
#include <span>

#include "common/base/address.h"
#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/io/task.h"

namespace twinlog::io {

// An ordered byte stream, on one loop. One read and one write may be under way at a time, and the
// stream must outlive them. Failures throw ErrorKind::connection. For a timeout, close() it from a timer.
// After a task was cancelled in one of them, the stream is good only for destroying.
class Stream {
 public:
  virtual ~Stream() = default;

  // Reads at least one byte. The peer's hanging up is a failure.
  virtual Task<std::size_t> read_some(std::span<char> into) = 0;
  // Says that at least this many unread bytes are sure to come, so that reads may wait for a large piece of
  // them. It holds until it is said again, which must be after every read unless it was 0.
  virtual void expect(std::size_t /*bytes*/) {}
  virtual Task<> write(const Frame& frame) = 0;
  // Fails the operations under way and all later ones.
  virtual void close() = 0;
  [[nodiscard]] virtual Address peer() const = 0;
};

}  // namespace twinlog::io
