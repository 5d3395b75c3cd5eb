#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>
#include "common/base/require.h"

namespace twinlog {

// A slice of a reference-counted buffer. Copies and slices share the bytes and keep the whole buffer alive.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string owned);
  static Bytes uninitialized(std::size_t size);

  // REQUIRES: the range lies inside this slice.
  [[nodiscard]] Bytes slice(std::size_t offset, std::size_t size) const {
    require(offset <= size_ && size <= size_ - offset);
    return {std::shared_ptr<char>(data_, data_.get() + offset), size};
  }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }
  // Writes are seen through every copy.
  [[nodiscard]] char* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  friend bool operator==(const Bytes& left, const Bytes& right) { return left.view() == right.view(); }

 private:
  Bytes(std::shared_ptr<char> data, std::size_t size) : data_(std::move(data)), size_(size) {}

  std::shared_ptr<char> data_;
  std::size_t size_ = 0;
};

// Part of an open file, to be sent without passing through the process. `owner` keeps the descriptor open.
struct FileRange {
  std::shared_ptr<const void> owner;
  int descriptor = -1;
  std::int64_t offset = 0;
  std::size_t size = 0;
};

// Pieces that are sent back to back.
using Chunk = std::variant<Bytes, FileRange>;
using Frame = std::vector<Chunk>;

}  // namespace twinlog
